//! `tributary place`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;
use tributary::{Catalog, Limits, PlanFile, RepairError, ScenarioFile, Strategy};
use tributary_engine::{Backtest, Choice, EarlyOpening, Problem, Solution, Stored, usual_on};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::input;
use crate::output::Outputs;
use crate::plan_files::{PlanFiles, written};
use crate::queries::choice::{choices, for_a_tree, policy_file, tree_strategies};
use crate::queries::flags::{Overrides, QueryFlags, refuse_for_a_tree};
use crate::search_flags::SearchFlags;
use crate::summary::moves::{MoveFlags, MoveReport};
use crate::summary::{self, explanation};

#[derive(Args)]
pub(crate) struct Flags {
    /// A scenario, a node or link table, a NebulaStream topology, a graph, Consul's coordinates or measured latencies, or - for standard input
    topology: PathBuf,

    /// A tree strategy, or for queries a policy [default: wedge, or nemo-sgd with --device gpu; for a query its own policy, or hierarchical]
    #[arg(long, value_parser = choices(Strategy::ALL))]
    strategy: Option<Choice>,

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

    /// Write the plan as .csv, .parquet, .json, .graphml, .dot, .svg, .html or NebulaStream's .yaml, or - for CSV on standard output; may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,

    /// Write a row per node, as CSV or .parquet: its part in the plan, where it sends, and its load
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
    let mut outputs = Outputs::check(&paths, &inputs)?;
    let old = flags.from.as_deref().map(|it| flags.queries.read_plan(it, console)).transpose()?;
    let stored = old.as_ref().and_then(Stored::options);
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    if old.is_some()
        && limits.requirements.objective != stored.and_then(|it| it.limits.requirements.objective)
    {
        console.say("warning", "under --from, a new objective guides only the moves that are needed; place afresh to follow it");
    }
    let _opening = flags.open_gpu_early();
    let file = input::scenario(&flags.topology, &flags.table, stored, console)?;
    let (problem, strategy) =
        match old.as_ref().map_or(flags.queries.has_queries(&file), |it| it.plan().is_some()) {
            true => flags.for_queries(file, old.as_ref().and_then(Stored::plan), console)?,
            false => {
                plan_files.refuse_for_a_tree()?;
                flags.for_a_tree(file, old.as_ref(), console)?
            }
        };
    let options = flags
        .moves
        .over(flags.search.options(strategy, console).limits(limits).refine(flags.refine));

    console.step("placing");
    let started = Instant::now();
    let outcome = match &old {
        Some(old) => {
            problem.place_from(old, &options).map(|(solution, moved)| (solution, Some(moved)))
        }
        None => problem.place(&options).map(|solution| (solution, None)).map_err(RepairError::from),
    };
    let seconds = started.elapsed().as_secs_f64();
    let (solution, moved) = match outcome {
        Err(RepairError::Refused(refusal)) => {
            let is_by_policy = problem.sink.is_none() && strategy != Strategy::Optimal;
            let name = if is_by_policy { problem.policy_name() } else { strategy.name() };
            return summary::refusal(&refusal, name, flags.json, &outputs, console);
        }
        placed => placed?,
    };
    plan_files.stage(&solution, flags.out_nodes.as_deref(), &mut outputs, console)?;
    outputs.commit()?;

    let moved =
        moved.map(|moved| flags.moves.report(&[moved], &solution, (&options, true), console));
    let backtest = old.is_none().then(|| problem.backtest(&options)).flatten();
    let text = match flags.json {
        true => flags.json(&solution, seconds, moved, backtest),
        false => format!(
            "{}\n\n{}{}",
            flags.text(&solution, seconds, moved),
            backtest.map(|it| summary::backtest(&it) + "\n\n").unwrap_or_default(),
            written(&paths, problem.sink.is_none())
        ),
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::of(solution.violations().is_empty()))
}

impl Flags {
    fn open_gpu_early(&self) -> Option<EarlyOpening> {
        /// About the length of a node table's row.
        const NODE_BYTES: usize = 30;
        let named = self.strategy.as_ref().and_then(|it| for_a_tree(it).ok());
        let strategy = named.or(self.tree_strategy).unwrap_or(usual_on(self.search.device));
        let nodes = || self.topology.metadata().map_or(0, |it| it.len() as usize / NODE_BYTES);
        (strategy == Strategy::NemoSgd).then(|| EarlyOpening::start(self.search.device, nodes()))
    }

