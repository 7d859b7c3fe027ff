//! One epoch of a run on this worker: what moves chunks through its operators.

mod front;
mod inlet;
mod outlet;
mod pump;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub(crate) use self::inlet::Intake;
pub(crate) use self::pump::Pump;
use crate::net::{Net, TaskKey};
use crate::shared::{Events, Handle, Shared};

/// What a task works with.
pub(crate) struct Parts {
    pub(crate) key: TaskKey,
    pub(crate) handle: Arc<Handle>,
    pub(crate) events: Events,
    pub(crate) shared: Arc<Shared>,
    pub(crate) net: Arc<Net>,
    /// The whole worker's time at work.
    pub(crate) busy_us: Arc<AtomicU64>,
}
