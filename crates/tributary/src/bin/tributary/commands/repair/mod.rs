//! `tributary repair`.

mod changed_topology;
mod node_rows;
mod queries;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{
    Limits, LiveTree, Matrix, NodeTable, PlaceOptions, Placement, Repair, RepairError,
    ScenarioFile, Topology, Tree, Violation, place_from,
};
use tributary_engine::{internal, read_topology};
use tributary_formats::{
    AnyPlan, ChangeFile, StoredPlan, Syntax, write_changed_table, write_measurements,
};
use tributary_model::Columns;
use tributary_model::text::counted;

use self::changed_topology::{syntax_of, write_scenario};
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::moves::MoveFlags;
use crate::output::{Outputs, refuse_other_than_csv};
use crate::plan_files::{PlanFiles, Setting, written};
use crate::queries::flags::QueryFlags;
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

impl Flags {
    /// The language of `--out-topology`, if that is a scenario.
    fn syntax_of_topology(
        &self,
        file: &ScenarioFile,
        has_queries: bool,
    ) -> Result<Option<Syntax>, Failure> {
        self.out_topology.as_ref().map_or(Ok(None), |path| syntax_of(path, file, has_queries))
    }
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let plan_files = PlanFiles::new(&flags.out)?;
    let tables = [&flags.out_nodes, &flags.out_topology, &flags.out_rtt];
    flags.out_rtt.as_deref().map_or(Ok(()), refuse_other_than_csv)?;
    let paths: Vec<&Path> =
        flags.out.iter().chain(tables.into_iter().flatten()).map(PathBuf::as_path).collect();
    let mut inputs = [flags.table.inputs(&flags.topology), flags.queries.inputs()].concat();
    inputs.extend([&*flags.plan, &flags.changes]);
    input::at_most_one_dash(&inputs)?;
    let outputs = Outputs::check(&paths, &inputs)?;
    let plan = flags.queries.read_plan(&flags.plan, console)?;
    let stored = plan.options();
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let file = input::scenario(&flags.topology, &flags.table, stored, console)?;
    if flags.out_rtt.is_some() && Columns::of(file.table().topology()).space.measured.is_none() {
        return Err(Failure("--out-rtt needs a topology of measured latencies".to_owned()));
    }
    let setting = Setting { plan_files, paths, outputs, limits };
    match plan {
        AnyPlan::Queries(plan) => {
            queries::run(flags, setting, (file, internal::plan_file(plan)), console)
        }
        AnyPlan::Tree(plan) => mend_tree(flags, setting, (file, plan), console),
    }
}

fn mend_tree(
    flags: &Flags,
    Setting { plan_files, paths, mut outputs, limits }: Setting,
    (file, plan): (ScenarioFile, StoredPlan),
    console: &Console,
) -> Result<Verdict, Failure> {
    plan_files.refuse_for_a_tree()?;
    flags.queries.refuse_for_a_tree()?;
    let (table, syntax) = (file.table(), flags.syntax_of_topology(&file, false)?);
    let (old, options) = load(flags, (&file, plan), limits, console)?;
    let batch = input::changes(&flags.changes, table, console)?;
    console.step("repairing");
    let started = Instant::now();
    let Repaired { topology, tree, repair, tables } =
        match apply(table, &old, &batch, &options, console)? {
            Ok(repaired) => repaired,
            Err(RepairError::Refused(refusal)) => {
                return summary::refusal(&refusal, "repair", flags.json, &outputs, console);
            }
            Err(RepairError::BadChange { index, problem, .. }) => {
                let (file, line) = (flags.changes.display(), batch.lines[index]);
                return Err(Failure(format!("{file}, line {line}: {problem}")));
            }
            Err(error) => return Err(error.into()),
        };
    let seconds = started.elapsed().as_secs_f64();
    let placement = Placement::new(&topology, tree, &options)?.read_with(table.options().clone());
    plan_files.stage(&placement, &mut outputs, console)?;
    if let Some(path) = &flags.out_nodes {
        let repaired = (&topology, placement.tree());
        outputs.stage(path, |out| node_rows::write((table, &batch), repaired, &options, out))?;
    }
    if let Some(path) = &flags.out_topology {
        outputs.stage(path, |out| match (syntax, &tables) {
            (Some(syntax), _) => write_scenario((&file, old.sink()), &batch.changes, syntax, out),
            (None, Some([nodes, _])) => out.write_all(nodes),
            (None, None) => write_changed_table(table, &topology, &batch.cells, out),
        })?;
    }
    match (&flags.out_rtt, &tables) {
        (Some(path), Some([_, pairs])) => outputs.stage(path, |out| out.write_all(pairs))?,
        (Some(path), None) => outputs.stage(path, |out| write_measurements(&topology, out))?,
        (None, _) => warn_of_lost_measurements(&topology, tables.is_some(), flags, console),
    }
    outputs.commit()?;

    let moves = flags.moves.report(&repair, (&topology, &placement), &options, console);
    let (tree, report) = (Some(placement.tree()), placement.report());
    let text = if flags.json {
        let more = json!({"strategy": "repair", "limits": limits, "seconds": seconds});
        summary::json(&topology, tree, report, summary::merged(moves.json, more))
    } else {
        let (changes, verdict) =
            (counted(change_count(&batch), "change"), summary::text(&topology, tree, report));
        format!(
            "Applied {changes} in {seconds:.3} s. {}\n\n{verdict}\n\n{}",
            moves.text,
            written(&paths, false)
        )
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::Valid)
}

