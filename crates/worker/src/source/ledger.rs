//! How far a source is ahead of the sink.

use std::collections::VecDeque;

use super::feed::Written;

/// A group's sink may be stuck for days. Further parts are then released together.
const MOST_ENTRIES: usize = 1 << 16;

/// What has been sent and may be needed again, with a mark `M` for reading on after each part.
#[derive(Default)]
pub(super) struct Ledger<M> {
    /// By the progress that releases them: the bytes sent up to there, and the mark.
    entries: VecDeque<(u64, u64, M)>,
    sent_bytes: u64,
    released_bytes: u64,
}

impl<M> Ledger<M> {
    pub(super) fn enter(&mut self, release: u64, bytes: usize, mark: M) {
        self.sent_bytes += bytes as u64;
        let is_full = self.entries.len() == MOST_ENTRIES;
        self.entries.pop_back_if(|last| last.0 == release || is_full);
        self.entries.push_back((release, self.sent_bytes, mark));
    }

    /// The mark after what is released, if that is anything. `position` gives that of the last piece before a mark.
    pub(super) fn release(&mut self, written: Written, position: impl Fn(&M) -> u64) -> Option<M> {
        let released = self
            .entries
            .partition_point(|it| it.0 <= written.top && position(&it.2) <= written.rows);
        let (_, bytes, mark) = self.entries.drain(..released).next_back()?;
        self.released_bytes = bytes;
        Some(mark)
    }

    /// The bytes that the sink can release without any more from this source. Only those count
    /// against the buffer: to wait for a window that needs more rows would be to wait for ever.
    pub(super) fn bytes_ahead(&self, promise: u64) -> u64 {
        let closed = self.entries.partition_point(|entry| entry.0 <= promise);
        closed.checked_sub(1).map_or(0, |last| self.entries[last].1 - self.released_bytes)
    }
}
