//! How the worker's threads start, wait, and share what they change.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::{Error, Result};

/// Expressions are evaluated, and chunks handed on, by recursion.
const STACK_BYTES: usize = 16 << 20;
/// The longest that a waiting thread goes without checking whether it should stop.
pub(crate) const PATIENCE: Duration = Duration::from_millis(100);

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
