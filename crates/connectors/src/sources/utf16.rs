//! Reads UTF-16 as UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, Encoding};

pub(super) struct Utf16<R> {
    input: BufReader<R>,
    /// None after the end.
    decoder: Option<Decoder>,
    decoded: Cursor<String>,
}

impl<R: Read> Utf16<R> {
    pub(super) fn new(input: R, encoding: &'static Encoding) -> Self {
        let decoder = Some(encoding.new_decoder_without_bom_handling());
        Self { input: BufReader::new(input), decoder, decoded: Cursor::default() }
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.input.fill_buf()?;
            let mut text = String::with_capacity(2 * bytes.len() + 16);
            let (is_last, (_, read, _)) =
                (bytes.is_empty(), decoder.decode_to_string(bytes, &mut text, bytes.is_empty()));
            self.input.consume(read);
            self.decoded = Cursor::new(text);
            self.decoder.take_if(|_| is_last);
        }
        self.decoded.read(out)
    }
}
