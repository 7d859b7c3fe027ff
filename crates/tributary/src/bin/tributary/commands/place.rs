//! `tributary place`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{
    Device, Limits, NemoSgdSettings, PlaceError, PlaceOptions, PlanFormat, Strategy, place,
};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags, one_of, set};
use crate::input::{self, is_dash};
use crate::output::Outputs;
use crate::summary;

#[derive(Args)]
pub(crate) struct Flags {
    /// The node table, or - for standard input
    topology: PathBuf,

    /// How to build the tree
    #[arg(long, default_value_t, value_parser = one_of(Strategy::ALL, Strategy::name))]
    strategy: Strategy,

    /// Where nemo-sgd runs; auto takes a hardware GPU from a million nodes on
    #[arg(long, default_value_t, value_parser = one_of(Device::ALL, Device::name))]
    device: Device,

    /// Seed of every random choice
    #[arg(long, default_value_t)]
    seed: u64,

    /// Write the tree as .csv, .json, .dot, .svg or .html, or - for CSV on standard output; may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,

    /// Write a CSV row per node: role, parent, depth, latency, load and the input's other columns
    #[arg(long, value_name = "FILE")]
    out_nodes: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,

    #[command(flatten)]
    nemo_sgd: NemoSgdFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Overrides for nemo-sgd, which otherwise tunes itself")]
struct NemoSgdFlags {
    /// How many groups k-means forms on the first level
    #[arg(long, value_name = "N")]
    groups: Option<u32>,

    /// How far an aggregator rests from its group toward the sink, from 0 to 1
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    pull: Option<f32>,

    /// The weight of the capacity penalty; 0 turns it off
    #[arg(long, value_name = "GAMMA", allow_negative_numbers = true)]
    penalty: Option<f32>,

    /// How many settings to try [default: 256, and fewer above 1,500 nodes]
    #[arg(long, value_name = "N")]
    trials: Option<u32>,

    /// Map an aggregator only to members of its own group, as the paper does
    #[arg(long)]
    map_within_group: bool,

    /// Leave the sink's spare capacity unused, as the paper does
    #[arg(long)]
    no_sink_fill: bool,
}

impl NemoSgdFlags {
    fn settings(&self) -> NemoSgdSettings {
        let mut settings = NemoSgdSettings::new()
            .map_within_group(self.map_within_group)
            .no_sink_fill(self.no_sink_fill);
        settings = set(settings, self.groups, NemoSgdSettings::groups);
        settings = set(settings, self.pull, NemoSgdSettings::pull);
        settings = set(settings, self.penalty, NemoSgdSettings::penalty);
        set(settings, self.trials, NemoSgdSettings::trials)
    }
}

fn format_of(path: &Path) -> Result<PlanFormat, Failure> {
    let by_extension =
        path.extension().and_then(|extension| PlanFormat::from_extension(extension.to_str()?));
    by_extension.or(is_dash(path).then_some(PlanFormat::Csv)).ok_or_else(|| {
        Failure(format!(
            "cannot write {}: the name must end in .csv, .json, .dot, .svg or .html",
            path.display()
        ))
    })
}

impl Flags {
    fn options(&self, limits: Limits, console: &Console) -> PlaceOptions {
        let console = console.clone();
        PlaceOptions::new()
            .strategy(self.strategy)
            .device(self.device)
            .seed(self.seed)
            .limits(limits)
            .nemo_sgd(self.nemo_sgd.settings())
            .on_progress(move |step| console.step(step))
    }
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    if flags.device == Device::Gpu {
        crate::mesa::restart_quietly();
    }
    let formats = flags.out.iter().map(|path| format_of(path)).collect::<Result<Vec<_>, _>>()?;
    let paths: Vec<&Path> =
        flags.out.iter().chain(&flags.out_nodes).map(PathBuf::as_path).collect();
    let mut outputs = Outputs::check(&paths, &[&flags.topology])?;
    let limits = flags.limits.over(Limits::new())?;
    let (table, sink) = input::node_table(
        &flags.topology,
        &flags.table.options(),
        flags.table.sink.as_deref(),
        console,
    )?;
    let (topology, started) = (table.topology(), Instant::now());
    console.step("placing");
    let placement = match place(topology, sink, &flags.options(limits, console)) {
        Ok(placement) => placement.read_with(flags.table.options()),
        Err(PlaceError::Refused(refusal)) => {
            console.say("error", &refusal.to_string());
            if flags.json {
                let verdict =
                    json!({"valid": false, "strategy": flags.strategy.name(), "refusal": refusal});
                console.result(&verdict.to_string(), outputs.take_stdout)?;
            }
            return Ok(Verdict::Invalid);
        }
        Err(error) => return Err(error.into()),
    };
    let seconds = started.elapsed().as_secs_f64();
    placement.warnings().iter().for_each(|warning| console.say("warning", warning));
    for (path, format) in flags.out.iter().zip(formats) {
        console.step(&format!("writing {}", path.display()));
        outputs.stage(path, |out| placement.write(format, out))?;
    }
    if let Some(path) = &flags.out_nodes {
        console.step(&format!("writing {}", path.display()));
        outputs.stage(path, |out| placement.write_nodes(&table, out))?;
    }
    outputs.commit()?;

    let (strategy, device, seed, tree) =
        (flags.strategy.name(), placement.device(), flags.seed, Some(placement.tree()));
    let text = if flags.json {
        let more = json!({"strategy": strategy, "device": device, "seed": seed, "limits": limits, "seconds": seconds, "warnings": placement.warnings()});
        summary::json(topology, tree, placement.report(), more)
    } else {
        let verdict = summary::text(topology, tree, placement.report());
        format!(
            "Placed by {strategy} on {device} in {seconds:.2} s (seed {seed}).\n{verdict}\n\n{}",
            written(&paths)
        )
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::of(placement.report().is_valid()))
}

fn written(paths: &[&Path]) -> String {
    let name = |path: &&Path| {
        if is_dash(path) { "standard output".to_owned() } else { path.display().to_string() }
    };
    match paths {
        [] => {
            "Nothing was written. Add --out tree.csv to keep the tree, or --out tree.svg to see it."
                .to_owned()
        }
        _ => format!("Wrote {}.", paths.iter().map(name).collect::<Vec<_>>().join(", ")),
    }
}
