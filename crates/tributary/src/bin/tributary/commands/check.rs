//! `tributary check`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use tributary::Limits;
use tributary_engine::{Problem, Stored};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::queries::flags::QueryFlags;
use crate::{input, summary};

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

/// A stored plan, with the problem and the limits that it is judged on.
pub(super) fn read(
    topology: &Path,
    plan: &Path,
    (queries, limits, table): (&QueryFlags, &LimitFlags, &TableFlags),
    console: &Console,
) -> Result<(Stored, Problem, Limits), Failure> {
    let plan = queries.read_plan(plan, console)?;
    let stored = plan.options();
    let limits = limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let file = input::scenario(topology, table, stored, console)?;
    let problem = queries.problem_of(&plan, file, table.sink.as_deref(), console)?;
    problem.misfit(limits).map_or(Ok(()), |it| Err(Failure(it.to_string())))?;
    Ok((plan, problem, limits))
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let inputs = [flags.table.inputs(&flags.topology), flags.queries.inputs(), vec![&flags.plan]];
    input::at_most_one_dash(&inputs.concat())?;
    let (plan, problem, limits) =
        read(&flags.topology, &flags.plan, (&flags.queries, &flags.limits, &flags.table), console)?;
    console.step("judging");
    let judged = problem.check(&plan, limits);
    let mut more = json!({"strategy": plan.strategy(), "limits": limits});
    let text = match (&judged, flags.json) {
        (Ok(solution), true) => summary::json(solution, json!({"strategy": plan.strategy()})),
        (Ok(solution), false) => summary::text(solution),
        (Err(violations), true) => {
            problem
                .sink
                .inspect(|&sink| more["sink"] = problem.workload.topology().id(sink).into());
            summary::merged(
                json!({"valid": false, "metrics": null, "violations": violations}),
                more,
            )
            .to_string()
        }
        (Err(violations), false) => summary::verdict(problem.sink.is_none(), violations),
    };
    console.result(&text, false)?;
    Ok(Verdict::of(judged.is_ok_and(|solution| solution.violations().is_empty())))
}
