//! `tributary bench coordinator`: a real coordinator process, driven through its API and the workers' protocol.

mod changes;
mod fleet;
mod workers;

use clap::{Args, Subcommand};
use serde_json::Value;
use tributary_connectors::trust::Trust;

use super::rig::{Process, Rig};
use crate::client::Client;
use crate::console::Console;
use crate::failure::{Failure, Verdict};

const WORKER_TOKEN: &str = "bench";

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
    /// What a change to one sensor costs beside a submission, the memory, and a start after many changes; on Linux
    Changes(changes::Flags),
    /// What simulated workers cost a coordinator that has one core; on Linux
    Workers(workers::Flags),
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let (lines, json): (Vec<String>, Value) = match &flags.measure {
        Measure::Changes(flags) => changes::measure(flags, console)?,
        Measure::Workers(flags) => workers::measure(flags, console)?,
    };
    console.result(&if flags.json { json.to_string() } else { lines.join("\n") }, false)?;
    Ok(Verdict::Valid)
}

fn serve(rig: &Rig) -> Result<(Process, Client), Failure> {
    let (process, url) = rig.serve("127.0.0.1:0", WORKER_TOKEN)?;
    Ok((process, Client::new(vec![url], None, (&Trust::default(), None))?))
}

fn post(client: &Client, path: &str, body: &Value) -> Result<Value, Failure> {
    Ok(client.call("POST", path, body.to_string().as_bytes())?)
}

/// The figure at a share of them all, from the lowest.
fn quantile(figures: &mut [f64], share: f64) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures
        .get((share * figures.len().saturating_sub(1) as f64).round() as usize)
        .copied()
        .unwrap_or(f64::NAN)
}
