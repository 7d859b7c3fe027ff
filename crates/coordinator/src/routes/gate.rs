//! Runs slow work off the async threads, a bounded amount at a time.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::error::{Code, Result, internal};

/// How many requests may wait at one gate.
const MAX_WAITING: usize = 128;

pub(crate) struct Gate {
    width: usize,
    running: Arc<Semaphore>,
    admitted: Arc<Semaphore>,
}

impl Gate {
    pub(crate) fn new(width: usize) -> Self {
        let [running, admitted] = [width, width + MAX_WAITING].map(Semaphore::new).map(Arc::new);
        Self { width, running, admitted }
    }

    pub(crate) fn running(&self) -> usize {
        self.width - self.running.available_permits()
    }

    /// Work that has started runs to its end, and keeps its place, even if the client leaves.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let busy = |_| Code::Busy.because("too many requests are waiting; try again shortly");
        let admitted = self.admitted.clone().try_acquire_owned().map_err(busy)?;
        let running = self.running.clone().acquire_owned().await.map_err(internal)?;
        let task = tokio::task::spawn_blocking(move || {
            let _permits = (admitted, running);
            work()
        });
        task.await.map_err(internal)?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_full_gate_refuses_at_once_and_opens_again() {
        let (gate, (release, held)) = (Gate::new(1), mpsc::channel());
        let mut first = Box::pin(gate.run(move || held.recv().map_err(internal)));
        assert!((&mut first).now_or_never().is_none());
        let mut line: Vec<_> = (0..MAX_WAITING).map(|_| Box::pin(gate.run(|| Ok(())))).collect();
        // Tokio would make a task yield after so many polls.
        let poll_all = async { line.iter_mut().all(|waiting| waiting.now_or_never().is_none()) };
        assert!(tokio::task::unconstrained(poll_all).await);

        assert_eq!(gate.run(|| Ok(())).await.unwrap_err().code, Code::Busy);
        drop(line);
        release.send(()).unwrap();
        first.await.unwrap();
        assert_eq!(gate.run(|| Ok(7)).await.unwrap(), 7);
    }
}
