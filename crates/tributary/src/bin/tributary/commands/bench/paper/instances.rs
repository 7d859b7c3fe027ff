//! A folder of node tables.

use std::fs;
use std::path::{Path, PathBuf};

use tributary::{NodeId, Topology};

use crate::console::Console;
use crate::failure::Failure;
use crate::flags::TableFlags;
use crate::input;

/// A topology from a file.
pub(super) struct Instance {
    /// The file's name, without its extension.
    pub(super) name: String,
    pub(super) topology: Topology,
    pub(super) sink: NodeId,
}

/// The folder's CSV files, by name. There is at least one.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
    let mut paths =
        paths.map_err(|error| Failure(format!("cannot read {}: {error}", folder.display())))?;
    paths.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv")));
    paths.sort();
    match paths.is_empty() {
        true => Err(Failure(format!("{} holds no .csv file", folder.display()))),
        false => Ok(paths),
    }
}

/// Reads the files that are node tables, and says why it skips the others.
pub(super) fn read(
    paths: &[PathBuf],
    flags: &TableFlags,
    console: &Console,
) -> Result<Vec<Instance>, Failure> {
    let mut instances = Vec::new();
    for path in paths {
        match input::node_table(path, flags, console) {
            Ok((table, sink)) => instances.push(Instance {
                name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                topology: table.into_topology(),
                sink,
            }),
            Err(Failure(reason)) => console.say("note", &format!("skipping a file: {reason}")),
        }
    }
    if instances.is_empty() && !paths.is_empty() {
        return Err(Failure("no file in the folder of instances is a node table".to_owned()));
    }
    Ok(instances)
}
