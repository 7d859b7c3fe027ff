//! YAML and JSON as one flat tree. Every scalar stays text, and every value knows its place.

mod json;
pub(crate) mod markup;
mod record;
mod syntax;
mod value;
mod yaml;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use tributary_model::wording::quoted;

use self::markup::below_comments;
pub use self::record::{Keys, plain_key};
pub use self::syntax::{FlowMap, Syntax, write_list};
pub use self::value::Value;
use crate::error::place_at;
use crate::{Fault, ReadError, in_file, in_json};

/// How deep lists and maps may nest.
const MAX_DEPTH: usize = 64;
/// The most values in a document, and the most bytes in a scalar: what [`Cell`] has bits for.
const MAX_EXTENT: usize = (1 << 29) - 1;

/// A parsed file.
pub struct Document {
    /// What stands for the file in messages.
    pub name: String,
    /// Its text.
    pub text: String,
    tape: Tape,
    /// Where each key that no reader had a use for first stands.
    unused: Mutex<BTreeMap<String, usize>>,
    /// Other warnings, by their place in the text.
    remarks: Mutex<BTreeMap<usize, String>>,
    /// Whether the keys that came after format 1 are passed over.
    pub is_read_as_format_1: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// A scalar that stands in the text as it is. The extent is its length.
    Plain,
    /// The same between quotes.
    Quoted,
    /// A scalar with escapes or folded lines. The extent is its position in `decoded`.
    Decoded,
    /// The extent is the number of cells that follow and belong to it.
    List,
    /// As a list, of keys and values in turn.
    Map,
    /// The extent is the cell that it stands for.
    Alias,
}

/// One value in eight bytes, since a million nodes with their links are thirty million values.
#[derive(Clone, Copy)]
struct Cell {
    offset: u32,
    kind_and_extent: u32,
}

impl Cell {
    fn new(kind: Kind, offset: usize, extent: usize) -> Self {
        Self { offset: offset as u32, kind_and_extent: (extent as u32) << 3 | kind as u32 }
    }

    #[inline]
    fn kind(self) -> Kind {
        use Kind::*;
        [Plain, Quoted, Decoded, List, Map, Alias, Alias, Alias][self.kind_and_extent as usize & 7]
    }

    #[inline]
    fn extent(self) -> usize {
        self.kind_and_extent as usize >> 3
    }
}

/// Values in the order of the text.
#[derive(Default)]
struct Tape {
    cells: Vec<Cell>,
    decoded: Vec<String>,
    /// The lists and maps that have not ended yet.
    open: Vec<usize>,
}

impl Tape {
    #[inline]
    fn push(&mut self, kind: Kind, offset: usize, extent: usize) -> Result<(), Fault> {
        if extent.max(self.cells.len()) >= MAX_EXTENT {
            let problem = "a file holds at most 500 million values, each below 500 MB";
            return Err(Fault::in_row(offset, problem));
        }
        self.cells.push(Cell::new(kind, offset, extent));
        Ok(())
    }

    fn push_decoded(&mut self, offset: usize, text: String) -> Result<(), Fault> {
        self.decoded.push(text);
        self.push(Kind::Decoded, offset, self.decoded.len() - 1)
    }

    #[inline]
    fn begin(&mut self, kind: Kind, offset: usize) -> Result<(), Fault> {
        if self.open.len() == MAX_DEPTH {
            let problem = format!("lists and maps nest at most {MAX_DEPTH} deep");
            return Err(Fault::in_row(offset, problem));
        }
        self.open.push(self.cells.len());
        self.push(kind, offset, 0)
    }

    #[inline]
    fn end(&mut self) {
        if let Some(at) = self.open.pop() {
            let cell = self.cells[at];
            self.cells[at] =
                Cell::new(cell.kind(), cell.offset as usize, self.cells.len() - at - 1);
        }
    }
}

impl Document {
    /// Reads JSON, or else YAML.
    pub fn parse(name: &str, text: String) -> Result<Self, ReadError> {
        let locate = |fault: Fault| fault.locate_sign(name, &text);
        let inside = below_comments(&text).strip_prefix('{').map(str::trim_start);
        let tape = match inside.map(|inside| (json::read(&text), inside)) {
            Some((Ok(tape), _)) => tape.map_err(locate)?,
            // Braces also open YAML, but a first key in quotes shows which was meant.
            Some((Err(error), inside)) if inside.starts_with(['"', '/']) => {
                // YAML forgives a trailing comma, but would take a comment for part of a key.
                let is_worth_a_try = !error.is_eof()
                    && text.len() <= yaml::MAX_BYTES >> 4
                    && !text.contains("//")
                    && !text.contains("/*");
                let lenient = is_worth_a_try.then(|| yaml::read(&text).ok()).flatten();
                lenient.ok_or_else(|| in_json(name, "JSON", &error))?
            }
            _ => yaml::read(&text).map_err(locate)?,
        };
        if tape.cells.is_empty() {
            return Err(in_file(name, "the file holds nothing but comments"));
        }
        Ok(Self {
            name: name.to_owned(),
            text,
            tape,
            unused: Mutex::default(),
            remarks: Mutex::default(),
            is_read_as_format_1: false.into(),
        })
    }

    /// The outermost value.
    pub fn root(&self) -> Value<'_> {
        Value::new(self, 0)
    }

    /// The error for a fault, with its line and column.
    pub fn locate(&self, fault: Fault) -> ReadError {
        fault.locate_sign(&self.name, &self.text)
    }

    /// A sentence for each of the first keys that were not used, and for what else a reader warns of.
    pub fn warnings(&self) -> Vec<String> {
        const SHOWN: usize = 20;
        let unused = self.unused.lock().map(|it| it.clone()).unwrap_or_default();
        let unused =
            unused.iter().map(|(key, &at)| (at, format!("the key {} has no effect", quoted(key))));
        let mut all = BTreeMap::from_iter(unused);
        all.extend(self.remarks.lock().map(|it| it.clone()).unwrap_or_default());
        let placed = |(&at, text)| format!("{}: {text}", place_at(&self.name, &self.text, at));
        let more = (all.len() > SHOWN).then(|| format!("{}: more keys have no effect", self.name));
        all.iter().take(SHOWN).map(placed).chain(more).collect()
    }
}
