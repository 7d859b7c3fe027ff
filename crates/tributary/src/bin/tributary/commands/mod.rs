//! One file per command.

pub(crate) mod apply;
pub(crate) mod backup;
pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod completions;
pub(crate) mod embed;
pub(crate) mod export;
pub(crate) mod generate;
#[cfg(feature = "runtime")]
pub(crate) mod infer;
pub(crate) mod place;
pub(crate) mod policies;
pub(crate) mod repair;
#[cfg(feature = "runtime")]
pub(crate) mod run;
pub(crate) mod serve;
pub(crate) mod status;
pub(crate) mod stop;
pub(crate) mod tail;
#[cfg(not(feature = "runtime"))]
pub(crate) mod without_runtime;
#[cfg(feature = "runtime")]
pub(crate) mod worker;

#[cfg(feature = "runtime")]
pub(crate) use self::run::crew::keep_staffed;
#[cfg(not(feature = "runtime"))]
pub(crate) use self::{
    without_runtime as infer, without_runtime as run, without_runtime as worker,
    without_runtime::keep_staffed,
};
