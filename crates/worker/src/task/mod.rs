//! One epoch of a run on this worker: a thread that moves chunks through its operators.

mod front;
mod inlet;
mod outlet;
mod pump;

pub(crate) use self::inlet::Intake;
pub(crate) use self::pump::{Parts, Pump};
