//! Turns a YAML parser's events into a tape.

use std::collections::HashMap;

use granit_parser::ScalarStyle::{DoubleQuoted, Plain, SingleQuoted};
use granit_parser::{Event, Parser, ScanError};

use super::{Kind, Tape};
use crate::Fault;

/// Larger networks belong in tables or in JSON.
pub(super) const MAX_BYTES: usize = 1 << 30;
/// The most values that all aliases together stand for. Every 64 bytes of a scalar count as one.
const MAX_EXPANSION: usize = 20_000_000;

#[derive(Default)]
struct Reader {
    tape: Tape,
    /// The cell and the size of each anchored value that is complete.
    anchors: HashMap<usize, (usize, usize)>,
    /// The anchor of each open list or map, its cell, and `size` at its start.
    open: Vec<(usize, usize, usize)>,
    /// How many values there would be without aliases.
    size: usize,
    expansion: usize,
}

pub(super) fn read(text: &str) -> Result<Tape, Fault> {
    if text.len() > MAX_BYTES {
        return Err(Fault::in_row(0, "YAML has at most 1 GiB; put nodes and links into tables"));
    }
    let mut reader = Reader::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| explain(&error, text))?;
        let offset = span.start.byte_offset().unwrap_or(0);
        let starts_document = event.is_node() && reader.open.is_empty();
        if starts_document && span.is_empty() && event.scalar().is_some() {
            continue;
        } else if starts_document && !reader.tape.cells.is_empty() {
            return Err(Fault::in_row(offset, "a second document starts here; a file holds one"));
        }
        reader.take(event, offset, text)?;
    }
    Ok(reader.tape)
}

fn explain(error: &ScanError, text: &str) -> Fault {
    let offset = error.marker().byte_offset().unwrap_or(0);
    let mut before = text.get(..offset).unwrap_or_default().lines().rev().take(2);
    let is_pasted = before.any(|line| line.contains('\u{A0}'));
    let hint =
        if is_pasted { "; just before this is a no-break space, which is no blank" } else { "" };
    Fault::in_row(offset, format!("not YAML: {}{hint}", error.info()))
}

impl Reader {
    fn take(&mut self, event: Event, offset: usize, text: &str) -> Result<(), Fault> {
        let start = (event.anchor_id().unwrap_or(0), self.tape.cells.len(), self.size);
        match event {
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                self.tape.begin(if is_map { Kind::Map } else { Kind::List }, offset)?;
                self.open.push(start);
                self.size += 1;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                self.tape.end();
                let start = self.open.pop().unwrap_or_default();
                self.complete(start);
            }
            Event::Scalar { value, style, .. } => {
                let (tape, length) = (&mut self.tape, value.len());
                self.size += 1 + length / 64;
                let stands_at = |at: usize| text.get(at..at + length) == Some(&value);
                match style {
                    Plain { .. } if stands_at(offset) => tape.push(Kind::Plain, offset, length)?,
                    Plain { implicit: true, .. } => tape.push(Kind::Plain, offset, 0)?,
                    SingleQuoted { .. } | DoubleQuoted { .. } if stands_at(offset + 1) => {
                        tape.push(Kind::Quoted, offset, length)?
                    }
                    _ => tape.push_decoded(offset, value.into_owned())?,
                }
                self.complete(start);
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, offset)?,
            _ => {}
        }
        Ok(())
    }

    fn complete(&mut self, (anchor, cell, size_before): (usize, usize, usize)) {
        if anchor != 0 {
            self.anchors.insert(anchor, (cell, self.size - size_before));
        }
    }

    fn alias(&mut self, anchor: usize, offset: usize) -> Result<(), Fault> {
        let &(cell, size) = (self.anchors.get(&anchor))
            .ok_or_else(|| Fault::in_row(offset, "this alias stands inside its own anchor"))?;
        self.size += size;
        self.expansion += size;
        if self.expansion > MAX_EXPANSION {
            let problem = "aliases stand for at most 20 million values in all";
            return Err(Fault::in_row(offset, problem));
        }
        self.tape.push(Kind::Alias, offset, cell)
    }
}
