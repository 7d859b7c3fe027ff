//! How far one query has read a journal. It is stored with the journal.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use serde::{Deserialize, Serialize};
use tributary_protocol::{Counts, RunId, Spans};

/// A query's claim on a journal.
pub(crate) struct Hold {
    pub(crate) cursor: Mutex<Cursor>,
    /// A full journal may drop the records before this one without waiting for the query.
    pub(crate) spare: AtomicU64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub(crate) run: RunId,
    /// The query's step that reads the source.
    pub(crate) step: u32,
    pub(crate) is_windowed: bool,
    /// Whether it may need any record again, for a revision.
    pub(crate) revises: bool,
    pub(crate) beginning: Beginning,
    /// A record's position in a query without windows is its number plus this.
    pub(crate) offset: u64,
    /// The sink has the results of all before it.
    pub(crate) checkpoint: Checkpoint,
    /// The sink's progress by then.
    pub(crate) progress: u64,
    pub(crate) counts: Counts,
    /// In a group, the late rows of each slicing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) late: Vec<([u64; 2], u64)>,
    /// The records before this one are in `counts` and `owed`.
    pub(crate) counted: u64,
    /// So many of the journal's rows were looked at for `counts.lost`.
    pub(crate) lost_until: u64,
    /// The times of rows that were left out for being in the future.
    pub(crate) future: Spans,
    /// The ends of the windows that are due for a revision.
    pub(crate) owed: Spans,
    /// Those that the revision with this number is writing.
    pub(crate) revising: Option<(u64, Spans)>,
}

/// Where and when a query began to read.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Beginning {
    /// The first record that it reads.
    pub(crate) first: u64,
    /// The first that came while it was here. Earlier ones are history, if they came before `query_ms`.
    pub(crate) own: u64,
    /// The journal's rows before that one.
    pub(crate) rows_before: u64,
    /// When the query began.
    pub(crate) query_ms: u64,
    /// When it came here.
    pub(crate) here_ms: u64,
    /// Whether it ran before, so that whatever the journal lacks of the past is missing.
    pub(crate) has_past: bool,
}

/// A place to read on from.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) record: u64,
    /// The journal's rows before it, once a record has said.
    pub(crate) rows_before: Option<u64>,
    /// The highest time before it.
    pub(crate) highest: u64,
    pub(crate) cadence: Cadence,
}

/// How a source's rows have been arriving. Times are the fleet's.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cadence {
    /// When the last row came; 0 if none has.
    pub(crate) last_ms: u64,
    /// How old its timestamp was by then.
    pub(crate) age_ms: i64,
    /// The highest age of a row, and the longest pause, in this period and in the one before.
    worst: [(i64, u64); 2],
    period: u64,
}

impl Cadence {
    /// Timestamps that are further from the clock than this are taken for those of a recording.
    pub(crate) const NEAR_MS: u64 = 3_600_000;
    const PERIOD_MS: u64 = 600_000;

    /// Rows with these lowest and highest times have come.
    pub(crate) fn note(&mut self, now_ms: u64, [lowest, highest]: [u64; 2]) {
        let age = |time: u64| {
            (i128::from(now_ms) - i128::from(time)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
        };
        let oldest = age(if highest - lowest <= Self::NEAR_MS { lowest } else { highest });
        let pause = if self.last_ms == 0 { 0 } else { now_ms.saturating_sub(self.last_ms) };
        if std::mem::replace(&mut self.period, now_ms / Self::PERIOD_MS) != self.period {
            self.worst = [(oldest, pause), self.worst[0]];
        }
        self.worst[0] = (self.worst[0].0.max(oldest), self.worst[0].1.max(pause));
        (self.last_ms, self.age_ms) = (now_ms, age(highest));
    }

    pub(crate) fn follows_the_clock(&self) -> bool {
        self.last_ms > 0 && self.age_ms.unsigned_abs() <= Self::NEAR_MS
    }

    /// How old the next row may be. A clock that was slow and has been set right counts for `margin_ms` at most.
    pub(crate) fn likely_age_ms(&self, margin_ms: u64) -> i64 {
        let most =
            self.age_ms.saturating_add_unsigned(self.longest_pause_ms().saturating_add(margin_ms));
        self.worst[0].0.max(self.worst[1].0).min(most)
    }

    pub(crate) fn longest_pause_ms(&self) -> u64 {
        self.worst[0].1.max(self.worst[1].1)
    }
}
