//! Reads the files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tributary::{NodeId, NodeTable, TableOptions};
use tributary_formats::{MAX_INPUT_BYTES, StoredPlan};

use crate::console::Console;
use crate::failure::Failure;

/// Whether a path stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// A file's name for messages, and its bytes.
fn read(path: &Path, console: &Console) -> Result<(String, Vec<u8>), Failure> {
    let name = if is_dash(path) { "standard input".to_owned() } else { path.display().to_string() };
    console.step(&format!("reading {name}"));
    let too_large = || io::Error::other(format!("it is larger than {} GiB", MAX_INPUT_BYTES >> 30));
    let load = || {
        let (source, size): (Box<dyn Read>, u64) = if is_dash(path) {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        if size > MAX_INPUT_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        let size = source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
        if size as u64 > MAX_INPUT_BYTES { Err(too_large()) } else { Ok(bytes) }
    };
    match load() {
        Ok(bytes) => Ok((name, bytes)),
        Err(error) => Err(Failure(format!("cannot read {name}: {error}"))),
    }
}

/// Reads a node table, says what was assumed, and finds the sink.
pub(crate) fn node_table(
    path: &Path,
    options: &TableOptions,
    sink: Option<&str>,
    console: &Console,
) -> Result<(NodeTable, NodeId), Failure> {
    let (name, bytes) = read(path, console)?;
    let table = NodeTable::parse(&name, bytes, options)?;
    table.notes().iter().for_each(|note| console.say("note", note));
    let sink = table.find(sink.unwrap_or("sink"))?;
    Ok((table, sink))
}

/// Reads a tree table or a JSON plan.
pub(crate) fn plan(path: &Path, console: &Console) -> Result<StoredPlan, Failure> {
    let (name, bytes) = read(path, console)?;
    Ok(StoredPlan::parse(&name, bytes)?)
}

/// Refuses two inputs that both want standard input.
pub(crate) fn at_most_one_dash(paths: &[&Path]) -> Result<(), Failure> {
    match paths.iter().filter(|path| is_dash(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure("only one input can come from standard input".to_owned())),
    }
}
