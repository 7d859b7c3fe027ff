//! How a task stands, for its threads, its sink and its run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use tokio_util::sync::CancellationToken;
use tributary_protocol::{OperatorReport, Revision, TaskReport, TaskState};

use super::{Mailbox, TASKS, guarded, lock, spawn};
use crate::error::{Error, Result};

/// What a task's threads and its run know of each other.
pub(crate) struct Handle {
    pub(crate) epoch: u64,
    pub(crate) revision: Option<Revision>,
    pub(crate) mailbox: Mailbox,
    is_started: AtomicBool,
    stopping: CancellationToken,
    pub(crate) is_limping: AtomicBool,
    failure: OnceLock<Error>,
    pub(crate) counts: Mutex<Vec<OperatorReport>>,
    pub(crate) failed_operators: Mutex<Vec<(u32, String)>>,
}

impl Handle {
    pub(crate) fn new(epoch: u64, revision: Option<Revision>, mailbox: Mailbox) -> Arc<Self> {
        let (is_started, stopping, is_limping, failure, counts, failed_operators) =
            Default::default();
        Arc::new(Self {
            epoch,
            revision,
            mailbox,
            is_started,
            stopping,
            is_limping,
            failure,
            counts,
            failed_operators,
        })
    }

    /// Does some work on the shared threads until the task stops. If the work fails, so does the task.
    pub(crate) fn spawn(self: &Arc<Self>, work: impl Future<Output = Result<()>> + Send + 'static) {
        TASKS.spawn(self.clone().attend(work));
    }

    /// As [`Self::spawn`], on a thread of its own, for work that hardly ever waits.
    pub(crate) fn spawn_apart(
        self: &Arc<Self>,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        let attended = self.clone().attend(work);
        spawn(
            "source",
            move || {
                TASKS.handle().block_on(attended);
                Ok(())
            },
            drop,
        )
    }

    async fn attend(self: Arc<Self>, work: impl Future<Output = Result<()>>) {
        if let Some(Err(error)) = self.stopping.run_until_cancelled(guarded(work)).await {
            self.fail(error);
        }
    }

    pub(crate) fn start(&self) {
        self.is_started.store(true, Ordering::Release);
        self.mailbox.wake();
    }

    pub(crate) fn is_started(&self) -> bool {
        self.is_started.load(Ordering::Acquire)
    }

    pub(crate) fn stop(&self) {
        self.stopping.cancel();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopping.is_cancelled()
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
        let (operators, failed_operators) =
            (lock(&self.counts).clone(), lock(&self.failed_operators).clone());
        TaskReport { epoch: self.epoch, state, operators, failed_operators }
    }
}
