//! Runs a call without the GIL, on threads of its own.
//!
//! No thread outlives a call, so a process that `multiprocessing` has forked can call again.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use pyo3::Python;
use rayon::ThreadPoolBuilder;
use tributary_model::interrupt;

use crate::failure::Outcome;

/// How soon Ctrl-C is noticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As much as the command line's main thread has, for deeply nested SQL.
const STACK_BYTES: usize = 8 << 20;

fn pool() -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().stack_size(STACK_BYTES)
}

/// For work that changes nothing that is kept. On Ctrl-C it returns at once, and the work ends at its next interrupt point.
pub(crate) fn interruptibly<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    let (flag, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let watched = flag.clone();
    let pool = pool().start_handler(move |_| interrupt::watch(watched.clone())).build()?;
    // Nobody listens any more after an interrupt.
    pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(work))));
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return result.unwrap_or_else(|panic| resume_unwind(panic)),
                Err(_) => Python::attach(|py| py.check_signals())
                    .inspect_err(|_| flag.store(true, Ordering::Relaxed))?,
            }
        }
    })
}

/// For work that must not stop half-way. Python sees a Ctrl-C once it has ended.
pub(crate) fn to_its_end<T: Send>(
    py: Python,
    work: impl FnOnce() -> Outcome<T> + Send,
) -> Outcome<T> {
    py.detach(|| pool().build()?.install(work))
}
