//! Reads the files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tributary::{Matrix, NodeId, NodeTable, ScenarioFile, SideFiles, TableOptions, read_scenario};
use tributary_formats::{Contents, PlanOptions, without_sheet};
use tributary_model::Setting;
use tributary_text::decode::MAX_INPUT_BYTES;

use crate::console::Console;
use crate::failure::Failure;
use crate::flags::{FileFlags, TableFlags};

/// Every file that has been read. A scenario names some only after the outputs were checked.
static READ: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Whether this command has read the file at a path.
pub(crate) fn was_read(path: &Path) -> bool {
    READ.lock().is_ok_and(|inputs| inputs.iter().any(|input| is_same_file(input, path)))
}

/// To compare two files opens them, which would wait for ever on a named pipe.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    match one.is_file() && other.is_file() {
        true => same_file::is_same_file(one, other).unwrap_or(false),
        false => one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|it| it == one)),
    }
}

/// Whether a path stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// The file that a path is in: `fleet.xlsx#links` names a sheet.
fn file_of(path: &Path) -> &Path {
    path.to_str().and_then(without_sheet).map_or(path, |(workbook, _)| Path::new(workbook))
}

/// What messages call an input.
pub(crate) fn name_of(path: &Path) -> String {
    if is_dash(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// A file's name for messages, and its bytes.
pub(crate) fn read(path: &Path, console: &Console) -> Result<(String, Vec<u8>), Failure> {
    read_at_most(path, (MAX_INPUT_BYTES, "4 GiB"), console)
}

/// As [`read`], for what is typed by hand: queries, a policy or a token.
pub(crate) fn read_short(path: &Path, console: &Console) -> Result<(String, Vec<u8>), Failure> {
    read_at_most(path, (16 << 20, "16 MiB"), console)
}

fn read_at_most(
    path: &Path,
    (most, in_words): (u64, &str),
    console: &Console,
) -> Result<(String, Vec<u8>), Failure> {
    let name = name_of(path);
    console.step(&format!("reading {name}"));
    let path = file_of(path);
    if let (true, Ok(mut inputs)) = (path.is_file(), READ.lock()) {
        inputs.push(path.to_owned());
    }
    let too_large = || io::Error::other(format!("it is larger than {in_words}"));
    let load = || {
        let (source, size): (Box<dyn Read>, u64) = if is_dash(path) {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        if size > most {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize + 1)?;
        let size = source.take(most + 1).read_to_end(&mut bytes)?;
        if size as u64 > most { Err(too_large()) } else { Ok(bytes) }
    };
    match load() {
        Ok(bytes) => Ok((name, bytes)),
        Err(error) => Err(Failure(format!("cannot read {name}: {error}"))),
    }
}

/// Reads any kind of topology with the files beside it, and says what was assumed.
///
/// What the flags leave open is taken from `stored`, the options of an earlier plan.
pub(crate) fn scenario(
    path: &Path,
    flags: &TableFlags,
    stored: Option<&PlanOptions>,
    console: &Console,
) -> Result<ScenarioFile, Failure> {
    at_most_one_dash(&flags.inputs(path))?;
    let options = stored.into_iter().fold(flags.options(), |given, stored| stored.reading(given));
    let (name, bytes) = read(path, console)?;
    let mut side = SideFiles::new().loader(|table| table_beside(path, table, console));
    if let Some(path) = &flags.links {
        let (name, bytes) = read(path, console)?;
        side = side.links(&name, bytes);
    }
    if let Some(path) = &flags.streams {
        let (name, bytes) = read(path, console)?;
        side = side.streams(&name, bytes);
    }
    if !flags.rtt.is_empty() {
        let slices = flags.rtt.iter().map(|path| matrix(path, &options, console));
        side = side.rtt(Matrix::of_history(slices.collect::<Result<_, _>>()?)?);
        console.step("matching and screening the measurements");
    }
    let file = read_scenario(&name, bytes, side, &options)?;
    tell_assumptions(&file, console);
    Ok(file)
}

pub(crate) fn tell_assumptions(file: &ScenarioFile, console: &Console) {
    // Weights mean nothing to a query.
    let has_streams = !Contents::of(file).scenario().streams.is_empty();
    let [notes, _] = Contents::of(file).notes_and_warnings();
    let notes = notes.iter().filter(|it| !(has_streams && it.names(Setting::Weight)));
    notes.for_each(|note| console.say("note", &note.to_string()));
    file.table().warnings().iter().for_each(|warning| console.say("warning", warning));
}

/// Reads a table that a scenario names, from the scenario's folder.
pub(crate) fn table_beside(
    scenario: &Path,
    table: &str,
    console: &Console,
) -> Result<(String, Vec<u8>), String> {
    let path = scenario.parent().unwrap_or(Path::new("")).join(table);
    // A pipe or a device could keep the command waiting for ever.
    if is_dash(&path) || file_of(&path).exists() && !file_of(&path).is_file() {
        return Err(format!("cannot read {}: it is not a file", path.display()));
    }
    read(&path, console).map_err(|Failure(problem)| problem)
}

/// Reads a node table whose limits do not matter, and says what else was assumed.
pub(crate) fn positions(
    path: &Path,
    flags: &FileFlags,
    console: &Console,
) -> Result<NodeTable, Failure> {
    let (name, bytes) = read(path, console)?;
    let table = NodeTable::parse(&name, bytes, &flags.for_positions())?;
    let is_about_limits = |note: &str| note.contains("--capacity") || note.contains("--weight");
    let notes = table.notes().iter().filter(|note| !is_about_limits(note));
    notes.for_each(|note| console.say("note", &format!("{name}: {note}")));
    table.warnings().iter().for_each(|warning| console.say("warning", warning));
    Ok(table)
}

/// Reads a matrix or a list of pairs.
pub(crate) fn matrix(
    path: &Path,
    options: &TableOptions,
    console: &Console,
) -> Result<Matrix, Failure> {
    let (name, bytes) = read(path, console)?;
    Ok(Matrix::parse(&name, bytes, options)?)
}

/// Reads a topology as [`scenario`] does, and finds a tree's sink.
pub(crate) fn node_table(
    path: &Path,
    flags: &TableFlags,
    console: &Console,
) -> Result<(NodeTable, NodeId), Failure> {
    let file = scenario(path, flags, None, console)?;
    let sink = file.sink(flags.sink.as_deref())?;
    Ok((Contents::from_file(file).table, sink))
}

/// Refuses two inputs that both want standard input.
pub(crate) fn at_most_one_dash(paths: &[&Path]) -> Result<(), Failure> {
    match paths.iter().filter(|path| is_dash(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure("only one input can come from standard input".to_owned())),
    }
}
