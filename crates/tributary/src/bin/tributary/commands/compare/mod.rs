//! `tributary compare`.

pub(crate) mod lineup;
mod own_plan;
mod text;

use std::path::PathBuf;

use clap::Args;
use tributary::{Catalog, Limits, PlanFile, PlanFormat, Policy, ScenarioFile, Strategy, Workload};
use tributary_engine::{Choice, Lineup, Problem, Stored, usual_on};
use tributary_formats::StoredTree;
use tributary_render::comparison::{Entry, Status};

use self::lineup::LineupFlags;
use self::own_plan::OwnPlan;
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::input::{self, is_dash, name_of};
use crate::output::Outputs;
use crate::queries::choice::{policy_file, tree_strategies};
use crate::queries::flags::{Overrides, QueryFlags, refuse_for_a_tree};

#[derive(Args)]
pub(crate) struct Flags {
    /// Any topology that place reads, or - for standard input
    topology: PathBuf,

    /// Add a JSON plan of your own, or a tree as CSV (node,parent,load); may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = OwnPlan::parse)]
    plan: Vec<OwnPlan>,

    /// Add the policy in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    policy: Vec<PathBuf>,

    /// What places the trees of a policy with the rule aggregation-tree [default: wedge]
    #[arg(long, value_name = "NAME", value_parser = tree_strategies())]
    tree_strategy: Option<Strategy>,

    /// Write one self-contained page with the table and the pictures, or - for standard output
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Also show what added latency buys in network use and in aggregators; --report draws it
    #[arg(long)]
    frontier: bool,

    /// Print the comparison as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    lineup: LineupFlags,

    #[command(flatten)]
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    flags.lineup.search.prepare();
    let mut outputs = check_files(flags)?;
    let limits = flags.limits.over(Limits::new())?;
    let file = input::scenario(&flags.topology, &flags.table, None, console)?;
    let (problem, candidates) = match flags.queries.has_queries(&file) {
        true => policies(flags, file, console)?,
        false => strategies(flags, file, console)?,
    };
    problem.misfit(limits).map_or(Ok(()), |it| Err(Failure(it.to_string())))?;
    own_plan::check_names(&flags.plan, candidates.iter().map(|it| &*it.name))?;
    let is_drawn = flags.report.is_some();

    // The files come first, so that one that cannot be read stops the command before any long work.
    let mut own = Vec::new();
    for (plan, colour) in flags.plan.iter().zip(Strategy::ALL.len()..) {
        let (file, bytes) = input::read(&plan.file, console)?;
        let stored = match problem.sink {
            Some(_) => Stored::Tree(StoredTree::parse(&file, bytes)?),
            None => Stored::Plan(PlanFile::parse(&file, bytes)?),
        };
        own.push(Entry {
            file: Some(file),
            colour,
            ..problem.judge(&plan.name, &stored, limits, is_drawn)
        });
    }
    let options = |strategy| flags.lineup.options(strategy, console).limits(limits);
    let attempt = |Candidate { name, file, policy, strategy }| {
        console.step(&format!("running {name}"));
        let (console, label) = (console.clone(), name.clone());
        let options =
            options(strategy).on_progress(move |step| console.step(&format!("{label}: {step}")));
        let workload = policy.iter().fold(problem.workload.clone(), Workload::under);
        let skipped = flags.lineup.too_slow(strategy, workload.topology());
        Entry {
            file,
            ..skipped.unwrap_or_else(|| {
                Problem { workload, ..problem }.attempt(&name, &options, is_drawn)
            })
        }
    };
    let entries = candidates.into_iter().map(attempt).chain(own).collect();
    let mut comparison =
        problem.comparison(name_of(&flags.topology), &options(Strategy::Wedge), entries);
    if flags.frontier {
        match problem.frontier(&options(Strategy::Wedge)) {
            Ok(points) => comparison.frontier = points,
            Err(error) => console.say("warning", &format!("there is no frontier: {error}")),
        }
    }

