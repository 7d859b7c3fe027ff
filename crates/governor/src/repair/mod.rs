//! Keeps all of an earlier plan that still holds, and reports what has moved.

pub(crate) mod changes;
pub(crate) mod prior;
pub(crate) mod replay;
