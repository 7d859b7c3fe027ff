//! `repair --out-topology` and `--out-rtt`.

use std::io::{self, Write};
use std::path::Path;

use tributary::ScenarioFile;
use tributary_engine::{Problem, Solution};
use tributary_formats::{
    ChangeFile, Contents, ScenarioText, write_changed_table, write_measurements,
};
use tributary_model::{Columns, Sink};
use tributary_network::changes;
use tributary_text::document::Syntax;

use super::batches::Batch;
use crate::console::Console;
use crate::failure::Failure;
use crate::output::refuse_other_than_table;

/// The language of the scenario that a file's name asks for; none for a node table.
///
/// Only a scenario holds links, and a tree without links has only a table.
pub(super) fn syntax_of(
    path: &Path,
    file: &ScenarioFile,
    has_queries: bool,
) -> Result<Option<Syntax>, Failure> {
    let extension =
        path.extension().map_or("yaml".into(), |it| it.to_string_lossy().to_lowercase());
    if file.table().topology().links().is_none()
        && (!has_queries || ["csv", "parquet"].contains(&&*extension))
    {
        return refuse_other_than_table(path).map(|()| None);
    }
    let problem = "a scenario with its links and streams is a .yaml or .json file";
    let syntax = Syntax::from_extension(&extension).map(Some);
    syntax.ok_or_else(|| Failure(format!("cannot write {}: {problem}", path.display())))
}

/// A network before and after a repair.
pub(super) struct Changed<'a> {
    pub(super) before: &'a Problem,
    pub(super) after: &'a Solution,
    pub(super) batches: &'a [Batch],
    /// The node table and the pairs, if the repair has written them already.
    pub(super) tables: Option<[Vec<u8>; 2]>,
}

impl Changed<'_> {
    /// Writes a scenario, or without a syntax a node table.
    pub(super) fn write_topology(
        &self,
        syntax: Option<Syntax>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (origin, none) = (Contents::of(self.before.workload.file()), ChangeFile::default());
        let batch = self.batches.first().map_or(&none, |batch| &batch.file);
        match (syntax, self.after.plan(), &self.tables) {
            (Some(syntax), Some(plan), _) => {
                ScenarioText::derived(plan.scenario, origin).write(syntax, out)
            }
            // A tree's repair changes only the nodes. A scenario that has no sink gets the tree's.
            (Some(syntax), None, _) => {
                let mut before = origin.scenario().clone();
                let sink = self.before.sink.filter(|_| before.sinks.is_empty());
                before.sinks.extend(sink.map(|node| Sink { name: "sink".to_owned(), node }));
                let after = changes::apply(&before, &batch.changes).map_err(io::Error::other)?;
                ScenarioText::derived(&after, origin).write(syntax, out)
            }
            (None, _, Some([nodes, _])) => out.write_all(nodes),
            (None, _, None) => write_changed_table(
                &origin.table,
                self.after.workload().topology(),
                &batch.cells,
                out,
            ),
        }
    }

    pub(super) fn write_measurements(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.tables {
            Some([_, pairs]) => out.write_all(pairs),
            None => write_measurements(self.after.workload().topology(), out),
        }
    }

    pub(super) fn warn_of_lost_measurements(&self, writes_nodes: bool, console: &Console) {
        let Some(measured) = &Columns::of(self.after.workload().topology()).space.measured else {
            return;
        };
        if self.batches.iter().any(|batch| batch.file.has_measurements()) {
            console.say(
                "warning",
                "the changes include measurements, which only --out-rtt FILE keeps",
            );
        } else if writes_nodes && measured.place.iter().copied().ne(0..measured.island.len() as u32)
        {
            console.say("note", "a matrix without labels no longer fits the nodes; --out-rtt FILE writes one with labels");
        }
    }
}
