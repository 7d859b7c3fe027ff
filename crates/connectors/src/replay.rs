//! Sources that can be read again: the same settings give the same pieces, cut at the same rows.

use std::collections::VecDeque;
use std::time::Duration;

use tributary_model::query::Column;

use crate::kinds::{Bookmark, Setup, Source};
use crate::{Error, Files, Piece, SourceDuty, SourceEvent};

/// A file or a generator.
pub struct Replay {
    source: Box<dyn Source>,
    bookmark: Bookmark,
    /// Pieces that were read early, each with the place after it.
    ahead: VecDeque<(Piece, Bookmark)>,
    notices: Vec<String>,
}

impl Replay {
    /// Opens a source at a bookmark that it gave earlier. A generator's time starts at
    /// `started_ms`, unless its settings say when.
    pub fn open(
        duty: &SourceDuty,
        schema: &[Column],
        files: &Files,
        started_ms: u64,
        from: Bookmark,
    ) -> Result<Self, Error> {
        if duty.spec.input.is_live() {
            return Err(Error("only a file or a generator can be read again".into()));
        }
        let source = Setup { duty, schema, files, started_ms, from }.source()?;
        Ok(Self { source, bookmark: from, ahead: VecDeque::new(), notices: Vec::new() })
    }

    /// The next piece, or none at the end.
    #[expect(clippy::should_implement_trait, reason = "an error ends the reading")]
    pub fn next(&mut self) -> Result<Option<Piece>, Error> {
        if self.ahead.is_empty() {
            self.read_ahead()?;
        }
        Ok(self.ahead.pop_front().map(|(piece, after)| {
            self.bookmark = after;
            piece
        }))
    }

    /// Reads the first piece that is not read yet, and keeps it for [`Self::next`]. Gives it with
    /// the place after it.
    pub fn read_ahead(&mut self) -> Result<Option<&(Piece, Bookmark)>, Error> {
        let before = self.ahead.back().map_or(self.bookmark, |it| it.1);
        loop {
            match self.source.next(Duration::ZERO)? {
                SourceEvent::Rows(piece) => {
                    let rows = before.rows + piece.batch.num_rows() as u64 + piece.malformed;
                    let position = self.source.position();
                    self.ahead
                        .push_back((piece, Bookmark { pieces: before.pieces + 1, rows, position }));
                    return Ok(self.ahead.back());
                }
                SourceEvent::Notice(notice) => self.notices.push(notice),
                SourceEvent::Quiet => {}
                SourceEvent::End => return Ok(None),
            }
        }
    }

    /// The sentences for the user that have come up since this was last asked.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Where the next piece starts.
    pub fn bookmark(&self) -> Bookmark {
        self.bookmark
    }

    /// Whether it is sure that no row has less in a column than the row before.
    pub fn never_falls(&self, column: usize) -> bool {
        self.source.never_falls(column)
    }

    /// Makes this piece the next, or goes to the end if there are fewer. Says whether it could: a
    /// generator can, forward or back and at no cost, and a file cannot.
    pub fn skip_to(&mut self, piece: u64) -> bool {
        let Some(bookmark) = self.source.skip_to(piece) else { return false };
        self.bookmark = bookmark;
        self.ahead.clear();
        true
    }
}
