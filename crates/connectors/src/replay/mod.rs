//! Sources that can be read again: the same settings give the same pieces, cut at the same rows.

mod file;
mod generator;
mod pattern;
mod utf16;

use tributary_model::query::Column;
use tributary_protocol::{Input, SourceDuty};

use self::file::FileReader;
use self::generator::Generator;
use crate::rows::Position;
use crate::{Error, Files, PIECE_ROWS, Piece};

/// A paced source gives about so many pieces a second, if its rate allows.
const PIECES_PER_SECOND: f64 = 100.0;

/// A place between two pieces. The default is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// The pieces before it.
    pub pieces: u64,
    /// Their records, malformed ones too.
    pub rows: u64,
    position: Position,
}

/// A file or a generator.
pub struct Replay {
    reader: Reader,
    bookmark: Bookmark,
}

enum Reader {
    File(Box<FileReader>),
    Generator(Generator),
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
        let piece_rows = match duty.spec.input.is_unpaced() {
            true => PIECE_ROWS,
            false => ((duty.rate / PIECES_PER_SECOND) as usize).clamp(1, PIECE_ROWS),
        };
        let reader = match &duty.spec.input {
            Input::File(file) => {
                let path = files.resolve(&file.path, duty.folder.as_deref())?;
                let reader = FileReader::open(file, &path, schema, piece_rows, from.position)?;
                files.claim_to_read(&path)?;
                Reader::File(Box::new(reader))
            }
            Input::Generate(settings) => {
                Reader::Generator(Generator::new(duty, settings, schema, piece_rows, started_ms)?)
            }
            Input::Tcp(_) | Input::Mqtt(_) => {
                return Err(Error("only a file or a generator can be read again".into()));
            }
        };
        Ok(Self { reader, bookmark: from })
    }

    /// The next piece, or none at the end.
    #[expect(clippy::should_implement_trait, reason = "an error ends the reading")]
    pub fn next(&mut self) -> Result<Option<Piece>, Error> {
        let piece = match &mut self.reader {
            Reader::File(file) => {
                let piece = file.next()?;
                self.bookmark.position = file.position();
                piece
            }
            Reader::Generator(generator) => generator.piece(self.bookmark.pieces),
        };
        if let Some(piece) = &piece {
            self.bookmark.pieces += 1;
            self.bookmark.rows += piece.batch.num_rows() as u64 + piece.malformed;
        }
        Ok(piece)
    }

    /// Where the next piece starts.
    pub fn bookmark(&self) -> Bookmark {
        self.bookmark
    }

    /// Whether it is sure that no row has less in a column than the row before.
    pub fn never_falls(&self, column: usize) -> bool {
        matches!(&self.reader, Reader::Generator(generator) if generator.never_falls(column))
    }

    /// Makes this piece the next, or goes to the end if there are fewer. Says whether it could: a
    /// generator can, forward or back and at no cost, and a file cannot.
    pub fn skip_to(&mut self, piece: u64) -> bool {
        let Reader::Generator(generator) = &self.reader else { return false };
        self.bookmark.pieces = piece.min(generator.pieces());
        self.bookmark.rows = generator.rows_before(piece);
        true
    }
}
