//! The changes that `repair` reads: one batch, or those of a mobility trace.

use std::path::Path;

use tributary::{Change, Topology};
use tributary_engine::Problem;
use tributary_formats::{ChangeFile, MobilityTrace};
use tributary_model::Columns;
use tributary_model::wording::{amount, count, counted};

use crate::console::Console;
use crate::failure::Failure;
use crate::input;

/// Changes that happen together.
pub(super) struct Batch {
    /// The file, and in a trace the time.
    pub(super) place: String,
    pub(super) file: ChangeFile,
}

/// How many changes there are, in words.
pub(super) fn extent(batches: &[Batch]) -> String {
    let changes = counted(batches.iter().map(|it| change_count(&it.file)).sum(), "change");
    match batches.len() {
        0 | 1 => changes,
        several => format!("{changes} in {} batches, each ending in a valid plan,", count(several)),
    }
}

/// One batch of changes, or for queries those of a mobility trace.
pub(super) fn read(
    path: &Path,
    problem: &Problem,
    console: &Console,
) -> Result<Vec<Batch>, Failure> {
    let (name, bytes) = input::read(path, console)?;
    let file = problem.workload.file();
    if problem.sink.is_some() || !MobilityTrace::is_in(&bytes) {
        let file = ChangeFile::parse(&name, bytes, file.table())?;
        file.warnings.iter().take(20).for_each(|warning| console.say("warning", warning));
        return Ok(vec![Batch { place: name, file }]);
    }
    let trace = MobilityTrace::parse(&name, bytes)?;
    trace.warnings.iter().for_each(|warning| console.say("warning", warning));
    let batch = |when: String, changes| Batch {
        place: format!("{name}, {when}"),
        file: ChangeFile { changes, ..ChangeFile::default() },
    };
    let missing = missing_links(&trace, file.table().topology());
    let start = (!missing.is_empty()).then(|| batch("the initial parents".to_owned(), missing));
    let later = trace.batches.into_iter();
    let later =
        later.map(|it| batch(format!("the batch at {} ms", amount(it.timestamp_ms)), it.changes));
    Ok(start.into_iter().chain(later).collect())
}

/// Adds the links that a trace starts from, where the topology lacks them.
fn missing_links(trace: &MobilityTrace, topology: &Topology) -> Vec<Change> {
    let nodes = Columns::of(topology);
    let lookup = nodes.ids.lookup();
    let number = |id: &str| Some(lookup.find(id)?.index() as u32);
    let link = |(from, to): &(String, String)| {
        nodes.space.graph.as_ref()?.find(number(from)?, number(to)?)
    };
    let missing = trace.initial_links.iter().filter(|ends| link(ends).is_none());
    missing.map(|(child, parent)| Change::add_link(child, parent)).collect()
}

/// As they were written: a line that says `both_ways` is one.
fn change_count(batch: &ChangeFile) -> usize {
    match batch.lines.is_empty() {
        true => batch.changes.len(),
        false => batch.lines.chunk_by(|a, b| a == b).count(),
    }
}
