//! `repair --out-topology`.

use std::io::{self, Write};
use std::path::Path;

use tributary::{Change, NodeId, ScenarioFile};
use tributary_formats::{Contents, ScenarioText, Syntax};
use tributary_model::Sink;
use tributary_place::changed;

use crate::failure::Failure;
use crate::output::refuse_other_than_csv;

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
    if file.table().topology().links().is_none() && (!has_queries || extension == "csv") {
        return refuse_other_than_csv(path).map(|()| None);
    }
    let problem = "a scenario with its links and streams is a .yaml or .json file";
    let syntax = Syntax::from_extension(&extension).map(Some);
    syntax.ok_or_else(|| Failure(format!("cannot write {}: {problem}", path.display())))
}

/// Writes a tree's scenario after the changes. One that has no sink gets the tree's.
pub(super) fn write_scenario(
    (file, sink): (&ScenarioFile, NodeId),
    changes: &[Change],
    syntax: Syntax,
    out: &mut dyn Write,
) -> io::Result<()> {
    let contents = Contents::of(file);
    let mut before = contents.scenario().clone();
    if before.sinks.is_empty() {
        before.sinks.push(Sink { name: "sink".to_owned(), node: sink });
    }
    let after = changed::apply(&before, changes).map_err(io::Error::other)?;
    ScenarioText::derived(&after, contents).write(syntax, out)
}
