//! `tributary repair`, for a plan of queries.

use std::path::Path;
use std::time::Instant;

use serde_json::json;
use tributary::{
    Change, ExecutionPlan, Limits, PlaceOptions, PlanFile, RepairError, ScenarioFile, Topology,
};
use tributary_engine::internal;
use tributary_formats::{
    ChangeFile, Contents, MobilityTrace, ScenarioText, Syntax, write_changed_table,
    write_measurements,
};
use tributary_model::Columns;
use tributary_model::text::{amount, count, counted};

use super::{Flags, change_count, misfit};
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::set;
use crate::input;
use crate::output::Outputs;
use crate::plan_files::{Setting, written};
use crate::queries::{moves, summary};

/// Changes that happen together.
struct Batch {
    /// The file, and in a trace the time.
    place: String,
    file: ChangeFile,
}

pub(super) fn run(
    flags: &Flags,
    mut setting: Setting,
    (file, stored): (ScenarioFile, PlanFile),
    console: &Console,
) -> Result<Verdict, Failure> {
    let syntax = flags.syntax_of_topology(&file, true)?;
    let batches = read_batches(&flags.changes, &file, console)?;
    let workload =
        flags.queries.workload_of(&stored, file, flags.table.sink.as_deref(), console)?;
    let mut plan = match workload.check(&stored, setting.limits) {
        Ok(plan) if plan.report().is_valid() => plan,
        Ok(plan) => return Err(misfit(plan.report().violations())),
        Err(report) => return Err(misfit(report.violations())),
    };
    let options = options(flags, &plan, (&stored, setting.limits), console);
    drop(stored);

    let (started, mut moved) = (Instant::now(), Vec::new());
    for Batch { place, file } in &batches {
        console.step(&format!("repairing: {place}"));
        match plan.repair(&file.changes, &options) {
            Ok((repaired, moves)) => (plan, _) = (repaired, moved.push(moves)),
            Err(RepairError::Refused(mut refusal)) => {
                if batches.len() > 1 {
                    refusal.reason = format!("after {place}, {}", refusal.reason);
                }
                return crate::summary::refusal(
                    &refusal,
                    "repair",
                    flags.json,
                    &setting.outputs,
                    console,
                );
            }
            Err(RepairError::BadChange { index, problem, .. }) => {
                let line = file.lines.get(index).map(|line| format!(", line {line}"));
                return Err(Failure(format!("{place}{}: {problem}", line.unwrap_or_default())));
            }
            Err(error) => return Err(error.into()),
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    setting.plan_files.stage_queries(&plan, &mut setting.outputs, console)?;
    if let Some(path) = &flags.out_nodes {
        setting.outputs.stage(path, |out| plan.write_nodes(out))?;
    }
    stage_topology(flags, &plan, (&batches, syntax), &mut setting.outputs, console)?;
    setting.outputs.commit()?;

    let mut moves = moves::report(&moved, &plan, (&flags.moves, &options), console);
    let text = if flags.json {
        (moves.json["seconds"], moves.json["warnings"]) = (json!(seconds), json!(plan.warnings()));
        summary::json(plan.report(), Some(&plan), moves.json)
    } else {
        let (verdict, files) =
            (summary::text(plan.report(), Some(&plan)), written(&setting.paths, true));
        format!(
            "Applied {} in {seconds:.3} s. {}\n\n{verdict}\n\n{files}",
            extent(&batches),
            moves.text
        )
    };
    console.result(&text, setting.outputs.take_stdout)?;
    Ok(Verdict::Valid)
}

fn options(
    flags: &Flags,
    plan: &ExecutionPlan,
    (stored, limits): (&PlanFile, Limits),
    console: &Console,
) -> PlaceOptions {
    if let Some(flag) = flags.moves.unused_by_queries() {
        console.say("warning", &format!("{flag} has no effect here"));
    }
    let (options, progress) = (PlaceOptions::new().limits(limits), console.clone());
    let options = set(
        options.seed(internal::view(plan).options.seed),
        stored.tree_strategy(),
        PlaceOptions::strategy,
    );
    flags.moves.over(options).on_progress(move |step| progress.step(step))
}

fn extent(batches: &[Batch]) -> String {
    let changes = counted(batches.iter().map(|it| change_count(&it.file)).sum(), "change");
    match batches.len() {
        0 | 1 => changes,
        several => format!("{changes} in {} batches, each ending in a valid plan,", count(several)),
    }
}

/// One batch of changes, or those of a mobility trace.
fn read_batches(
    path: &Path,
    file: &ScenarioFile,
    console: &Console,
) -> Result<Vec<Batch>, Failure> {
    let (name, bytes) = input::read(path, console)?;
    if !MobilityTrace::is_in(&bytes) {
        let file = input::changes_in(&name, bytes, file.table(), console)?;
        return Ok(vec![Batch { place: name, file }]);
    }
    let trace = MobilityTrace::parse(&name, bytes)?;
    trace.warnings.iter().for_each(|warning| console.say("warning", warning));
    let batch = |when: String, changes| Batch {
        place: format!("{name}, {when}"),
        file: ChangeFile { changes, ..ChangeFile::default() },
    };
    let missing = missing_links(&trace, file.table().topology());
    let start = (!missing.is_empty()).then(|| batch("the initial parents".to_owned(), missing));
    let later = trace.batches.into_iter();
    let later =
        later.map(|it| batch(format!("the batch at {} ms", amount(it.timestamp_ms)), it.changes));
    Ok(start.into_iter().chain(later).collect())
}

/// Adds the links that a trace starts from, where the topology lacks them.
fn missing_links(trace: &MobilityTrace, topology: &Topology) -> Vec<Change> {
    let nodes = Columns::of(topology);
    let lookup = nodes.ids.lookup();
    let number = |id: &str| Some(lookup.find(id)?.index() as u32);
    let link = |(from, to): &(String, String)| {
        nodes.space.graph.as_ref()?.find(number(from)?, number(to)?)
    };
    let missing = trace.initial_links.iter().filter(|ends| link(ends).is_none());
    missing.map(|(child, parent)| Change::add_link(child, parent)).collect()
}

fn stage_topology(
    flags: &Flags,
    plan: &ExecutionPlan,
    (batches, syntax): (&[Batch], Option<Syntax>),
    outputs: &mut Outputs,
    console: &Console,
) -> Result<(), Failure> {
    let (scenario, origin) = (internal::view(plan).scenario, Contents::of(plan.workload().file()));
    if let Some(path) = &flags.out_topology {
        let cells = batches.first().map(|batch| batch.file.cells.clone()).unwrap_or_default();
        outputs.stage(path, |out| match syntax {
            Some(syntax) => ScenarioText::derived(scenario, origin).write(syntax, out),
            None => write_changed_table(&origin.table, &scenario.topology, &cells, out),
        })?;
    }
    match &flags.out_rtt {
        Some(path) => outputs.stage(path, |out| write_measurements(&scenario.topology, out))?,
        None => {
            let is_measured = Columns::of(&scenario.topology).space.measured.is_some();
            let have_changed = is_measured && batches.iter().any(|it| it.file.has_measurements());
            super::warn_of_lost_measurements(&scenario.topology, have_changed, flags, console);
        }
    }
    Ok(())
}
