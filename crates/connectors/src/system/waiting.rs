//! What a sink needs while it waits for a pipe or a server.

use std::sync::{Arc, Mutex};

use crate::common::lock;

/// So much goes into a pipe in one piece, whoever else writes there.
pub(crate) const ATOMIC_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

const MAX_NOTICES: usize = 100;

pub(crate) const STOPPED: &str = "the sink was stopped while it waited";

/// Asked again and again while a sink waits. When it says no, the sink fails.
pub(crate) type KeepGoing<'a> = &'a dyn Fn() -> bool;

/// A sink's sentences for the user. A clone has them even while the sink waits in a write.
#[derive(Clone, Debug, Default)]
pub struct Notices(Arc<Mutex<Vec<String>>>, Arc<Mutex<Option<String>>>);

impl Notices {
    /// Those that nobody has taken yet.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0))
    }

    /// The server that the sink waits for now, and why.
    pub fn outage(&self) -> Option<String> {
        lock(&self.1).clone()
    }

    pub(crate) fn set_outage(&self, outage: Option<String>) {
        *lock(&self.1) = outage;
    }

    pub(crate) fn add(&self, notice: String) {
        let mut list = lock(&self.0);
        if list.len() < MAX_NOTICES {
            list.push(notice);
        }
    }
}