/// As they were written: a line that says `both_ways` is one.
fn change_count(batch: &ChangeFile) -> usize {
    match batch.lines.is_empty() {
        true => batch.changes.len(),
        false => batch.lines.chunk_by(|a, b| a == b).count(),
    }
}

fn misfit(violations: &[Violation]) -> Failure {
    let faults: Vec<String> = violations.iter().map(ToString::to_string).collect();
    Failure(format!(
        "the plan is not valid for the topology before the changes: {}. To carry it over to other nodes or limits, use place --from",
        faults.join("; ")
    ))
}

fn load(
    flags: &Flags,
    (file, plan): (&ScenarioFile, StoredPlan),
    limits: Limits,
    console: &Console,
) -> Result<(Tree, PlaceOptions), Failure> {
    let stored = plan.options();
    let (table, sink) = (file.table(), input::sink(file, &flags.table, stored)?);
    let progress = console.clone();
    let options = PlaceOptions::new().limits(limits).seed(stored.map_or(0, |stored| stored.seed));
    let options = flags.moves.over(options).on_progress(move |step| progress.step(step));
    let tree = plan.resolve(table.topology(), sink).map_err(|it| misfit(it.violations()))?;
    match tributary::check(table.topology(), &tree, &limits) {
        report if report.is_valid() => Ok((tree, options)),
        report => Err(misfit(report.violations())),
    }
}

struct Repaired {
    topology: Topology,
    tree: Tree,
    repair: Repair,
    /// If measurements changed: the node table and the pairs that the topology was read from.
    tables: Option<[Vec<u8>; 2]>,
}

/// New measurements are screened, and change the estimates, as they will whenever the written
/// files are read. So the old tree is then carried over to just what those files say.
fn apply(
    table: &NodeTable,
    old: &Tree,
    batch: &ChangeFile,
    options: &PlaceOptions,
    console: &Console,
) -> Result<Result<Repaired, RepairError>, Failure> {
    let run = |options: &PlaceOptions| {
        let mut live = LiveTree::new(table.topology().clone(), old, options)?;
        let repair = live.apply(&batch.changes)?;
        let (topology, tree) = live.export();
        Ok(Repaired { topology, tree, repair, tables: None })
    };
    if Columns::of(table.topology()).space.measured.is_none() || !batch.has_measurements() {
        return Ok(run(options));
    }
    let Repaired { topology, tree, .. } = match run(&options.clone().max_moves(usize::MAX)) {
        Ok(draft) => draft,
        failed => return Ok(failed),
    };
    let (mut nodes, mut pairs) = (Vec::new(), Vec::new());
    write_changed_table(table, &topology, &batch.cells, &mut nodes)?;
    write_measurements(&topology, &mut pairs)?;
    let rtt = Matrix::parse("the changed measurements", pairs.clone(), table.options())?;
    let changed = read_topology("the changed nodes", nodes.clone(), Some(rtt), table.options())?;
    for warning in changed.warnings().iter().filter(|it| !table.warnings().contains(it)) {
        console.say("warning", &format!("after the changes: {warning}"));
    }
    let sink = changed.find(topology.id(tree.sink()))?;
    let carried = place_from(changed.topology(), sink, (table.topology(), old), options);
    let carried = carried.map(|(placement, repair)| (placement.tree().clone(), repair));
    let (topology, tables) = (changed.into_topology(), Some([nodes, pairs]));
    Ok(carried.map(|(tree, repair)| Repaired { topology, tree, repair, tables }))
}

fn warn_of_lost_measurements(
    topology: &Topology,
    have_changed: bool,
    flags: &Flags,
    console: &Console,
) {
    let measured = Columns::of(topology).space.measured.as_deref();
    let is_renumbered =
        measured.is_some_and(|it| it.place.iter().copied().ne(0..it.island.len() as u32));
    if have_changed {
        console.say("warning", "the changes include measurements, which only --out-rtt FILE keeps");
    } else if is_renumbered && flags.out_topology.is_some() {
        console.say("note", "a matrix without labels no longer fits the nodes; --out-rtt FILE writes one with labels");
    }
}