    /// The tree and its strategy. It warns of the flags that mean nothing to that strategy.
    fn for_a_tree(
        &self,
        file: ScenarioFile,
        old: Option<&Stored>,
        console: &Console,
    ) -> Result<(Problem, Strategy), Failure> {
        refuse_for_a_tree([
            ("--policy", self.policy.is_some()),
            ("--tree-strategy", self.tree_strategy.is_some()),
            ("--explain", self.explain),
        ])?;
        let named = self.strategy.as_ref().map(for_a_tree).transpose()?;
        let strategy = named.unwrap_or(usual_on(self.search.device));
        for flag in self.search.unused_by(strategy, self.refine) {
            console.say("warning", &format!("{flag} has no effect on {strategy}"));
        }
        Ok((self.queries.tree(file, self.table.sink.as_deref(), old)?, strategy))
    }

    /// The queries under their policies, and the strategy beside them.
    fn for_queries(
        &self,
        file: ScenarioFile,
        old: Option<&PlanFile>,
        console: &Console,
    ) -> Result<(Problem, Strategy), Failure> {
        let trees = self.tree_strategy.or(old.and_then(PlanFile::tree_strategy));
        let trees = trees.unwrap_or(usual_on(self.search.device));
        let (policy, strategy) =
            match (self.strategy.as_ref().map(|it| it.for_queries(trees)), &self.policy) {
                (Some((policy, strategy)), _) => (Some(policy), strategy),
                (None, Some(path)) => {
                    (Some(policy_file(path, &mut Catalog::new(), console)?), trees)
                }
                (None, None) => (None, trees),
            };
        let mut unused = self.search.unused_by(strategy, self.refine);
        // Every policy's last resort is the exact solver.
        unused.retain(|flag| *flag != "--time-limit");
        unused.extend(
            (self.tree_strategy.is_some() && strategy != trees).then_some("--tree-strategy"),
        );
        unused
            .iter()
            .for_each(|flag| console.say("warning", &format!("{flag} has no effect here")));

        let queries = match old {
            Some(old) => self.queries.queries_since(old, &file, console)?,
            None => self.queries.queries(&file, console)?,
        };
        let overrides =
            Overrides { sink: self.table.sink.as_deref(), policy: policy.as_ref(), catalog: None };
        Ok((self.queries.problem(queries, file, overrides, console)?, strategy))
    }

    fn json(
        &self,
        solution: &Solution,
        seconds: f64,
        moved: Option<MoveReport>,
        backtest: Option<Backtest>,
    ) -> String {
        let mut more = json!({
            "refined": self.refine, "device": solution.options().device, "seed": self.search.seed,
            "seconds": seconds, "warnings": solution.warnings(),
            "proven_optimal": solution.is_proven_optimal(),
        });
        backtest.iter().for_each(|it| more["backtest"] = json!(it));
        if let (true, Solution::Plan(plan)) = (self.explain, solution) {
            more["explanation"] = json!(plan.explain(explanation::MOST_IN_JSON));
        }
        summary::json(solution, moved.map(|it| it.json).into_iter().fold(more, summary::merged))
    }

    fn text(&self, solution: &Solution, seconds: f64, moved: Option<MoveReport>) -> String {
        let (by, seed) = (solution.strategy(), self.search.seed);
        let (by, time, rivals) = match solution {
            Solution::Tree(_) => {
                let refined = if self.refine { ", and refined," } else { "" };
                (
                    format!("{by} on {}{refined}", solution.options().device),
                    format!("{seconds:.2}"),
                    "tree of whole streams",
                )
            }
            Solution::Plan(_) => (
                if by == "mixed" { "each query's own policy" } else { by }.to_owned(),
                format!("{seconds:.3}"),
                "plan",
            ),
        };
        let mut lines = vec![match moved {
            Some(moved) => format!("Carried the old plan over in {time} s. {}\n", moved.text),
            None => format!("Placed by {by} in {time} s (seed {seed})."),
        }];
        if solution.is_proven_optimal() {
            lines[0] += &format!(" No {rivals} has a lower mean latency.");
        }
        lines.push(summary::text(solution));
        if let (true, Solution::Plan(plan)) = (self.explain, solution) {
            lines.push(format!("\n{}", explanation::text(plan)));
        }
        lines.join("\n")
    }
}
