//! `tributary place`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{Device, Limits, PlaceError, PlanFormat, Strategy, place};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags, one_of};
use crate::input::{self, is_dash};
use crate::output::Outputs;
use crate::search_flags::SearchFlags;
use crate::summary;

#[derive(Args)]
pub(crate) struct Flags {
    /// A node table, Consul's coordinates or a latency matrix, or - for standard input
    topology: PathBuf,

    /// How to build the tree [default: wedge; nemo-sgd with --device gpu]
    #[arg(long, value_parser = one_of(Strategy::ALL, Strategy::name))]
    strategy: Option<Strategy>,

    /// Improve the strategy's tree by annealing, and make it keep the limits if it does not
    #[arg(long)]
    refine: bool,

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
    search: SearchFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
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

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    flags.search.prepare();
    let usual =
        if flags.search.device == Device::Gpu { Strategy::NemoSgd } else { Strategy::Wedge };
    let strategy = flags.strategy.unwrap_or(usual);
    for flag in flags.search.unused_by(strategy, flags.refine) {
        console.say("warning", &format!("{flag} has no effect on {strategy}"));
    }
    let formats = flags.out.iter().map(|path| format_of(path)).collect::<Result<Vec<_>, _>>()?;
    let paths: Vec<&Path> =
        flags.out.iter().chain(&flags.out_nodes).map(PathBuf::as_path).collect();
    let mut outputs = Outputs::check(&paths, &flags.table.inputs(&flags.topology))?;
    let limits = flags.limits.over(Limits::new())?;
    let (table, sink) = input::node_table(&flags.topology, &flags.table, None, console)?;
    let (topology, started) = (table.topology(), Instant::now());
    console.step("placing");
    let options = flags.search.options(strategy, console).limits(limits).refine(flags.refine);
    let placement = match place(topology, sink, &options) {
        Ok(placement) => placement.read_with(table.options().clone()),
        Err(PlaceError::Refused(refusal)) => {
            console.say("error", &refusal.to_string());
            if flags.json {
                let verdict =
                    json!({"valid": false, "strategy": strategy.name(), "refusal": refusal});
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

    let (device, seed, tree) = (placement.device(), flags.search.seed, Some(placement.tree()));
    let text = if flags.json {
        let more = json!({
            "strategy": strategy.name(), "refined": flags.refine, "device": device, "seed": seed,
            "limits": limits, "seconds": seconds, "warnings": placement.warnings(),
            "proven_optimal": placement.is_proven_optimal(),
        });
        summary::json(topology, tree, placement.report(), more)
    } else {
        let verdict = summary::text(topology, tree, placement.report());
        let refined = if flags.refine { ", and refined," } else { "" };
        let proof = match placement.is_proven_optimal() {
            true => " No tree of whole streams has a lower mean latency.",
            false => "",
        };
        format!(
            "Placed by {strategy} on {device}{refined} in {seconds:.2} s (seed {seed}).{proof}\n{verdict}\n\n{}",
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
