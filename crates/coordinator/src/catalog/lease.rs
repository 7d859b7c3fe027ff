//! For how long a coordinator may take itself for the leader.
//!
//! The leader holds an advisory lock in a session that it keeps busy. PostgreSQL ends that session once it
//! is idle for [`SESSION_TIMEOUT`], which frees the lock. The leader gives up earlier by its own clock.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio_postgres::Client;

pub(super) const SESSION_TIMEOUT: Duration = Duration::from_millis(2500);
/// From the start of the last renewal that succeeded.
const TERM: Duration = Duration::from_millis(2200);
const RENEWAL: Duration = Duration::from_millis(250);

/// Once it is lost, it stays so.
#[derive(Clone, Default)]
pub(crate) struct Lease {
    until: Arc<Mutex<Option<Instant>>>,
    /// Higher than that of any earlier leader. Every write and every order carries it.
    pub(crate) fence: u64,
}

impl Lease {
    /// Keeps a session busy that has held the lock `since`. It closes with the last copy of the lease.
    pub(super) fn keeping(session: Client, since: Instant) -> Self {
        let until = Arc::new(Mutex::new(Some(since + TERM)));
        tokio::spawn(renew(session, Arc::downgrade(&until)));
        Self { until, fence: 0 }
    }

    fn until(&self) -> std::sync::MutexGuard<'_, Option<Instant>> {
        let mut until = self.until.lock().unwrap_or_else(PoisonError::into_inner);
        until.take_if(|it| *it <= Instant::now());
        until
    }

    pub(crate) fn is_held(&self) -> bool {
        self.until().is_some()
    }

    pub(crate) fn give_up(&self) {
        *self.until() = None;
    }

    /// Waits until it is lost.
    pub(super) async fn lost(&self) {
        while self.is_held() {
            tokio::time::sleep(RENEWAL).await;
        }
    }
}

async fn renew(session: Client, until: Weak<Mutex<Option<Instant>>>) {
    loop {
        tokio::time::sleep(RENEWAL).await;
        let started = Instant::now();
        let answer = tokio::time::timeout(TERM, session.batch_execute("SELECT 1")).await;
        let Some(lease) = until.upgrade().map(|until| Lease { until, fence: 0 }) else { return };
        let mut until = lease.until();
        *until = until.filter(|_| matches!(answer, Ok(Ok(())))).map(|_| started + TERM);
        if until.is_none() {
            return;
        }
    }
}
