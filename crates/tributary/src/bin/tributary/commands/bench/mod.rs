//! `tributary bench`.

mod devices;

use clap::Subcommand;

use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Subcommand)]
pub(crate) enum Bench {
    /// Check nemo-sgd on the GPU against the CPU, and time both
    Devices(devices::Flags),
}

pub(crate) fn run(bench: &Bench, console: &Console) -> Result<Verdict, Failure> {
    match bench {
        Bench::Devices(flags) => devices::run(flags, console),
    }
}
