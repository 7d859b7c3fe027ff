//! `tributary check`.

use std::path::PathBuf;

use clap::Args;
use tributary::{Limits, PlanFile, ScenarioFile, check};
use tributary_engine::internal;
use tributary_formats::{AnyPlan, StoredPlan};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::queries::flags::QueryFlags;
use crate::{input, queries, summary};

#[derive(Args)]
pub(crate) struct Flags {
    /// Any topology that place reads, or - for standard input
    topology: PathBuf,

    /// A JSON plan, which brings its queries and flags along, or a tree as CSV (node,parent,load)
    plan: PathBuf,

    /// Print the verdict as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let inputs = [flags.table.inputs(&flags.topology), flags.queries.inputs(), vec![&flags.plan]];
    input::at_most_one_dash(&inputs.concat())?;
    let plan = flags.queries.read_plan(&flags.plan, console)?;
    let stored = plan.options();
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let file = input::scenario(&flags.topology, &flags.table, stored, console)?;
    match plan {
        AnyPlan::Queries(plan) => {
            judge_queries(flags, (file, &internal::plan_file(plan)), limits, console)
        }
        AnyPlan::Tree(plan) => judge_tree(flags, (file, &plan), limits, console),
    }
}

fn judge_queries(
    flags: &Flags,
    (file, stored): (ScenarioFile, &PlanFile),
    limits: Limits,
    console: &Console,
) -> Result<Verdict, Failure> {
    let workload = flags.queries.workload_of(stored, file, flags.table.sink.as_deref(), console)?;
    console.step("judging the plan");
    let judged = workload.check(stored, limits);
    let (plan, report) =
        (judged.as_ref().ok(), judged.as_ref().map_or_else(|it| it, |it| it.report()));
    let text = match flags.json {
        true => {
            let more = serde_json::json!({"strategy": stored.strategy(), "limits": limits});
            queries::summary::json(report, plan, more)
        }
        false => queries::summary::text(report, plan),
    };
    console.result(&text, false)?;
    Ok(Verdict::of(report.is_valid()))
}

fn judge_tree(
    flags: &Flags,
    (file, plan): (ScenarioFile, &StoredPlan),
    limits: Limits,
    console: &Console,
) -> Result<Verdict, Failure> {
    flags.queries.refuse_for_a_tree()?;
    let (table, sink) = input::for_a_tree(file, &flags.table, plan.options())?;
    let topology = table.topology();
    console.step("judging the tree");
    let (tree, report) = match plan.resolve(topology, sink) {
        Ok(tree) => {
            let report = check(topology, &tree, &limits);
            (Some(tree), report)
        }
        Err(report) => (None, report),
    };
    let text = match flags.json {
        true => {
            let more = serde_json::json!({"sink": topology.id(sink), "strategy": plan.strategy(), "limits": limits});
            summary::json(topology, tree.as_ref(), &report, more)
        }
        false => summary::text(topology, tree.as_ref(), &report),
    };
    console.result(&text, false)?;
    Ok(Verdict::of(report.is_valid()))
}
