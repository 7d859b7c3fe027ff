//! Pings as a list of pairs.

use tributary_model::MAX_ID_BYTES;

use super::TOO_LARGE;
use crate::frame::Csv;

/// A tool that rounds prints 0 for less than this, and a 0 would pass for no measurement.
const LEAST_MS: f64 = 0.001;

pub(super) struct Pings {
    csv: Csv,
    /// Each row repeats both names, so a short file may stand for a long list.
    room: usize,
}

impl Pings {
    /// It has the header that reads the same under any flags.
    pub(super) fn new(mut csv: Csv, room: usize) -> Self {
        crate::matrix::OWN_HEADER.iter().for_each(|title| csv.text(title));
        csv.end_row();
        Self { csv, room }
    }

    /// Each is a round trip in milliseconds, or nothing if it got no answer.
    pub(super) fn add(&mut self, from: &str, to: &str, all: &[Option<f64>]) -> Result<(), String> {
        if from.len().max(to.len()) > MAX_ID_BYTES {
            return Err(format!("a host's name has at most {MAX_ID_BYTES} bytes"));
        }
        for ms in all {
            [from, to].iter().for_each(|host| self.csv.text(host));
            match ms {
                Some(ms) => self.csv.number(ms.max(LEAST_MS)),
                None => self.csv.text("timeout"),
            }
            self.csv.end_row();
            if self.csv.len() > self.room {
                return Err(TOO_LARGE.into());
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> String {
        self.csv.finish()
    }
}
