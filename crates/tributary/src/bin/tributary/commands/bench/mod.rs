//! `tributary bench`.

mod coordinator;
mod devices;
mod governor;
pub(crate) mod paper;
mod repair;
mod rig;
#[cfg(feature = "runtime")]
mod runtime;

use clap::Subcommand;

use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Subcommand)]
pub(crate) enum Bench {
    /// Measure a coordinator under changes to a million nodes, and with ten thousand workers
    Coordinator(coordinator::Flags),
    /// Check nemo-sgd on the GPU against the CPU, and time both
    Devices(devices::Flags),
    /// Time every policy on a million sensors, a thousand queries and a ladder of 2^60 paths
    Governor(governor::Flags),
    /// Rerun the NEMO-SGD paper's evaluation: quality, scaling and skewed capacities
    Paper(Box<paper::Flags>),
    /// Time single changes on a live tree, beside a full placement
    Repair(repair::Flags),
    /// Measure workers: throughput, memory, latency and recovery
    #[cfg(feature = "runtime")]
    Runtime(runtime::Flags),
}

pub(crate) fn run(bench: &Bench, console: &Console) -> Result<Verdict, Failure> {
    match bench {
        Bench::Coordinator(flags) => coordinator::run(flags, console),
        Bench::Devices(flags) => devices::run(flags, console),
        Bench::Governor(flags) => governor::run(flags, console),
        Bench::Repair(flags) => repair::run(flags, console),
        #[cfg(feature = "runtime")]
        Bench::Runtime(flags) => runtime::run(flags, console),
        Bench::Paper(flags) => paper::run(flags, console),
    }
}
