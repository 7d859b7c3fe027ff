//! `tributary embed`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use tributary::{Accuracy, Device, EmbedOptions, Embedding, embed_into, embed_on};
use tributary_engine::EarlyOpening;
use tributary_formats::{idle_for_matrix, write_changed_table};
use tributary_model::wording::{count, counted};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{FileFlags, one_of, set};
use crate::input;
use crate::output::{Outputs, refuse_other_than_table};
use crate::plan_files::written;

#[derive(Args)]
pub(crate) struct Flags {
    /// Measured latencies as a matrix or a list from,to,rtt, or - for standard input
    matrix: PathBuf,

    /// Fit each node to this many of its measured peers, drawn at random [default: 64]
    #[arg(long, alias = "neighbors", value_name = "M")]
    neighbours: Option<usize>,

    /// Coordinates per node, beside its height [default: 2]
    #[arg(long, value_name = "D")]
    dimensions: Option<usize>,

    /// Seed of every random choice [default: 0]
    #[arg(long)]
    seed: Option<u64>,

    /// Where the descent runs; auto is the CPU [default: auto]
    #[arg(long, value_parser = one_of(Device::ALL, Device::name))]
    device: Option<Device>,

    /// Only add the labels that this node table lacks; none of its nodes moves
    #[arg(long, value_name = "NODES", conflicts_with_all = ["neighbours", "dimensions", "seed", "device"])]
    into: Option<PathBuf>,

    /// The node table to write as .csv or .parquet, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    files: FileFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    if flags.device == Some(Device::Gpu) {
        crate::mesa::restart_quietly();
    }
    refuse_other_than_table(&flags.out)?;
    let inputs: Vec<&Path> =
        flags.into.iter().chain([&flags.matrix]).map(PathBuf::as_path).collect();
    input::at_most_one_dash(&inputs)?;
    let mut outputs = Outputs::check(&[&flags.out], &inputs)?;
    let _opening = (flags.device == Some(Device::Gpu)).then(EarlyOpening::for_embedding);
    let matrix = input::matrix(&flags.matrix, &flags.files.for_matrix(), console)?;
    matrix.notes().iter().for_each(|note| console.say("note", note));
    if flags.into.is_none() {
        let idle = idle_for_matrix(&matrix, &flags.files.for_matrix());
        idle.iter().for_each(|note| console.say("note", &note.to_string()));
    }
    if !matrix.has_labels() {
        console.say("note", "named the places from 0");
    }
    let table = flags.into.as_deref().map(|path| input::positions(path, &flags.files, console));
    let table = table.transpose()?;

    console.step("fitting coordinates");
    let mut options = set(EmbedOptions::new(), flags.neighbours, EmbedOptions::neighbours);
    options = set(options, flags.dimensions, EmbedOptions::dimensions);
    options = set(options, flags.seed, EmbedOptions::seed);
    let embedding = match &table {
        Some(table) => embed_into(table.topology(), matrix.measurements())?,
        None => embed_on(flags.device.unwrap_or_default(), matrix.measurements(), &options)?,
    };
    embedding.warnings().iter().for_each(|warning| console.say("warning", warning));
    console.step(&format!("writing {}", flags.out.display()));
    outputs.stage_table(&flags.out, |out| match &table {
        Some(table) => write_changed_table(table, embedding.topology(), &BTreeMap::new(), out),
        None => embedding.write(out),
    })?;
    outputs.commit()?;

    let kept = table.map_or(0, |table| table.topology().node_count());
    console.result(&summary(&embedding, kept, flags), outputs.take_stdout)?;
    Ok(Verdict::Valid)
}

fn summary(embedding: &Embedding, kept: usize, flags: &Flags) -> String {
    let (topology, accuracy) = (embedding.topology(), embedding.accuracy());
    let (nodes, located) = (topology.node_count(), topology.node_count() - kept);
    let bad: Vec<&str> = embedding.bad_nodes().iter().map(|&node| topology.id(node)).collect();
    if flags.json {
        let warnings = embedding.warnings();
        return json!({"node_count": nodes, "located_count": located, "accuracy": accuracy, "bad_nodes": bad, "warnings": warnings, "device": embedding.device()}).to_string();
    }
    let mut lines = vec![match flags.into {
        Some(_) => format!(
            "Located {}, and moved none of the other {}.",
            counted(located, "new node"),
            count(kept)
        ),
        None if flags.device == Some(Device::Gpu) => {
            format!("Embedded {} on {}.", counted(nodes, "node"), embedding.device())
        }
        None => format!("Embedded {}.", counted(nodes, "node")),
    }];
    if let Some(accuracy) = accuracy {
        lines.push(String::new());
        lines.extend(facts(accuracy, &bad).map(|(name, value)| format!("  {name:<23}{value}")));
        lines.push(String::new());
    }
    lines.push(written(&[&flags.out], false));
    lines.join("\n")
}

fn facts(accuracy: &Accuracy, bad: &[&str]) -> [(&'static str, String); 4] {
    const MOST_NAMED: usize = 10;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let error = match (accuracy.median_relative_error, accuracy.p90_relative_error) {
        (Some(median), Some(p90)) => format!("median {}, p90 {}", percent(median), percent(p90)),
        _ => "unknown: no pair could be spared".to_owned(),
    };
    let unseen = if accuracy.held_out { "held out to judge the fit" } else { "unseen" };
    let pairs =
        format!("{} fitted, {} {unseen}", count(accuracy.pairs_used), count(accuracy.pairs_unseen));
    let violations =
        accuracy.triangle_violation_share.map(|share| format!("{} of triangles", percent(share)));
    let mut names: Vec<_> = bad.iter().take(MOST_NAMED).map(|id| format!("{id:?}")).collect();
    names.extend(
        (bad.len() > MOST_NAMED).then(|| format!("and {} more", count(bad.len() - MOST_NAMED))),
    );
    [
        ("measured pairs", pairs),
        ("error on unseen pairs", error),
        ("triangle violations", violations.unwrap_or_else(|| "no triangle was measured".into())),
        ("bad nodes", if bad.is_empty() { "none".into() } else { names.join(", ") }),
    ]
}
