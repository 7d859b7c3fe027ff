//! `tributary place`.

mod queries;

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{
    Limits, NodeId, PlaceError, PlaceOptions, Placement, Refusal, Repair, RepairError,
    ScenarioFile, Strategy, Topology, place, place_from,
};
use tributary_engine::internal;
use tributary_formats::{AnyPlan, StoredPlan};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::input;
use crate::moves::{MoveFlags, MoveReport};
use crate::output::Outputs;
use crate::plan_files::{PlanFiles, Setting, written};
use crate::queries::choice::{Named, tree_strategies, usual_on};
use crate::queries::flags::{QueryFlags, needs_a_query};
use crate::search_flags::SearchFlags;
use crate::summary;

#[derive(Args)]
pub(crate) struct Flags {
    /// A scenario, a node or link table, a NebulaStream topology, GraphML, Consul's coordinates or a latency matrix, or - for standard input
    topology: PathBuf,

    /// A tree strategy, or for queries a policy [default: wedge, or nemo-sgd with --device gpu; for a query its own policy, or hierarchical]
    #[arg(long, value_parser = Named::parser())]
    strategy: Option<Named>,

    /// Place the queries under the policy in this file; see `tributary policies`
    #[arg(long, value_name = "FILE", conflicts_with = "strategy")]
    policy: Option<PathBuf>,

    /// What places the trees of a policy with the rule aggregation-tree [default: wedge]
    #[arg(long, value_name = "NAME", value_parser = tree_strategies())]
    tree_strategy: Option<Strategy>,

    /// Say which rule put each operator and route where it is, and why other nodes were refused
    #[arg(long)]
    explain: bool,

    /// Improve the strategy's tree by annealing, and make it keep the limits if it does not
    #[arg(long)]
    refine: bool,

    /// Start from this earlier plan, and move only what must move or gains
    #[arg(long, value_name = "OLD_PLAN", conflicts_with = "refine")]
    from: Option<PathBuf>,

    /// Write the plan as .csv, .json, .dot, .svg, .html or NebulaStream's .yaml, or - for CSV on standard output; may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,

    /// Write a CSV row per node: its part in the plan, where it sends, and its load
    #[arg(long, value_name = "FILE")]
    out_nodes: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    search: SearchFlags,

    #[command(flatten)]
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    moves: MoveFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    flags.search.prepare();
    if flags.from.is_none() && flags.moves.are_given() {
        return Err(Failure(
            "--max-moves, --min-gain and --compare-fresh need --from OLD_PLAN".into(),
        ));
    }
    let plan_files = PlanFiles::new(&flags.out)?;
    let paths: Vec<&Path> =
        flags.out.iter().chain(&flags.out_nodes).map(PathBuf::as_path).collect();
    let mut inputs = [flags.table.inputs(&flags.topology), flags.queries.inputs()].concat();
    inputs.extend([&flags.from, &flags.policy].into_iter().flatten().map(PathBuf::as_path));
    input::at_most_one_dash(&inputs)?;
    let outputs = Outputs::check(&paths, &inputs)?;
    let old = flags.from.as_deref().map(|it| flags.queries.read_plan(it, console)).transpose()?;
    let stored = old.as_ref().and_then(AnyPlan::options);
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let file = input::scenario(&flags.topology, &flags.table, stored, console)?;
    let setting = Setting { plan_files, paths, outputs, limits };
    match old {
        Some(AnyPlan::Queries(old)) => {
            queries::run(flags, setting, (file, Some(internal::plan_file(old))), console)
        }
        Some(AnyPlan::Tree(old)) => tree(flags, setting, (file, Some(old)), console),
        None if flags.queries.has_queries(&file) => {
            queries::run(flags, setting, (file, None), console)
        }
        None => tree(flags, setting, (file, None), console),
    }
}

