//! `tributary bench`.

mod devices;
mod paper;

use clap::Subcommand;

use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Subcommand)]
pub(crate) enum Bench {
    /// Check nemo-sgd on the GPU against the CPU, and time both
    Devices(devices::Flags),
    /// Rerun the NEMO-SGD paper's evaluation: quality, scaling and skewed capacities
    Paper(Box<paper::Flags>),
}

pub(crate) fn run(bench: &Bench, console: &Console) -> Result<Verdict, Failure> {
    match bench {
        Bench::Devices(flags) => devices::run(flags, console),
        Bench::Paper(flags) => paper::run(flags, console),
    }
}
