//! `tributary compare`.

pub(crate) mod lineup;
mod own_plan;
mod policies;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use tributary::{
    Limits, NodeId, PlanFormat, Report, ScenarioFile, Strategy, Topology, Tree, check,
};
use tributary_formats::comparison::{Comparison, Entry, Portrait, Status};
use tributary_formats::{Plan, PlanOptions, StoredPlan};

use self::lineup::Lineup;
use self::own_plan::OwnPlan;
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::input::{self, is_dash, name_of};
use crate::output::Outputs;
use crate::queries::choice::tree_strategies;
use crate::queries::flags::{QueryFlags, needs_a_query};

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

    /// Print the comparison as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    lineup: Lineup,

    #[command(flatten)]
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    flags.lineup.search.prepare();
    let outputs = check_files(flags)?;
    let limits = flags.limits.over(Limits::new())?;
    let file = input::scenario(&flags.topology, &flags.table, None, console)?;
    let run = if flags.queries.has_queries(&file) { policies::run } else { trees };
    run(flags, file, (limits, outputs), console)
}

fn trees(
    flags: &Flags,
    file: ScenarioFile,
    (limits, outputs): (Limits, Outputs),
    console: &Console,
) -> Result<Verdict, Failure> {
    flags.queries.refuse_for_a_tree()?;
    if !flags.policy.is_empty() || flags.tree_strategy.is_some() {
        return Err(needs_a_query(if flags.policy.is_empty() {
            "--tree-strategy"
        } else {
            "--policy"
        }));
    }
    let strategies = flags.lineup.prepare(&[], console)?;
    own_plan::check_names(&flags.plan, strategies.iter().map(|strategy| strategy.name()))?;
    let (table, sink) = input::for_a_tree(file, &flags.table, None)?;
    let contest = Contest { topology: table.topology(), sink, limits, flags, console };

    // The files come first, so that one that cannot be read stops the command before any long work.
    let mut own = Vec::new();
    for (plan, colour) in flags.plan.iter().zip(Strategy::ALL.len()..) {
        own.push(contest.judge(plan, &input::plan(&plan.file, console)?, colour));
    }
    let comparison = Comparison {
        topology: name_of(&flags.topology),
        node_count: contest.topology.node_count(),
        sink: contest.topology.id(sink).to_owned(),
        seed: flags.lineup.search.seed,
        refined: flags.lineup.refine,
        limits,
        entries: strategies.into_iter().map(|strategy| contest.run(strategy)).chain(own).collect(),
    }
    .ranked();

    let summary = || text::summary(&comparison, flags.report.as_deref());
    present(&comparison, Comparison::write_report, summary, (flags, outputs), console)?;
    Ok(Verdict::of(comparison.entries.iter().any(|entry| entry.status == Status::Valid)))
}

/// Writes the report, if one is wanted, and prints the comparison.
fn present<C: Serialize>(
    comparison: &C,
    write_report: impl FnOnce(&C, &mut dyn Write) -> io::Result<()>,
    summary: impl FnOnce() -> String,
    (flags, mut outputs): (&Flags, Outputs),
    console: &Console,
) -> Result<(), Failure> {
    if let Some(path) = &flags.report {
        outputs.stage(path, |out| write_report(comparison, out))?;
        outputs.commit()?;
    }
    let text = if flags.json { serde_json::to_string(comparison)? } else { summary() };
    console.result(&text, outputs.take_stdout)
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

/// What all entries share. Each tree is dropped once it has its entry, so one is in memory at a time.
struct Contest<'a> {
    topology: &'a Topology,
    sink: NodeId,
    limits: Limits,
    flags: &'a Flags,
    console: &'a Console,
}

impl Contest<'_> {
    fn run(&self, strategy: Strategy) -> Entry {
        let (lineup, console) = (&self.flags.lineup, self.console.clone());
        console.step(&format!("running {strategy}"));
        let options = lineup
            .options(strategy, &console)
            .limits(self.limits)
            .on_progress(move |step| console.step(&format!("{strategy}: {step}")));
        let (entry, placement) = lineup.attempt(strategy, self.topology, self.sink, &options);
        let portrait = placement.and_then(|it| self.portray(&entry.name, it.tree(), it.report()));
        Entry { portrait, ..entry }
    }

    fn judge(&self, plan: &OwnPlan, stored: &StoredPlan, colour: usize) -> Entry {
        self.console.step(&format!("judging {}", plan.name));
        let mut entry = match stored.resolve(self.topology, self.sink) {
            Ok(tree) => {
                let report = check(self.topology, &tree, &self.limits);
                let portrait = self.portray(&plan.name, &tree, &report);
                Entry { portrait, ..Entry::judged(&plan.name, colour, &report) }
            }
            Err(report) => Entry::judged(&plan.name, colour, &report),
        };
        if stored.options().is_some_and(|options| options.limits != self.limits) {
            entry.notes.push("it was made under other limits, and is judged by these".to_owned());
        }
        Entry { file: Some(name_of(&plan.file)), ..entry }
    }

    fn portray(&self, strategy: &str, tree: &Tree, report: &Report) -> Option<Portrait> {
        self.flags.report.as_ref()?;
        let options = &PlanOptions::default();
        Portrait::of(&Plan { topology: self.topology, tree, report, strategy, options })
    }
}