fn tree(
    flags: &Flags,
    Setting { plan_files, paths, mut outputs, limits }: Setting,
    (file, old): (ScenarioFile, Option<StoredPlan>),
    console: &Console,
) -> Result<Verdict, Failure> {
    plan_files.refuse_for_a_tree()?;
    let strategy = choose_strategy(flags, console)?;
    let stored = old.as_ref().and_then(StoredPlan::options);
    let (table, sink) = input::for_a_tree(file, &flags.table, stored)?;
    let (topology, started) = (table.topology(), Instant::now());
    console.step("placing");
    let options = flags.search.options(strategy, console).limits(limits).refine(flags.refine);
    let options = flags.moves.over(options);
    let outcome = match &old {
        Some(old) => carry_over(old, (topology, sink), limits, &options)?,
        None => match place(topology, sink, &options) {
            Err(PlaceError::Refused(refusal)) => Err(refusal),
            placed => Ok((placed?, None)),
        },
    };
    let (placement, repair) = match outcome {
        Ok((placement, repair)) => (placement.read_with(table.options().clone()), repair),
        Err(refusal) => {
            return summary::refusal(&refusal, strategy.name(), flags.json, &outputs, console);
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    placement.warnings().iter().for_each(|warning| console.say("warning", warning));
    plan_files.stage(&placement, &mut outputs, console)?;
    if let Some(path) = &flags.out_nodes {
        console.step(&format!("writing {}", path.display()));
        outputs.stage(path, |out| placement.write_nodes(&table, out))?;
    }
    outputs.commit()?;

    let moves = repair.map(|it| flags.moves.report(&it, (topology, &placement), &options, console));
    let run = Run { strategy, limits, seconds, moves };
    let text = match flags.json {
        true => run.json(flags, topology, &placement),
        false => format!("{}\n\n{}", run.text(flags, topology, &placement), written(&paths, false)),
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::of(placement.report().is_valid()))
}

/// Also warns of the flags that mean nothing to it.
fn choose_strategy(flags: &Flags, console: &Console) -> Result<Strategy, Failure> {
    flags.queries.refuse_for_a_tree()?;
    let for_queries = [
        ("--policy", flags.policy.is_some()),
        ("--tree-strategy", flags.tree_strategy.is_some()),
        ("--explain", flags.explain),
    ];
    if let Some((flag, _)) = for_queries.into_iter().find(|&(_, is_given)| is_given) {
        return Err(needs_a_query(flag));
    }
    let named = flags.strategy.as_ref().map(Named::for_a_tree).transpose()?;
    let strategy = named.unwrap_or(usual_on(flags.search.device));
    for flag in flags.search.unused_by(strategy, flags.refine) {
        console.say("warning", &format!("{flag} has no effect on {strategy}"));
    }
    Ok(strategy)
}

fn carry_over<'a>(
    old: &StoredPlan,
    (topology, sink): (&'a Topology, NodeId),
    limits: Limits,
    options: &PlaceOptions,
) -> Result<Result<(Placement<'a>, Option<Repair>), Refusal>, Failure> {
    let unchanged = old.was_made_for(topology, &limits).then(|| old.resolve(topology, sink).ok());
    let outcome = match unchanged.flatten() {
        Some(tree) => place_from(topology, sink, (topology, &tree), options),
        None => {
            let no_tree = |fault| Failure(format!("the old plan is no tree: {fault}"));
            let (ids, tree) = old.outline(topology.id(sink)).map_err(no_tree)?;
            place_from(topology, sink, (&ids, &tree), options)
        }
    };
    match outcome {
        Ok((placement, repair)) => Ok(Ok((placement, Some(repair)))),
        Err(RepairError::Refused(refusal)) => Ok(Err(refusal)),
        Err(error) => Err(error.into()),
    }
}

/// How the tree came about.
struct Run {
    strategy: Strategy,
    limits: Limits,
    seconds: f64,
    moves: Option<MoveReport>,
}

impl Run {
    fn json(self, flags: &Flags, topology: &Topology, placement: &Placement) -> String {
        let more = json!({
            "strategy": if self.moves.is_some() { "repair" } else { self.strategy.name() },
            "refined": flags.refine, "device": placement.device(), "seed": flags.search.seed,
            "limits": self.limits, "seconds": self.seconds, "warnings": placement.warnings(),
            "proven_optimal": placement.is_proven_optimal(),
        });
        let more = self.moves.map(|moves| moves.json).into_iter().fold(more, summary::merged);
        summary::json(topology, Some(placement.tree()), placement.report(), more)
    }

    fn text(self, flags: &Flags, topology: &Topology, placement: &Placement) -> String {
        let Self { strategy, seconds, .. } = self;
        let verdict = summary::text(topology, Some(placement.tree()), placement.report());
        if let Some(moves) = self.moves {
            return format!(
                "Carried the old plan over in {seconds:.2} s. {}\n\n{verdict}",
                moves.text
            );
        }
        let (device, seed) = (placement.device(), flags.search.seed);
        let refined = if flags.refine { ", and refined," } else { "" };
        let proof = match placement.is_proven_optimal() {
            true => " No tree of whole streams has a lower mean latency.",
            false => "",
        };
        format!(
            "Placed by {strategy} on {device}{refined} in {seconds:.2} s (seed {seed}).{proof}\n{verdict}"
        )
    }
}
