//! `tributary repair`.

mod batches;
mod changed_topology;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{Limits, PlaceOptions, PlanFile, RepairError, Violation};
use tributary_model::{Columns, Event, EventKind, Required};

use self::batches::Batch;
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags, set};
use crate::output::{Outputs, refuse_other_than_table};
use crate::plan_files::{PlanFiles, written};
use crate::queries::flags::QueryFlags;
use crate::summary::moves::MoveFlags;
use crate::{input, summary};

#[derive(Args)]
pub(crate) struct Flags {
    /// The topology that the plan was made for, or - for standard input
    topology: PathBuf,

    /// A JSON plan, which brings its queries and flags along, or a tree as CSV (node,parent,load)
    plan: PathBuf,

    /// One batch of changes, a JSON object per line, as in {"op": "remove-node", "id": "n7"}; for queries also a NebulaStream mobility trace
    #[arg(long, value_name = "FILE")]
    changes: PathBuf,

    /// Write the repaired plan as .csv, .json, .dot, .svg, .html or NebulaStream's .yaml, or - for CSV on standard output; may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,

    /// Write a CSV row per node: its part in the plan, where it sends, and its load
    #[arg(long, value_name = "FILE")]
    out_nodes: Option<PathBuf>,

    /// Write the node table with the changes applied; with links or queries a scenario, as .yaml or .json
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
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let plan_files = PlanFiles::new(&flags.out)?;
    let tables = [&flags.out_nodes, &flags.out_topology, &flags.out_rtt];
    flags.out_rtt.as_deref().map_or(Ok(()), refuse_other_than_table)?;
    let paths: Vec<&Path> =
        flags.out.iter().chain(tables.into_iter().flatten()).map(PathBuf::as_path).collect();
    let mut inputs = [flags.table.inputs(&flags.topology), flags.queries.inputs()].concat();
    inputs.extend([&*flags.plan, &flags.changes]);
    input::at_most_one_dash(&inputs)?;
    let mut outputs = Outputs::check(&paths, &inputs)?;
    let plan = flags.queries.read_plan(&flags.plan, console)?;
    let stored = plan.options();
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let file = input::scenario(&flags.topology, &flags.table, stored, console)?;
    if flags.out_rtt.is_some() && Columns::of(file.table().topology()).space.measured.is_none() {
        return Err(Failure("--out-rtt needs a topology of measured latencies".to_owned()));
    }
    let has_queries = plan.plan().is_some();
    if !has_queries {
        plan_files.refuse_for_a_tree()?;
    }
    let syntax = flags
        .out_topology
        .as_ref()
        .map_or(Ok(None), |path| changed_topology::syntax_of(path, &file, has_queries))?;
    let problem = flags.queries.problem_of(&plan, file, flags.table.sink.as_deref(), console)?;
    let batches = batches::read(&flags.changes, &problem, console)?;
    problem.misfit(limits).map_or(Ok(()), |it| Err(Failure(it.to_string())))?;
    let mut solution = problem.check(&plan, limits).map_err(|violations| misfit(&violations))?;
    if !solution.violations().is_empty() {
        return Err(misfit(solution.violations()));
    }
    let (options, progress) = (
        PlaceOptions::new().limits(solution.options().limits).seed(solution.options().seed),
        console.clone(),
    );
    let options =
        set(options, plan.plan().and_then(PlanFile::tree_strategy), PlaceOptions::strategy);
    let options = flags.moves.over(options).on_progress(move |step| progress.step(step));
    drop(plan);

    let (started, mut moved, mut tables) = (Instant::now(), Vec::new(), None);
    for Batch { place, file } in &batches {
        console.step(&format!("repairing: {place}"));
        let repaired = match solution.repair(file, &options) {
            Err(RepairError::Refused(mut refusal)) => {
                if batches.len() > 1 {
                    refusal.reason = format!("after {place}, {}", refusal.reason);
                }
                return summary::refusal(&refusal, "repair", flags.json, &outputs, console);
            }
            Err(RepairError::BadChange { index, problem, .. }) => {
                let line = file.lines.get(index).map(|line| format!(", line {line}"));
                return Err(Failure(format!("{place}{}: {problem}", line.unwrap_or_default())));
            }
            repaired => repaired?,
        };
        moved.push(repaired.moved);
        (solution, tables) = (repaired.solution, repaired.tables);
    }
    let seconds = started.elapsed().as_secs_f64();
    plan_files.stage(&solution, flags.out_nodes.as_deref(), &mut outputs, console)?;
    let changed =
        changed_topology::Changed { before: &problem, after: &solution, batches: &batches, tables };
    if let Some(path) = &flags.out_topology {
        outputs.stage_table(path, |out| changed.write_topology(syntax, out))?;
    }
    match &flags.out_rtt {
        Some(path) => outputs.stage_table(path, |out| changed.write_measurements(out))?,
        None => changed.warn_of_lost_measurements(flags.out_topology.is_some(), console),
    }
    outputs.commit()?;

    let mut changes = batches.iter().flat_map(|it| &it.file.changes);
    // Under rules, a loss too can leave local moves far behind.
    let may_have_gained = limits.requirements.has_rules()
        || changes.any(|it| Event::of(it).kind != EventKind::Remove);
    let moves = flags.moves.report(&moved, &solution, (&options, may_have_gained), console);
    let text = if flags.json {
        summary::json(
            &solution,
            summary::merged(
                moves.json,
                json!({"seconds": seconds, "warnings": solution.warnings()}),
            ),
        )
    } else {
        let (changes, verdict, files) =
            (batches::extent(&batches), summary::text(&solution), written(&paths, has_queries));
        format!("Applied {changes} in {seconds:.3} s. {}\n\n{verdict}\n\n{files}", moves.text)
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::Valid)
}

fn misfit(violations: &[Violation]) -> Failure {
    let faults: Vec<String> = violations.iter().map(ToString::to_string).collect();
    Failure(format!(
        "the plan is not valid for the topology before the changes: {}. To carry it over to other nodes or limits, use place --from",
        faults.join("; ")
    ))
}
