//! The thread that gives the dispatcher and monitoring their rounds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::control::Clock;
use crate::error::internal;
use crate::service::Coordinator;

/// After a round that could not be stored, as on a full disk.
const PAUSE: Duration = Duration::from_secs(1);

/// With many workers, the pause between two rounds is so many times as long as one.
const REST: u32 = 6;

pub(crate) struct Ticker {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
    _reviewer: mpsc::Sender<()>,
}

impl Ticker {
    pub(crate) fn start(coordinator: Arc<Coordinator>) -> Self {
        let ((stop, stopped), _reviewer) =
            (mpsc::channel(), super::reviewer::start(coordinator.clone()));
        let thread = thread::spawn(move || {
            let (mut clock, mut last, mut pause) = (Clock::default(), Instant::now(), Clock::TICK);
            // What the last rounds took. The least counts, since one that deploys is no measure of the next.
            let mut rounds = [Duration::ZERO; 3];
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
                && coordinator.is_leading()
            {
                let usual = rounds.into_iter().min().unwrap_or_default();
                let tick = Clock::TICK.max(REST * usual);
                let now =
                    clock.advance(std::mem::replace(&mut last, Instant::now()).elapsed(), tick);
                let wall_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
                let round = catch_unwind(AssertUnwindSafe(|| coordinator.tend(now, wall_ms)));
                pause = match round.unwrap_or_else(|_| Err(internal("it panicked"))) {
                    Ok(took) => {
                        rounds = [took, rounds[0], rounds[1]];
                        tick
                    }
                    Err(problem) => {
                        tracing::error!(cause = %problem.message, "a round of dispatching failed");
                        PAUSE
                    }
                };
            }
            if let Some(Err(problem)) =
                coordinator.is_leading().then(|| coordinator.store_figures())
            {
                tracing::error!(cause = %problem.message, "the last figures are not stored");
            }
        });
        Self { stop, thread, _reviewer }
    }

    /// Waits for the round in progress.
    pub(crate) fn stop(self) {
        drop(self.stop);
        _ = self.thread.join();
    }
}
