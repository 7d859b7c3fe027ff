//! `tributary run`, `worker` and `infer`, in a build that lacks them.

use std::ffi::OsString;
use std::sync::mpsc::Receiver;

use clap::Args;
use tributary_coordinator::Coordinator;

use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Flags {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    _ignored: Vec<OsString>,
}

pub(crate) fn run(_: &Flags, _: &Console) -> Result<Verdict, Failure> {
    Err(lacking())
}

pub(crate) fn keep_staffed(
    _: &Coordinator,
    _: (&str, &str),
    _: &Receiver<()>,
) -> Result<(), Failure> {
    Err(lacking())
}

fn lacking() -> Failure {
    Failure(
        "this build has no workers; install one that has with `cargo install --locked --path crates/tributary --features runtime`".to_owned(),
    )
}
