//! The whole task of a query that runs in a group: it brings a tap's chunks to the query's own sink.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Tap;
use super::buffer::Read;
use crate::channel::WINDOW_BYTES;
use crate::chunk::Chunk;
use crate::error::Result;
use crate::shared::{Events, Handle, Shared, lock};
use crate::sink::SinkInput;

pub(crate) struct Reader {
    tap: Arc<Tap>,
    number: u64,
    task: Arc<Handle>,
    shared: Arc<Shared>,
    sink: SinkInput,
    events: Events,
}

impl Drop for Reader {
    fn drop(&mut self) {
        lock(&self.tap.buffer).detach(self.number);
        self.tap.producer.wake();
    }
}

impl Reader {
    /// The tap keeps its chunks for it from now on.
    pub(crate) fn new(
        tap: Arc<Tap>,
        task: Arc<Handle>,
        shared: Arc<Shared>,
        sink: SinkInput,
        events: Events,
    ) -> Self {
        let number = lock(&tap.buffer).attach(task.mailbox.clone());
        Self { tap, number, task, shared, sink, events }
    }

    /// If the tap no longer has what the sink lacks, the task limps, and the coordinator has the group compute
    /// that again. A query that `is_new` to endless streams begins with what the tap has.
    pub(crate) async fn run(mut self, mut is_new: bool) -> Result<()> {
        loop {
            while self.sink.bytes() < WINDOW_BYTES {
                let mut buffer = lock(&self.tap.buffer);
                let (read, was_full) = (buffer.read(self.number), buffer.is_full());
                drop(buffer);
                match read {
                    Read::Chunk(chunk) => self.sink.push(chunk),
                    Read::Skip(heads) => {
                        let mut lacking = heads.iter().filter(|_| !is_new);
                        if lacking.any(|it| it.position > self.shared.progress_of(it.origin)) {
                            self.task.is_limping.store(true, Ordering::Relaxed);
                            return Ok(());
                        }
                        is_new = false;
                        let news = heads.into_iter().filter(|head| head.must_arrive);
                        news.for_each(|head| self.sink.push(Chunk::new(head, None)));
                    }
                    Read::Nothing => break,
                }
                if was_full {
                    self.tap.producer.wake();
                }
            }
            self.events.recv().await;
            self.task.mailbox.rearm();
        }
    }
}
