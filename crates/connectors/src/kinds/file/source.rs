//! Streams a file of CSV or JSON Lines, which may be compressed with gzip.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use tributary_text::decode::{START_BYTES, transcoded, utf16_in};

use super::FileInput;
use crate::Error;
use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
use crate::rows::{Arrival, Decoder, Lines, Position};

const GZIP_MAGIC: &[u8] = b"\x1F\x8B";

type Text = Box<dyn Read + Send>;

struct FileReader {
    text: Text,
    lines: Lines,
    decoder: Decoder,
    piece_rows: usize,
}

impl OpenSource for FileInput {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
        let path = setup.files.resolve(&self.path, setup.duty.folder.as_deref())?;
        let unreadable = |cause| Error(format!("cannot read {}: {cause}", path.display()));
        let mut decoder = setup.decoder(self.format)?;
        decoder.place.clone_from(&self.path);
        let (started_ms, rate, rows) = (setup.started_ms, setup.duty.rate, setup.from.rows);
        decoder.set_origin(&self.path, Arrival::AtRate { started_ms, rate, rows });
        let sample =
            Lines::sample(&mut text_at(&path, 0).map_err(unreadable)?).map_err(unreadable)?;
        let body = decoder.settle(&sample)?;
        let from =
            Some(setup.from.position).filter(|it| *it != Position::default()).unwrap_or(body);
        let text = text_at(&path, from.offset).map_err(unreadable)?;
        setup.files.claim_to_read(&path)?;
        let piece_rows = setup.piece_rows();
        Ok(Box::new(FileReader { text, lines: Lines::at(from), decoder, piece_rows }))
    }
}

impl Source for FileReader {
    fn next(&mut self, _: Duration) -> Result<SourceEvent, Error> {
        if let Some(notice) = self.decoder.notice(false) {
            return Ok(SourceEvent::Notice(notice));
        }
        while !self.decoder.is_full(self.piece_rows) {
            if let Some(record) = self.lines.next(self.decoder.has_quotes()) {
                self.decoder.take(record);
            } else if self.lines.has_ended {
                break;
            } else if let Err(cause) = self.lines.fill(&mut self.text) {
                return Err(Error(format!("cannot read {}: {cause}", self.decoder.place)));
            }
        }
        Ok(match self.decoder.piece() {
            Some(piece) => SourceEvent::Rows(piece),
            None => self.decoder.notice(true).map_or(SourceEvent::End, SourceEvent::Notice),
        })
    }

    fn position(&self) -> Position {
        self.lines.position
    }
}

/// A file's text from an offset in its UTF-8.
pub(crate) fn text_at(path: &Path, offset: u64) -> io::Result<Text> {
    match path.metadata()? {
        it if it.is_file() => {}
        it if it.is_dir() => return Err(io::Error::other("it is a folder")),
        _ => {
            let why = "a pipe or a device cannot be read again after a failure";
            return Err(io::Error::other(format!("{why}; serve its lines on a port, and use tcp")));
        }
    }
    let start_of = |text: &mut dyn Read| {
        let mut start = Vec::new();
        text.take(START_BYTES as u64).read_to_end(&mut start).map(|_| start)
    };
    let mut file = File::open(path)?;
    let is_gzip = start_of(&mut file)?.starts_with(GZIP_MAGIC);
    file.rewind()?;
    let copy = file.try_clone()?;
    let mut text: Text = if is_gzip { Box::new(MultiGzDecoder::new(copy)) } else { Box::new(copy) };
    let start = start_of(&mut text)?;
    let encoding = utf16_in(&start).map_err(io::Error::other)?;
    if !is_gzip && encoding.is_none() {
        file.seek(SeekFrom::Start(offset))?;
        return Ok(Box::new(file));
    }
    text = Box::new(Cursor::new(start).chain(text));
    if let Some(encoding) = encoding {
        text = Box::new(transcoded(text, encoding));
    }
    io::copy(&mut (&mut text).take(offset), &mut io::sink())?;
    Ok(text)
}
