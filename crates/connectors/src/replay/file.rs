//! Streams a file of CSV or JSON Lines.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::UTF_8;
use tributary_formats::encoding_of;
use tributary_model::query::Column;
use tributary_protocol::FileInput;

use super::utf16::Utf16;
use crate::rows::{Decoder, Lines, Position};
use crate::{Error, PIECE_BYTES, Piece};

/// So many records at a file's start settle its layout.
const SAMPLE_RECORDS: usize = 100;

type Text = Box<dyn Read + Send>;

pub(super) struct FileReader {
    text: Text,
    lines: Lines,
    decoder: Decoder,
    piece_rows: usize,
}

impl FileReader {
    pub(super) fn open(
        settings: &FileInput,
        path: &Path,
        schema: &[Column],
        piece_rows: usize,
        from: Position,
    ) -> Result<Self, Error> {
        let unreadable = |cause| Error(format!("cannot read {}: {cause}", path.display()));
        let mut decoder = Decoder::new(settings.path.clone(), settings.format, schema)?;
        let (records, starts) = sample(path).map_err(unreadable)?;
        let body = starts[decoder.settle(&records)?];
        let from = if from == Position::default() { body } else { from };
        let text = text_at(path, from.offset).map_err(unreadable)?;
        Ok(Self { text, lines: Lines::at(from), decoder, piece_rows })
    }

    pub(super) fn next(&mut self) -> Result<Option<Piece>, Error> {
        while !self.decoder.is_full(self.piece_rows) {
            if let Some(record) = self.lines.next(self.decoder.has_quotes()) {
                self.decoder.take(record);
            } else if self.lines.has_ended {
                break;
            } else if let Err(cause) = self.lines.fill(&mut self.text) {
                return Err(Error(format!("cannot read {}: {cause}", self.decoder.place)));
            }
        }
        Ok(self.decoder.piece())
    }

    pub(super) fn position(&self) -> Position {
        self.lines.position
    }
}

/// The first records with their lines, and the position before each and after the last.
type Sample = (Vec<(u64, Vec<u8>)>, Vec<Position>);

fn sample(path: &Path) -> io::Result<Sample> {
    let (mut text, mut lines) = (text_at(path, 0)?, Lines::default());
    let (mut records, mut starts) = (Vec::new(), vec![lines.position]);
    while records.len() < SAMPLE_RECORDS && lines.position.offset < 4 * PIECE_BYTES as u64 {
        if let Some(record) = lines.next(true) {
            records.push((record.line, record.bytes.unwrap_or_default().to_vec()));
            starts.push(lines.position);
        } else if lines.has_ended {
            break;
        } else {
            lines.fill(&mut text)?;
        }
    }
    Ok((records, starts))
}

/// A file's text from an offset in its UTF-8.
fn text_at(path: &Path, offset: u64) -> io::Result<Text> {
    match path.metadata()? {
        it if it.is_file() => {}
        it if it.is_dir() => return Err(io::Error::other("it is a folder")),
        _ => {
            let why = "a pipe or a device cannot be read again after a failure";
            return Err(io::Error::other(format!("{why}; serve its lines on a port, and use tcp")));
        }
    }
    let (mut file, mut start) = (File::open(path)?, Vec::new());
    (&file).take(8).read_to_end(&mut start)?;
    let Some(encoding) = encoding_of(&start).map_err(io::Error::other)?.filter(|it| *it != UTF_8)
    else {
        file.seek(SeekFrom::Start(offset))?;
        return Ok(Box::new(file));
    };
    file.rewind()?;
    let mut text = Utf16::new(file, encoding);
    io::copy(&mut (&mut text).take(offset), &mut io::sink())?;
    Ok(Box::new(text))
}
