//! `tributary bench runtime`: real worker processes, on loopback.

mod api;
mod hop;
mod latency;
mod layers;
mod memory;
mod overlapping;
mod recovery;
mod sharing;
mod throughput;

use clap::{Args, Subcommand};
use serde_json::Value;

use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Args)]
pub(crate) struct Flags {
    #[command(subcommand)]
    measure: Measure,

    /// Print the figures as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Measure {
    /// Rows per second of a keyed window on one worker, beside reading alone
    Throughput {
        /// How many rows each case generates; a file has a tenth
        #[arg(long, value_name = "N", default_value_t = 200_000_000, value_parser = clap::value_parser!(u64).range(10..))]
        rows: u64,
    },
    /// Each worker's memory over a long run, with fast sources and a slow sink
    Memory {
        /// How long
        #[arg(long = "for", value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(10..=1_000_000))]
        seconds: u64,
    },
    /// The air-quality example: bytes at the sink, and measured beside predicted latency
    Latency {
        /// How long each run takes
        #[arg(long = "for", value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(3..=3600))]
        seconds: u64,
    },
    /// What one more aggregator on a route adds to a result's latency, as a value for --hop-cost
    Hop {
        /// How long each run takes
        #[arg(long = "for", value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u64).range(3..=3600))]
        seconds: u64,
    },
    /// How long results pause when one of 30 workers is killed or frozen
    Recovery,
    /// What 200 equal or overlapping queries reserve and cost the workers, shared and not; on Linux
    Sharing {
        /// The rows a second of each of 4 sources
        #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
        rate: u64,
    },
}

/// Each as text, and as JSON.
struct Figures(Vec<String>, Value);

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let Figures(lines, json) = match flags.measure {
        Measure::Throughput { rows } => throughput::measure(rows, console)?,
        Measure::Memory { seconds } => memory::measure(seconds, console)?,
        Measure::Latency { seconds } => latency::measure(seconds, console)?,
        Measure::Hop { seconds } => hop::measure(seconds, console)?,
        Measure::Recovery => recovery::measure(console)?,
        Measure::Sharing { rate } => sharing::measure(rate, console)?,
    };
    console.result(&if flags.json { json.to_string() } else { lines.join("\n") }, false)?;
    Ok(Verdict::Valid)
}
