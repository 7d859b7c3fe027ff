//! How a task stands, for its threads, its sink and its run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use tributary_protocol::{OperatorReport, TaskReport, TaskState};

use super::{Mailbox, lock};
use crate::error::Error;

/// What a task's threads and its run know of each other.
pub(crate) struct Handle {
    pub(crate) epoch: u64,
    pub(crate) mailbox: Mailbox,
    is_started: AtomicBool,
    is_stopped: AtomicBool,
    pub(crate) is_limping: AtomicBool,
    failure: OnceLock<Error>,
    pub(crate) counts: Mutex<Vec<OperatorReport>>,
}

impl Handle {
    pub(crate) fn new(epoch: u64, mailbox: Mailbox) -> Arc<Self> {
        let (is_started, is_stopped, is_limping, failure, counts) = Default::default();
        Arc::new(Self { epoch, mailbox, is_started, is_stopped, is_limping, failure, counts })
    }

    pub(crate) fn start(&self) {
        self.is_started.store(true, Ordering::Release);
        self.mailbox.wake();
    }

    pub(crate) fn is_started(&self) -> bool {
        self.is_started.load(Ordering::Acquire)
    }

    pub(crate) fn stop(&self) {
        self.is_stopped.store(true, Ordering::Release);
        self.mailbox.wake();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Acquire)
    }

    pub(crate) fn fail(&self, error: Error) {
        if !self.is_stopped() {
            // A log line's arguments are evaluated only if somebody listens.
            let failure = self.failure.get_or_init(|| error);
            tracing::error!(epoch = self.epoch, "{failure}");
        }
        self.stop();
    }

    pub(crate) fn report(&self) -> TaskReport {
        let state = match self.failure.get() {
            Some(error) => TaskState::Failed(error.to_string()),
            None if self.is_limping.load(Ordering::Relaxed) => TaskState::Limping,
            None if self.is_started() => TaskState::Running,
            None => TaskState::Prepared,
        };
        TaskReport { epoch: self.epoch, state, operators: lock(&self.counts).clone() }
    }
}
