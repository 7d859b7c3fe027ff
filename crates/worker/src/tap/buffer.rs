//! A tap's latest chunks, and how far each reader has come.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use tributary_protocol::{END, Gap, Origin};

use crate::chunk::{Chunk, Head};
use crate::flow::note_gap;
use crate::shared::Mailbox;

/// So much of what all readers have taken stays, for one that starts late or again.
const HISTORY_BYTES: u64 = 1 << 20;
/// The most that waits for the slowest reader.
const BACKLOG_BYTES: u64 = 4 << 20;
/// Readers that have the whole backlog and take nothing for this long no longer hold up the others.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);

/// A place in it is the number of bytes that were pushed before.
#[derive(Default)]
pub(super) struct Buffer {
    chunks: VecDeque<(u64, Chunk)>,
    end: u64,
    /// For each origin, the last chunk that is not there any more, with all gaps that still lie ahead.
    dropped: BTreeMap<Origin, Head>,
    readers: BTreeMap<u64, Reader>,
    last_reader: u64,
    /// Whether it has given up waiting for its first reader.
    is_abandoned: bool,
    /// Since when it has been full for a reader at some place.
    full: Option<(Instant, u64)>,
}

struct Reader {
    /// None until it has read.
    place: Option<u64>,
    /// Until it reads again, it holds nothing back.
    is_given_up: bool,
    mailbox: Mailbox,
}

pub(super) enum Read {
    Chunk(Chunk),
    /// The reader goes on with the oldest chunk. These heads stand for all before it.
    Skip(Vec<Head>),
    Nothing,
}

impl Buffer {
    /// Nothing up to these positions will be whole.
    pub(super) fn begin_after(&mut self, positions: impl Iterator<Item = (Origin, u64)>) {
        for (origin, position) in positions.filter(|it| it.1 > 0) {
            // A source that has ended says so itself, if the plan has it.
            let (must_arrive, gaps) = (position < END, Vec::new());
            let head =
                Head { origin, piece: None, position, watermark: 0, sent_us: 0, must_arrive, gaps };
            self.dropped.insert(origin, head);
        }
    }

    fn start(&self) -> u64 {
        self.chunks.front().map_or(self.end, |it| it.0)
    }

    /// The place of the slowest reader that it waits for. Without any, it waits for the first to come.
    fn slowest(&self) -> Option<u64> {
        let awaited = self.readers.values().filter(|reader| !reader.is_given_up);
        let unread = (self.readers.is_empty() && !self.is_abandoned).then_some(0);
        Some(awaited.map(|it| it.place.unwrap_or(0)).chain(unread).min()?.max(self.start()))
    }

    pub(super) fn has_room(&mut self, now: Instant, may_give_up: bool) -> bool {
        let is_full = |place: &u64| self.end - place >= BACKLOG_BYTES;
        let Some(place) =
            Some(self.start()).filter(is_full).and_then(|_| self.slowest()).filter(is_full)
        else {
            self.full = None;
            return true;
        };
        let (since, _) =
            *self.full.insert(self.full.filter(|it| it.1 == place).unwrap_or((now, place)));
        if may_give_up && now - since >= GIVE_UP_AFTER {
            self.is_abandoned = true;
            self.readers
                .values_mut()
                .for_each(|it| it.is_given_up |= it.place.unwrap_or(0) <= place);
        }
        false
    }

    pub(super) fn push(&mut self, chunk: Chunk) {
        let place = self.end;
        self.end += chunk.bytes() as u64;
        self.chunks.push_back((place, chunk));
        let needed = self.slowest().unwrap_or(self.end).min(self.end.saturating_sub(HISTORY_BYTES));
        while self.chunks.get(1).is_some_and(|next| next.0 <= needed)
            && let Some((_, Chunk { head, .. })) = self.chunks.pop_front()
        {
            self.note_dropped(head);
        }
        self.readers.values().for_each(|reader| reader.mailbox.wake());
    }

    fn note_dropped(&mut self, mut head: Head) {
        if let Some(before) = self.dropped.remove(&head.origin) {
            before.gaps.into_iter().for_each(|gap| note_gap(&mut head.gaps, gap));
            head.position = head.position.max(before.position);
        }
        let ahead = |gap: Gap| {
            let first_end = gap.first_end.max(head.position.saturating_add(1));
            (first_end <= gap.last_end).then_some(Gap { first_end, ..gap })
        };
        let gaps = head.gaps.into_iter().filter_map(ahead).collect();
        self.dropped.insert(head.origin, Head { gaps, must_arrive: true, ..head });
    }

    /// Returns the reader's number.
    pub(super) fn attach(&mut self, mailbox: Mailbox) -> u64 {
        self.last_reader += 1;
        self.readers.insert(self.last_reader, Reader { place: None, is_given_up: false, mailbox });
        self.last_reader
    }

    pub(super) fn detach(&mut self, reader: u64) {
        self.readers.remove(&reader);
    }

    /// Whether the group waits for room.
    pub(super) fn is_full(&self) -> bool {
        self.full.is_some()
    }

    pub(super) fn read(&mut self, reader: u64) -> Read {
        let start = self.start();
        let Some(Reader { place, is_given_up, .. }) = self.readers.get_mut(&reader) else {
            return Read::Nothing;
        };
        *is_given_up = false;
        let Some(at) = place.filter(|&at| at >= start) else {
            *place = Some(start);
            return Read::Skip(self.dropped.values().cloned().collect());
        };
        let next = self.chunks.get(self.chunks.partition_point(|it| it.0 < at));
        let Some((_, chunk)) = next else { return Read::Nothing };
        *place = Some(at + chunk.bytes() as u64);
        Read::Chunk(chunk.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chunk::window;

    fn positions(buffer: &mut Buffer, reader: u64) -> Vec<u64> {
        let mut read = Vec::new();
        loop {
            match buffer.read(reader) {
                Read::Chunk(chunk) => read.push(chunk.head.position),
                Read::Skip(heads) => assert!(heads.is_empty()),
                Read::Nothing => return read,
            }
        }
    }

    #[test]
    fn a_stuck_reader_holds_the_others_up_briefly_and_then_learns_what_it_missed() {
        let (mut buffer, now, mut written) = (Buffer::default(), Instant::now(), Vec::new());
        let [quick, stuck] = [(); 2].map(|()| buffer.attach(Mailbox::new().0));
        buffer.push(window(1, vec![Gap { source: "a".into(), first_end: 1, last_end: END }]));
        let mut last = 1;
        let mut fill = |buffer: &mut Buffer, now, most| {
            while last < most && buffer.has_room(now, true) {
                last += 1;
                buffer.push(window(last, Vec::new()));
                written.extend(positions(buffer, quick));
            }
            last
        };
        assert_eq!(fill(&mut buffer, now, 20_000), 4096);
        assert!(!buffer.has_room(now + 9 * GIVE_UP_AFTER, false));
        assert!(!buffer.has_room(now + GIVE_UP_AFTER, true));
        assert_eq!(fill(&mut buffer, now + GIVE_UP_AFTER, 20_000), 20_000);
        assert_eq!(written, Vec::from_iter(1..=20_000));

        let Read::Skip(heads) = buffer.read(stuck) else { panic!("it has missed chunks") };
        let [Head { position, gaps, .. }] = &heads[..] else { panic!("there is one origin") };
        assert_eq!(gaps, &[Gap { source: "a".into(), first_end: position + 1, last_end: END }]);
        assert_eq!(positions(&mut buffer, stuck), Vec::from_iter(position + 1..=20_000));
    }
}
