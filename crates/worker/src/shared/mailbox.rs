//! How other threads reach a task.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::mpsc;

use crate::channel::{Downstream, Edge, Receipt};

pub(crate) enum Event {
    /// A source has a chunk, the sink has room, the run has progressed, or a connection is new.
    Wake,
    Downstream(Edge, Downstream, Vec<u8>),
    Receipt(Edge, Receipt),
    /// No query needs these operators of a group any more.
    Idle(Vec<u32>),
}

pub(crate) type Events = mpsc::UnboundedReceiver<Event>;

/// Posting never blocks. The channels' windows bound what can be in it.
#[derive(Clone)]
pub(crate) struct Mailbox {
    events: mpsc::UnboundedSender<Event>,
    is_woken: Arc<AtomicBool>,
}

impl Mailbox {
    pub(crate) fn new() -> (Self, Events) {
        let (events, receiver) = mpsc::unbounded_channel();
        (Self { events, is_woken: Arc::default() }, receiver)
    }

    /// A task that has stopped needs nothing any more.
    pub(crate) fn post(&self, event: Event) {
        drop(self.events.send(event));
    }

    pub(crate) fn wake(&self) {
        if !self.is_woken.swap(true, Ordering::AcqRel) {
            self.post(Event::Wake);
        }
    }

    /// The task calls this before it looks at what it was woken for.
    pub(crate) fn rearm(&self) {
        self.is_woken.swap(false, Ordering::AcqRel);
    }
}
