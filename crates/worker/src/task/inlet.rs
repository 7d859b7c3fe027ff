//! Where chunks enter a task.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use tokio::sync::mpsc;
use tributary_protocol::Origin;

use super::Parts;
use crate::channel::{Edge, Receiver};
use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::net::Frame;
use crate::shared::{Handle, Shared, add};

/// So many chunks may a source be ahead of its task.
const READ_AHEAD: usize = 2;

pub(super) enum Inlet {
    Source(mpsc::Receiver<Chunk>),
    Link(Box<Inbound>),
}

pub(super) struct Inbound {
    edge: Edge,
    node: String,
    pub(super) receiver: Receiver,
    /// For what this edge carries, the sink's progress as it was last passed on.
    told: HashMap<Origin, u64>,
}

/// A source's end of an inlet.
pub(crate) struct Intake {
    chunks: mpsc::Sender<Chunk>,
    pub(crate) task: Arc<Handle>,
}

impl Intake {
    /// Waits for room. A task that has stopped needs nothing any more.
    pub(crate) async fn send(&self, chunk: Chunk) {
        drop(self.chunks.send(chunk).await);
        self.task.mailbox.wake();
    }
}

impl Inlet {
    pub(super) fn for_source(task: Arc<Handle>) -> (Self, Intake) {
        let (chunks, receiver) = mpsc::channel(READ_AHEAD);
        (Self::Source(receiver), Intake { chunks, task })
    }

    pub(super) fn for_link(edge: Edge, node: String) -> Self {
        let (receiver, told) = (Receiver::default(), HashMap::default());
        Self::Link(Box::new(Inbound { edge, node, receiver, told }))
    }

    pub(super) fn pop(&mut self, shared: &Shared, now: Instant) -> Result<Option<Chunk>> {
        let inbound = match self {
            Self::Source(chunks) => return Ok(chunks.try_recv().ok()),
            Self::Link(inbound) => inbound,
        };
        let Some(message) = inbound.receiver.pop(now) else { return Ok(None) };
        let chunk = Chunk::decode(&message)
            .map_err(|error| Error(format!("cannot read what {:?} sent: {error}", inbound.node)))?;
        inbound.told.entry(shared.timing.top(chunk.head.origin)).or_default();
        add(&shared.received_rows, chunk.len());
        Ok(Some(chunk))
    }
}

impl Inbound {
    /// The sink has come further, though perhaps with nothing that this edge carries.
    pub(super) fn note_progress(&mut self, shared: &Shared, now: Instant) {
        if self.told.iter().any(|(&top, &told)| shared.progress_of(top) > told) {
            self.receiver.note_news(now);
        }
    }

    /// Sends a receipt if one is due, and says when the next one is.
    pub(super) fn acknowledge(&mut self, task: &Parts, now: Instant) -> Option<Instant> {
        let progress = |is_whole| {
            let news = self.told.iter_mut().filter_map(|(&top, told)| {
                let before = std::mem::replace(told, task.shared.progress_of(top));
                (is_whole || *told > before).then_some((top, *told))
            });
            news.collect()
        };
        if let Some(receipt) = self.receiver.poll(now, progress) {
            task.net.reply(&self.node, Frame::Receipt(task.key, self.edge, receipt).encode(&[]));
        }
        self.receiver.due()
    }
}
