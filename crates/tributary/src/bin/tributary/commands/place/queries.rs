//! `tributary place`, where there are queries.

use std::time::Instant;

use serde_json::json;
use tributary::{
    Catalog, ExecutionPlan, Moves, PlaceError, PlaceOptions, PlanFile, Policy, Refusal,
    RepairError, ScenarioFile, Strategy, Workload,
};
use tributary_engine::internal;

use super::Flags;
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::moves::MoveReport;
use crate::plan_files::{Setting, written};
use crate::queries::choice::{policy_file, usual_on};
use crate::queries::flags::Wishes;
use crate::queries::{explanation, moves, summary};

pub(super) fn run(
    flags: &Flags,
    mut setting: Setting,
    (file, old): (ScenarioFile, Option<PlanFile>),
    console: &Console,
) -> Result<Verdict, Failure> {
    let (policy, strategy) = choose(flags, old.as_ref(), console)?;
    let queries = match &old {
        Some(old) => flags.queries.queries_since(old, &file, console)?,
        None => flags.queries.queries(&file, console)?,
    };
    let wishes =
        Wishes { sink: flags.table.sink.as_deref(), policy: policy.as_ref(), catalog: None };
    let workload = flags.queries.workload(queries, file, wishes, console)?;
    let options = flags
        .moves
        .over(flags.search.options(strategy, console).limits(setting.limits).refine(flags.refine));

    console.step("placing");
    let started = Instant::now();
    let (plan, moved) = match attempt(&workload, old.as_ref(), &options)? {
        Ok(placed) => placed,
        Err(refusal) => {
            let name = if strategy == Strategy::Optimal {
                strategy.name()
            } else {
                internal::policy_name(&workload)
            };
            return crate::summary::refusal(&refusal, name, flags.json, &setting.outputs, console);
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    setting.plan_files.stage_queries(&plan, &mut setting.outputs, console)?;
    if let Some(path) = &flags.out_nodes {
        setting.outputs.stage(path, |out| plan.write_nodes(out))?;
    }
    setting.outputs.commit()?;

    let moved =
        moved.map(|moved| moves::report(&[moved], &plan, (&flags.moves, &options), console));
    let text = match flags.json {
        true => json(flags, &plan, seconds, moved),
        false => {
            format!("{}\n\n{}", text(flags, &plan, seconds, moved), written(&setting.paths, true))
        }
    };
    console.result(&text, setting.outputs.take_stdout)?;
    Ok(Verdict::Valid)
}

/// The policy of all queries, if one is named, and the strategy beside it.
fn choose(
    flags: &Flags,
    old: Option<&PlanFile>,
    console: &Console,
) -> Result<(Option<Policy>, Strategy), Failure> {
    let trees = flags.tree_strategy.or(old.and_then(PlanFile::tree_strategy));
    let trees = trees.unwrap_or(usual_on(flags.search.device));
    let (policy, strategy) = match (&flags.strategy, &flags.policy) {
        (Some(named), _) => {
            let (policy, strategy) = named.for_queries(trees);
            (Some(policy), strategy)
        }
        (None, Some(path)) => (Some(policy_file(path, &mut Catalog::new(), console)?), trees),
        (None, None) => (None, trees),
    };
    let mut unused = flags.search.unused_by(strategy, flags.refine);
    // Every policy's last resort is the exact solver.
    unused.retain(|flag| *flag != "--time-limit");
    unused
        .extend((flags.tree_strategy.is_some() && strategy != trees).then_some("--tree-strategy"));
    unused.extend(flags.moves.unused_by_queries());
    unused.iter().for_each(|flag| console.say("warning", &format!("{flag} has no effect here")));
    Ok((policy, strategy))
}

fn attempt(
    workload: &Workload,
    old: Option<&PlanFile>,
    options: &PlaceOptions,
) -> Result<Result<(ExecutionPlan, Option<Moves>), Refusal>, Failure> {
    Ok(match old.map(|old| workload.place_from(old, options)) {
        Some(Err(RepairError::Refused(refusal))) => Err(refusal),
        Some(carried) => Ok(carried.map(|(plan, moves)| (plan, Some(moves)))?),
        None => match workload.place(options) {
            Err(PlaceError::Refused(refusal)) => Err(refusal),
            placed => Ok((placed?, None)),
        },
    })
}

fn json(flags: &Flags, plan: &ExecutionPlan, seconds: f64, moved: Option<MoveReport>) -> String {
    let mut more = moved.map_or_else(|| json!({}), |moved| moved.json);
    (more["device"], more["seed"]) =
        (json!(internal::view(plan).options.device), json!(flags.search.seed));
    (more["seconds"], more["warnings"]) = (json!(seconds), json!(plan.warnings()));
    more["proven_optimal"] = plan.is_proven_optimal().into();
    if flags.explain {
        more["explanation"] = json!(plan.explain(explanation::MOST_IN_JSON));
    }
    summary::json(plan.report(), Some(plan), more)
}

fn text(flags: &Flags, plan: &ExecutionPlan, seconds: f64, moved: Option<MoveReport>) -> String {
    let by = match internal::view(plan).strategy {
        "mixed" => "each query's own policy",
        name => name,
    };
    let proof = if plan.is_proven_optimal() { " No plan has a lower mean latency." } else { "" };
    let opening = match moved {
        Some(moved) => format!("Carried the old plan over in {seconds:.3} s. {}\n", moved.text),
        None => format!("Placed by {by} in {seconds:.3} s (seed {}).{proof}", flags.search.seed),
    };
    let why =
        if flags.explain { format!("\n\n{}", explanation::text(plan)) } else { String::new() };
    format!("{opening}\n{}{why}", summary::text(plan.report(), Some(plan)))
}
