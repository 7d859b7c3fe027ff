//! The trait of sources, and what one is made from.

use std::time::Duration;

use tributary_model::query::Column;

use crate::common::PIECE_ROWS;
use crate::rows::{Decoder, Position};
use crate::settings::RowFormat;
use crate::{Error, Files, Piece, SourceDuty};

/// A paced source gives about so many pieces a second, if its rate allows.
const PIECES_PER_SECOND: f64 = 100.0;

/// What a source has for its reader.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceEvent {
    /// All that was there, up to a piece.
    Rows(Piece),
    /// Nothing in the time given.
    Quiet,
    /// A sentence for the user, as about an outage. The source goes on.
    Notice(String),
    /// The source has no more rows.
    End,
}

/// The settings of a kind of source.
pub(crate) trait OpenSource {
    /// It uses no network and changes nothing outside.
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error>;
}

/// Where rows come from.
pub(crate) trait Source: Send {
    /// Starts to connect or to listen. It does not wait for a server.
    fn start(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Takes one step, so it may be quiet before `wait` is over. A live source mends its own
    /// outages; an error ends the query.
    fn next(&mut self, wait: Duration) -> Result<SourceEvent, Error>;

    /// For one that can be read again: where its next piece starts.
    fn position(&self) -> Position {
        Position::default()
    }

    /// Whether it is sure that no row has less in a column than the row before.
    fn never_falls(&self, _column: usize) -> bool {
        false
    }

    /// Makes this piece the next, if it can at no cost, and says where that is.
    fn skip_to(&mut self, _piece: u64) -> Option<Bookmark> {
        None
    }
}

/// What a source is made from, besides the settings of its kind.
pub(crate) struct Setup<'a> {
    pub(crate) duty: &'a SourceDuty,
    pub(crate) schema: &'a [Column],
    pub(crate) files: &'a Files,
    /// When the run started.
    pub(crate) started_ms: u64,
    /// Where one that can be read again starts.
    pub(crate) from: Bookmark,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(duty: &'a SourceDuty, schema: &'a [Column], files: &'a Files) -> Self {
        Self { duty, schema, files, started_ms: 0, from: Bookmark::default() }
    }

    pub(crate) fn source(&self) -> Result<Box<dyn Source>, Error> {
        self.duty.spec.input.opener().open(self)
    }

    /// A decoder for the source's columns. Complaints name its `place`, which the caller sets.
    pub(crate) fn decoder(&self, format: Option<RowFormat>) -> Result<Decoder, Error> {
        Decoder::new(format, self.schema, &self.duty.spec, &self.duty.node)
    }

    /// The records in a piece of a source that can be read again.
    pub(crate) fn piece_rows(&self) -> usize {
        match self.duty.spec.input.is_unpaced() {
            true => PIECE_ROWS,
            false => ((self.duty.rate / PIECES_PER_SECOND) as usize).clamp(1, PIECE_ROWS),
        }
    }
}

/// Says whether a source could start. It is quick, changes nothing outside and uses no network.
///
/// From then on, `files` refuses the source's file to sinks.
pub fn check_source(duty: &SourceDuty, schema: &[Column], files: &Files) -> Result<(), Error> {
    Setup::new(duty, schema, files).source().map(drop)
}

/// A place between two pieces. The default is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// The pieces before it.
    pub pieces: u64,
    /// Their records, malformed ones too.
    pub rows: u64,
    pub(crate) position: Position,
}
