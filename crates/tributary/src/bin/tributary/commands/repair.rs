//! `tributary repair`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{Limits, LiveTree, NodeTable, PlaceOptions, Placement, RepairError, Topology};
use tributary_formats::{ChangeFile, write_measurements};
use tributary_model::Columns;
use tributary_model::text::counted;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::moves::MoveFlags;
use crate::output::{Outputs, refuse_other_than_csv};
use crate::plan_files::{PlanFiles, written};
use crate::{input, summary};

#[derive(Args)]
pub(crate) struct Flags {
    /// The topology that the plan was made for, or - for standard input
    topology: PathBuf,

    /// The tree as CSV (node,parent,load), or a JSON plan, which brings its own flags along
    plan: PathBuf,

    /// One batch of changes, a JSON object per line, as in {"op": "remove-node", "id": "n7"}
    #[arg(long, value_name = "FILE")]
    changes: PathBuf,

    /// Write the repaired tree as .csv, .json, .dot, .svg or .html, or - for CSV on standard output; may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,

    /// Write the node table with the changes applied
    #[arg(long, value_name = "FILE")]
    out_topology: Option<PathBuf>,

    /// Write the measured latencies with the changes applied, as from,to,rtt_ms
    #[arg(long, value_name = "FILE")]
    out_rtt: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    moves: MoveFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let (plan_files, tables) = (PlanFiles::new(&flags.out)?, [&flags.out_topology, &flags.out_rtt]);
    tables.into_iter().flatten().try_for_each(|path| refuse_other_than_csv(path))?;
    let paths: Vec<&Path> =
        flags.out.iter().chain(tables.into_iter().flatten()).map(PathBuf::as_path).collect();
    let inputs = [flags.table.inputs(&flags.topology), vec![&flags.plan, &flags.changes]].concat();
    input::at_most_one_dash(&inputs)?;
    let mut outputs = Outputs::check(&paths, &inputs)?;

    let (table, mut live, options) = load(flags, console)?;
    let batch = input::changes(&flags.changes, &table, console)?;
    console.step("repairing");
    let started = Instant::now();
    let repair = match live.apply(&batch.changes) {
        Ok(repair) => repair,
        Err(RepairError::Refused(refusal)) => {
            return summary::refusal(&refusal, "repair", flags.json, &outputs, console);
        }
        Err(RepairError::BadChange { index, problem, .. }) => {
            return Err(Failure(format!(
                "{}, line {}: {problem}",
                flags.changes.display(),
                batch.lines[index]
            )));
        }
        Err(error) => return Err(error.into()),
    };
    let (seconds, (topology, tree)) = (started.elapsed().as_secs_f64(), live.export());
    let placement = Placement::new(&topology, tree, &options)?.read_with(table.options().clone());
    plan_files.stage(&placement, &mut outputs, console)?;
    stage_network(flags, (&table, &batch), &topology, &mut outputs, console)?;
    outputs.commit()?;

    let mut moves = flags.moves.report(&repair, (&topology, &placement), &options, console);
    let (tree, report) = (Some(placement.tree()), placement.report());
    let text = if flags.json {
        (moves.json["strategy"], moves.json["seconds"]) = (json!("repair"), json!(seconds));
        summary::json(&topology, tree, report, moves.json)
    } else {
        let (changes, verdict) =
            (counted(batch.changes.len(), "change"), summary::text(&topology, tree, report));
        format!(
            "Applied {changes} in {seconds:.3} s. {}\n\n{verdict}\n\n{}",
            moves.text,
            written(&paths)
        )
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::Valid)
}

fn load(flags: &Flags, console: &Console) -> Result<(NodeTable, LiveTree, PlaceOptions), Failure> {
    let plan = input::plan(&flags.plan, console)?;
    let stored = plan.options();
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let (table, sink) = input::node_table(&flags.topology, &flags.table, stored, console)?;
    if flags.out_rtt.is_some() && Columns::of(table.topology()).space.measured.is_none() {
        return Err(Failure("--out-rtt needs a topology of measured latencies".to_owned()));
    }
    let progress = console.clone();
    let options = PlaceOptions::new().limits(limits).seed(stored.map_or(0, |stored| stored.seed));
    let options = flags.moves.over(options).on_progress(move |step| progress.step(step));
    let misfit = |report: tributary::Report| {
        let faults: Vec<String> = report.violations().iter().map(ToString::to_string).collect();
        Failure(format!(
            "the plan is not valid for the topology before the changes: {}. To carry it over to other nodes or limits, use place --from",
            faults.join("; ")
        ))
    };
    let tree = plan.resolve(table.topology(), sink).map_err(misfit)?;
    match LiveTree::new(table.topology().clone(), &tree, &options) {
        Ok(live) => Ok((table, live, options)),
        Err(error) => Err(match tributary::check(table.topology(), &tree, &limits) {
            report if report.is_valid() => error.into(),
            report => misfit(report),
        }),
    }
}

fn stage_network(
    flags: &Flags,
    (table, batch): (&NodeTable, &ChangeFile),
    topology: &Topology,
    outputs: &mut Outputs,
    console: &Console,
) -> Result<(), Failure> {
    if let Some(path) = &flags.out_topology {
        outputs.stage(path, |out| table.write_changed(topology, &batch.cells, out))?;
    }
    let corrections =
        |topology| Columns::of(topology).space.measured.as_ref().map(|it| &it.corrections);
    if let Some(path) = &flags.out_rtt {
        outputs.stage(path, |out| write_measurements(topology, out))?;
    } else if corrections(topology) != corrections(table.topology()) {
        console.say("warning", "the changes include measurements, which only --out-rtt FILE keeps");
    }
    Ok(())
}
