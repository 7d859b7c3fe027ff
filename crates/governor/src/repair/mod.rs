//! Keeps all of an earlier plan that still holds, and reports what has moved.

pub(crate) mod changes;
pub(crate) mod prior;
pub(crate) mod replay;

pub(crate) use self::prior::{OldJob, Prior};
pub(crate) use self::replay::{OldRoute, Replay};