    if let Some(path) = &flags.report {
        outputs.stage(path, |out| comparison.write_report(out))?;
        outputs.commit()?;
    }
    let text = if flags.json {
        serde_json::to_string(&comparison)?
    } else {
        text::summary(&comparison, flags.report.as_deref())
    };
    console.result(&text, outputs.take_stdout)?;
    Ok(Verdict::of(comparison.entries.iter().any(|entry| entry.status == Status::Valid)))
}

/// One way to place the problem.
struct Candidate {
    name: String,
    /// The file that its policy was read from.
    file: Option<String>,
    /// None leaves each query its own.
    policy: Option<Policy>,
    strategy: Strategy,
}

impl Candidate {
    fn new(name: &str, strategy: Strategy) -> Self {
        Self { name: name.to_owned(), file: None, policy: None, strategy }
    }
}

fn strategies(
    flags: &Flags,
    file: ScenarioFile,
    console: &Console,
) -> Result<(Problem, Vec<Candidate>), Failure> {
    refuse_for_a_tree([
        ("--policy", !flags.policy.is_empty()),
        ("--tree-strategy", flags.tree_strategy.is_some()),
    ])?;
    let strategies =
        flags.lineup.prepare(&[], console)?.into_iter().map(|it| Candidate::new(it.name(), it));
    Ok((flags.queries.tree(file, flags.table.sink.as_deref(), None)?, strategies.collect()))
}

/// Those that were named, or else the full line-up; and then the policies from files.
fn policies(
    flags: &Flags,
    file: ScenarioFile,
    console: &Console,
) -> Result<(Problem, Vec<Candidate>), Failure> {
    let (mut catalog, mut own) = (Catalog::new(), Vec::new());
    for path in &flags.policy {
        own.push((Choice::Policy(policy_file(path, &mut catalog, console)?), Some(name_of(path))));
    }
    let overrides =
        Overrides { sink: flags.table.sink.as_deref(), policy: None, catalog: Some(&catalog) };
    let problem =
        flags.queries.problem(flags.queries.queries(&file, console)?, file, overrides, console)?;
    let named = &flags.lineup.strategies;
    let choices = if named.is_empty() {
        problem.lineup(Lineup::Full, &Catalog::new())
    } else {
        named.clone()
    };
    let trees = flags.tree_strategy.unwrap_or(usual_on(flags.lineup.search.device));
    let mut candidates: Vec<Candidate> = Vec::new();
    for (choice, file) in choices.into_iter().map(|it| (it, None)).chain(own) {
        let (policy, strategy) = choice.for_queries(trees);
        candidates.retain(|earlier| earlier.name != choice.name());
        candidates.push(Candidate {
            file,
            policy: Some(policy),
            ..Candidate::new(choice.name(), strategy)
        });
    }
    // In this entry, each query has the policy that its scenario gives it.
    candidates.extend(
        (problem.policy_name() == "mixed" && named.is_empty())
            .then(|| Candidate::new("as-given", trees)),
    );
    Ok((problem, candidates))
}

fn check_files(flags: &Flags) -> Result<Outputs, Failure> {
    let own = flags.plan.iter().map(|plan| &plan.file).chain(&flags.policy).map(PathBuf::as_path);
    let inputs =
        [own.collect(), flags.table.inputs(&flags.topology), flags.queries.inputs()].concat();
    input::at_most_one_dash(&inputs)?;
    if let Some(path) = flags.report.as_deref().filter(|path| !is_dash(path)) {
        let format = path.extension().and_then(|it| PlanFormat::from_extension(it.to_str()?));
        if format != Some(PlanFormat::Html) {
            let name = path.display();
            return Err(Failure(format!("cannot write {name}: a report's name ends in .html")));
        }
    }
    Outputs::check(flags.report.as_deref().as_slice(), &inputs)
}
