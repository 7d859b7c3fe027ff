//! Sources that can be read again: the same settings give the same pieces, cut at the same rows.

mod decoded;

use std::sync::Arc;
use std::time::Duration;

use tributary_model::query::Column;

pub(crate) use self::decoded::DecodedFiles;
use self::decoded::{Decoded, Kept};
use crate::kinds::{Bookmark, Setup, Source};
use crate::{Error, Files, Piece, SourceDuty, SourceEvent};

/// A file or a generator.
pub struct Replay {
    recipe: Recipe,
    bookmark: Bookmark,
    /// The start of a file, until it has read past that.
    decoded: Option<Arc<Decoded>>,
    /// Its own, once it needs one.
    reader: Option<Reader>,
    notices: Vec<String>,
}

/// What it takes to open a source.
struct Recipe {
    duty: SourceDuty,
    schema: Vec<Column>,
    files: Files,
    started_ms: u64,
}

struct Reader {
    source: Box<dyn Source>,
    bookmark: Bookmark,
}

/// What follows a bookmark.
#[derive(Clone)]
struct Step {
    notices: Vec<String>,
    /// With the place after it. None at the end.
    piece: Option<(Piece, Bookmark)>,
}

impl Recipe {
    fn open(&self, from: Bookmark) -> Result<Reader, Error> {
        let Self { duty, schema, files, started_ms } = self;
        let setup = Setup { started_ms: *started_ms, from, ..Setup::new(duty, schema, files) };
        Ok(Reader { source: setup.source()?, bookmark: from })
    }
}

impl Reader {
    fn next(&mut self) -> Result<Step, Error> {
        let mut notices = Vec::new();
        loop {
            match self.source.next(Duration::ZERO)? {
                SourceEvent::Rows(piece) => {
                    let Bookmark { pieces, rows, .. } = self.bookmark;
                    let rows = rows + piece.batch.num_rows() as u64 + piece.malformed;
                    self.bookmark =
                        Bookmark { pieces: pieces + 1, rows, position: self.source.position() };
                    return Ok(Step { notices, piece: Some((piece, self.bookmark)) });
                }
                SourceEvent::Notice(notice) => notices.push(notice),
                SourceEvent::Quiet => {}
                SourceEvent::End => return Ok(Step { notices, piece: None }),
            }
        }
    }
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
        let mut replay = Self::unopened(duty, schema, files, started_ms, from)?;
        replay.reader = Some(replay.recipe.open(from)?);
        Ok(replay)
    }

    /// As [`Self::open`], but the start of a file is decoded once for all that ask for it.
    /// `reader` tells one query from another.
    pub fn shared(
        reader: u64,
        (duty, schema, files): (&SourceDuty, &[Column], &Files),
        started_ms: u64,
        from: Bookmark,
    ) -> Result<Self, Error> {
        let mut replay = Self::unopened(duty, schema, files, started_ms, from)?;
        replay.decoded = files.decoded.join(&replay.recipe, reader);
        if replay.decoded.is_none() {
            replay.reader = Some(replay.recipe.open(from)?);
        }
        Ok(replay)
    }

    fn unopened(
        duty: &SourceDuty,
        schema: &[Column],
        files: &Files,
        started_ms: u64,
        bookmark: Bookmark,
    ) -> Result<Self, Error> {
        if duty.spec.input.is_live() {
            return Err(Error("only a file or a generator can be read again".into()));
        }
        let recipe =
            Recipe { duty: duty.clone(), schema: schema.into(), files: files.clone(), started_ms };
        Ok(Self { recipe, bookmark, decoded: None, reader: None, notices: Vec::new() })
    }

    /// The next piece, or none at the end.
    #[expect(clippy::should_implement_trait, reason = "an error ends the reading")]
    pub fn next(&mut self) -> Result<Option<Piece>, Error> {
        let decoded = self.decoded.as_ref().filter(|_| self.reader.is_none());
        let step = match decoded.map(|it| it.after(self.bookmark, &self.recipe)).transpose()? {
            Some(Kept::Step(step)) => step,
            Some(Kept::Reader(reader)) => self.reader.insert(reader).next()?,
            None => self.reader.as_mut().expect("it has one or the other").next()?,
        };
        self.notices.extend(step.notices);
        Ok(step.piece.map(|(piece, after)| {
            self.bookmark = after;
            piece
        }))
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
        self.reader.as_ref().is_some_and(|it| it.source.never_falls(column))
    }

    /// Makes this piece the next, or goes to the end if there are fewer. Says whether it could: a
    /// generator can, forward or back and at no cost, and a file cannot.
    pub fn skip_to(&mut self, piece: u64) -> bool {
        let Some(reader) = &mut self.reader else { return false };
        let Some(bookmark) = reader.source.skip_to(piece) else { return false };
        (self.bookmark, reader.bookmark) = (bookmark, bookmark);
        true
    }
}
