//! What flows between operators.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tributary_operators::Rows;
use tributary_protocol::{Gap, Origin, Piece};

use crate::error::{Error, Result};

/// What a chunk is taken to hold beside its rows, so that many small ones fill a buffer too.
const OVERHEAD_BYTES: usize = 1024;

/// Some rows of one origin, with how far that has come. An origin's chunks stay in order.
#[derive(Clone)]
pub(crate) struct Chunk {
    pub(crate) head: Head,
    /// Never empty.
    pub(crate) rows: Option<Rows>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// A partial aggregate or a merge is its step, with its operator's number plus 1.
    pub(crate) origin: Origin,
    /// If these are only some of the origin's rows.
    pub(crate) piece: Option<Piece>,
    /// Grows with each chunk. For results it is the end of the last window that is whole.
    pub(crate) position: u64,
    /// No later row of this origin has an earlier time in the next join or aggregation.
    pub(crate) watermark: u64,
    /// When the source sent it, or the last source closed its windows; by [`now_us`].
    pub(crate) sent_us: u64,
    /// Whether it goes on even if no row is left of it.
    pub(crate) must_arrive: bool,
    /// In the query's last window above this origin. A gap arrives no later than its windows.
    pub(crate) gaps: Vec<Gap>,
}

impl Head {
    /// What tells its stream from all others: its origin, or one that stands for its piece.
    pub(crate) fn stream(&self) -> Origin {
        let offset = self.piece.map_or(0, |it| (u64::from(it.number) + 1) << 32);
        Origin { instance: self.origin.instance.wrapping_add(offset), ..self.origin }
    }

    /// Whether its rows are those of whole windows, each with its window's end as its time.
    pub(crate) fn is_result(&self) -> bool {
        self.origin == Origin::of_step(self.origin.step)
    }
}

impl Chunk {
    pub(crate) fn new(head: Head, rows: Option<Rows>) -> Self {
        Self { head, rows: rows.filter(|rows| !rows.is_empty()) }
    }

    pub(crate) fn len(&self) -> u64 {
        self.rows.as_ref().map_or(0, |rows| rows.len() as u64)
    }

    pub(crate) fn bytes(&self) -> usize {
        bytes_of(self.rows.as_ref())
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_stdvec(&self.head).map_err(Error::new)?;
        self.rows.iter().for_each(|rows| rows.encode(&mut bytes));
        Ok(bytes)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        let (head, rest) = postcard::take_from_bytes(bytes).map_err(Error::new)?;
        Ok(Self::new(head, (!rest.is_empty()).then(|| Rows::decode(rest)).transpose()?))
    }
}

/// What a chunk of these rows takes of a buffer.
pub(crate) fn bytes_of(rows: Option<&Rows>) -> usize {
    OVERHEAD_BYTES + rows.map_or(0, Rows::bytes)
}

/// Microseconds since 1970.
pub(crate) fn now_us() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

/// A window's results, without their rows.
#[cfg(test)]
pub(crate) fn window(position: u64, gaps: Vec<Gap>) -> Chunk {
    let origin = Origin::of_step(1);
    let head =
        Head { origin, piece: None, position, watermark: 0, sent_us: 0, must_arrive: true, gaps };
    Chunk::new(head, None)
}
