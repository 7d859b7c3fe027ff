//! Lets a caller abandon a long computation, as Python does on Ctrl-C.
//!
//! The caller gives the computation threads of its own, and has each [`watch`] a flag. Long loops pass a [`point`] now
//! and then, and unwind from there once the flag is set. What they were changing must then be dropped.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local!(static FLAG: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() });

/// Makes this thread stop at its next [`point`] once the flag is set.
pub fn watch(flag: Arc<AtomicBool>) {
    FLAG.with(|own| _ = own.set(flag));
}

/// Unwinds, without a panic's message, if this thread has been told to stop.
pub fn point() {
    if FLAG.with(|own| own.get().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
}
