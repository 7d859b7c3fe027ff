//! The stretches of time that joins and aggregations work on.

use super::DataType;
use crate::time::Zone;

/// Windows that start at time 0 and at every multiple of `advance_ms`, and exclude their end.
///
/// A row whose timestamp is NULL or negative lies in none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The length of one; at least 1.
    pub size_ms: u64,
    /// From one start to the next; at least 1. It equals the size for a tumbling window.
    pub advance_ms: u64,
    /// If given, time 0 and the multiples are those of this zone's clocks.
    pub zone: Option<Zone>,
}

impl Window {
    /// The columns that a window puts in front of a row.
    pub const BOUNDS: [&str; 2] = ["start", "end"];

    /// The type of the bounds of a window that goes by a column of this type, or by ingestion time.
    pub fn bound_type(time: Option<DataType>) -> DataType {
        time.filter(|&it| it == DataType::Timestamp).unwrap_or(DataType::UInt64)
    }

    /// The units of a duration, from the shortest, with their milliseconds.
    pub const UNITS: [(&str, u64); 5] =
        [("MS", 1), ("SEC", 1_000), ("MIN", 60_000), ("HOUR", 3_600_000), ("DAY", 86_400_000)];

    /// Two windows of one zone have the same slices if this is the same: the advance, and how far after
    /// a start the next end lies.
    pub fn slicing(self) -> [u64; 2] {
        [self.advance_ms, self.size_ms % self.advance_ms]
    }

    /// Windows as long as the longer of two, whose slices are cut wherever those of either are.
    ///
    /// Nothing where a zone's clocks would cut them apart.
    pub fn covering(self, other: Self) -> Option<Self> {
        fn common(a: u64, b: u64) -> u64 {
            if b == 0 { a } else { common(b, a % b) }
        }
        let size_ms = self.size_ms.max(other.size_ms);
        if (self.slicing(), self.zone) == (other.slicing(), other.zone) {
            return Some(Self { size_ms, ..self });
        }
        let advance_ms = self.slicing().into_iter().chain(other.slicing()).fold(0, common);
        self.zone.or(other.zone).is_none().then_some(Self { size_ms, advance_ms, zone: None })
    }

    /// How many end per second.
    pub fn per_second(self) -> f64 {
        1000.0 / self.advance_ms as f64
    }

    /// In how many a row lies, on average.
    pub fn per_row(self) -> f64 {
        self.size_ms as f64 / self.advance_ms as f64
    }

    /// Time is cut into slices at every start and every end. Gaps between windows do not count.
    pub fn slices_per_second(self) -> f64 {
        let ends_apart =
            self.size_ms > self.advance_ms && !self.size_ms.is_multiple_of(self.advance_ms);
        self.per_second() * if ends_apart { 2.0 } else { 1.0 }
    }
}
