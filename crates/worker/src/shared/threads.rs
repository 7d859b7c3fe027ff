//! The worker's threads, which all queries share, and how they wait and share what they change.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};

/// Expressions are evaluated, and chunks handed on, by recursion.
const STACK_BYTES: usize = 16 << 20;
/// The longest that a waiting thread goes without checking whether it should stop.
pub(crate) const PATIENCE: Duration = Duration::from_millis(100);

/// For tasks and sources. Its blocking threads are the sinks', and end when those are idle.
pub(crate) static TASKS: LazyLock<Runtime> = LazyLock::new(|| {
    pool("task", std::thread::available_parallelism().map_or(2, |it| it.get().clamp(2, 16)))
});
/// For connections, so that no computation delays a sign of life.
pub(crate) static NETWORK: LazyLock<Runtime> = LazyLock::new(|| pool("net", 1));

fn pool(name: &str, threads: usize) -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name(name).thread_stack_size(STACK_BYTES);
    let built = builder.thread_keep_alive(Duration::from_secs(2)).enable_all().build();
    built.expect("a process that has started can start a few threads")
}

/// A panic becomes an error.
pub(crate) async fn guarded(work: impl Future<Output = Result<()>>) -> Result<()> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(Error::fault("a task panicked")))
}

/// No lock here guards a change in several steps, so after a panic the next holder can go on.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn add(counter: &AtomicU64, amount: u64) {
    counter.fetch_add(amount, Ordering::Relaxed);
}

/// Starts a thread. If its work fails or panics, `failed` is told why.
pub(crate) fn spawn(
    name: &'static str,
    work: impl FnOnce() -> Result<()> + Send + 'static,
    failed: impl FnOnce(Error) + Send + 'static,
) -> Result<()> {
    let guarded = move || match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => failed(error),
        Err(_) => failed(Error::fault(&format!("the {name} thread panicked"))),
    };
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    builder.spawn(guarded).map(drop).map_err(|it| Error(format!("cannot start a thread: {it}")))
}
