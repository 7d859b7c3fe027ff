//! Where chunks leave a task.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tributary_protocol::Traffic;

use super::Parts;
use crate::channel::{Edge, Sender, WINDOW_BYTES};
use crate::chunk::Chunk;
use crate::error::Result;
use crate::net::Frame;
use crate::shared::lock;
use crate::sink::SinkInput;
use crate::tap::Tap;

/// The most that may wait at one outlet: the slower of two copies, or the windows of one watermark.
const BACKLOG_BYTES: usize = 16 << 20;
/// A copy that has the whole backlog and takes nothing for this long no longer holds up the other.
const GIVE_UP_AFTER: Duration = Duration::from_secs(1);

pub(super) enum Outlet {
    Sink(SinkInput),
    Link(Box<Outbound>),
    /// A copy that was given up.
    Closed,
    Tap(Arc<Tap>),
    /// No query of the group needs what it leads to any more.
    Idle,
}

pub(super) struct Outbound {
    edge: Edge,
    node: String,
    pub(super) sender: Sender,
    /// It tells the connection that was used last from a new one.
    connected_at: Option<Instant>,
    /// The rows that are not yet added to the run's traffic.
    rows: u64,
}

impl Outlet {
    pub(super) fn for_link(edge: Edge, node: String) -> Self {
        let sender = Sender::new(Instant::now());
        Self::Link(Box::new(Outbound { edge, node, sender, connected_at: None, rows: 0 }))
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Sink(sink_input) => sink_input.bytes(),
            Self::Link(outbound) => outbound.sender.bytes(),
            Self::Tap(tap) if !tap.has_room() => BACKLOG_BYTES,
            Self::Closed | Self::Tap(_) | Self::Idle => 0,
        }
    }

    pub(super) fn has_room(&self) -> bool {
        !matches!(self, Self::Closed) && self.bytes() < WINDOW_BYTES
    }

    pub(super) fn is_overfull(&self) -> bool {
        self.bytes() >= BACKLOG_BYTES
    }

    pub(super) fn is_hopeless(&self, now: Instant) -> bool {
        self.is_overfull()
            && matches!(self, Self::Link(it) if it.sender.stuck_for(now) > GIVE_UP_AFTER)
    }

    pub(super) fn push(&mut self, chunk: Chunk, now: Instant) -> Result<()> {
        match self {
            Self::Sink(sink_input) => sink_input.push(chunk),
            Self::Link(outbound) => {
                outbound.rows += chunk.len();
                outbound.sender.enqueue(chunk.encode()?, now);
            }
            Self::Tap(tap) => tap.push(chunk),
            Self::Closed | Self::Idle => {}
        }
        Ok(())
    }
}

impl Outbound {
    /// Sends what there is room for, if there is a connection.
    pub(super) fn flush(&mut self, task: &Parts) {
        let Some(connected_at) = task.net.connected_at(&self.node) else { return };
        if self.connected_at.replace(connected_at) != Some(connected_at) {
            self.sender.reconnect();
        }
        let mut more = Traffic::default();
        while let Some((head, payload)) = self.sender.poll() {
            let frame = Frame::Downstream(task.key, self.edge, head).encode(payload);
            (more.bytes, more.messages) = (more.bytes + frame.len() as u64, more.messages + 1);
            task.net.send(&self.node, task.key, frame);
        }
        if more.messages > 0 {
            let mut sent = lock(&task.shared.sent);
            let total = sent.entry(self.node.clone()).or_default();
            total.rows += std::mem::take(&mut self.rows);
            total.bytes += more.bytes;
            total.messages += more.messages;
        }
    }
}
