//! Where a group's results leave it. A *tap* buffers those of one of its queries, and each submission
//! of that query has a [`reader`] that brings them to its own sink.

mod buffer;
pub(crate) mod reader;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashMap;
use tributary_model::query::Query;
use tributary_protocol::{Origin, Progress};

use self::buffer::Buffer;
use crate::chunk::Chunk;
use crate::net::TaskKey;
use crate::shared::{Mailbox, lock};
use crate::timing::Timing;

/// A worker's taps, by the group's task and the number of the operator.
pub(crate) type Taps = Mutex<HashMap<(TaskKey, u32), Arc<Tap>>>;

pub(crate) struct Tap {
    buffer: Mutex<Buffer>,
    /// The number that each step of its query has in the group.
    steps: Vec<u32>,
    timing: Timing,
    /// What the group counts its last windows under.
    tops: BTreeSet<u32>,
    /// That of the group's task.
    producer: Mailbox,
    /// Whether the group has other readers, which this one's may not hold up for long.
    pub(crate) is_one_of_many: AtomicBool,
}

impl Tap {
    pub(crate) fn new(
        (query, steps): &(Query, Vec<u32>),
        group: &Timing,
        producer: Mailbox,
    ) -> Arc<Self> {
        let tops =
            query.sources().map(|(step, _)| group.top(Origin::of_step(steps[step])).step).collect();
        let (steps, timing) = (steps.clone(), Timing::of(query));
        let (buffer, is_one_of_many) = Default::default();
        Arc::new(Self { buffer, steps, timing, tops, producer, is_one_of_many })
    }

    /// The group's sources start from this progress, so no result up to there is whole.
    pub(crate) fn start(&self, progress: &Progress) {
        let (ends, sources): (Progress, Progress) =
            progress.iter().partition(|it| it.0 == Origin::of_step(it.0.step));
        let windows = self.timing.progress_after(
            Vec::from_iter(
                ends.iter().filter(|it| self.tops.contains(&it.0.step)).map(|it| it.1).max(),
            )
            .as_slice(),
        );
        let sources = sources.into_iter().filter_map(|(origin, at)| Some((self.own(origin)?, at)));
        let unwindowed = sources.filter(|it| self.timing.next(it.0.step).is_none());
        lock(&self.buffer).begin_after(unwindowed.chain(windows));
    }

    /// An origin as the query alone numbers it.
    fn own(&self, origin: Origin) -> Option<Origin> {
        let step = self.steps.iter().position(|&it| it == origin.step)? as u32;
        Some(Origin { step, ..origin })
    }

    pub(crate) fn has_room(&self) -> bool {
        let (mut buffer, may_give_up) =
            (lock(&self.buffer), self.is_one_of_many.load(Ordering::Relaxed));
        let (was_full, has_room) = (buffer.is_full(), buffer.has_room(Instant::now(), may_give_up));
        // The task may have looked for work just before a reader was given up.
        if was_full && has_room {
            self.producer.wake();
        }
        has_room
    }

    pub(crate) fn push(&self, mut chunk: Chunk) {
        chunk.head.origin = self.own(chunk.head.origin).unwrap_or(chunk.head.origin);
        // What a source says to the group's windows means nothing to a query that has none.
        if !chunk.head.is_result() {
            chunk.head.gaps.clear();
            chunk.rows.iter_mut().for_each(|rows| rows.times = None);
        }
        lock(&self.buffer).push(chunk);
    }
}
