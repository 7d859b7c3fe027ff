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

    /// For a live one: reads all further records with the decoder of this setup.
    fn redefine(&mut self, _: &Setup) -> Result<(), Error> {
        Ok(())
    }

    /// For a live one: why it has no connection, while it has none.
    fn problem(&self) -> Option<String> {
        None
    }

    /// For a live one: whether it may have missed rows just before what `next` gave last.
    fn take_gap(&mut self) -> bool {
        false
    }

    /// What to store with the pieces since this was last asked. See [`Session::receipts`].
    fn take_receipts(&mut self) -> Vec<u64> {
        Vec::new()
    }

    /// Tells the senders that all pieces so far are stored.
    fn acknowledge(&mut self) {}

    /// Has the server forget its session.
    fn end_session(&mut self) {}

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

/// What lets a live source go on where it was, without a loss and without a repeat. A source that has
/// one acknowledges nothing until it is told to.
#[derive(Clone, Debug, Default)]
pub struct Session {
    /// The same whenever the source comes back.
    pub id: u64,
    /// Whether its rows go to a disk, so that it may come back in another process.
    pub is_durable: bool,
    /// Of the last messages that were stored, the oldest first. A server may send those again.
    pub receipts: Vec<u64>,
}

impl Session {
    /// More than a broker may have sent without an acknowledgement, and fewer than MQTT has packet ids.
    pub const MOST_RECEIPTS: usize = 32_768;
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
    pub(crate) session: Option<Session>,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(duty: &'a SourceDuty, schema: &'a [Column], files: &'a Files) -> Self {
        Self { duty, schema, files, started_ms: 0, from: Bookmark::default(), session: None }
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
