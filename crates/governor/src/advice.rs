//! Tries which limit would turn a refusal of queries into a plan.

use tributary_model::advice::{Lever, is_worth_trying};
use tributary_model::{BYTES_PER_MEGABIT, Refusal, Scenario, refusal};

use crate::PlanningTask;
use crate::planner::refusals::Setback;

/// The refusal, with a remedy that has been tried if one is found. `fits` places a task.
pub(crate) fn with_amount(
    task: &PlanningTask,
    Setback { refusal: plain, lever }: Setback,
    fits: impl Fn(&PlanningTask) -> bool,
) -> Refusal {
    let sources = task.jobs.iter().map(|job| job.source_nodes(task.scenario).count()).sum();
    let Some(lever) = lever.filter(|_| is_worth_trying(&task.scenario.topology, sources)) else {
        return plain;
    };
    (task.progress)(&"trying what would help");
    // The limit that stopped the first stream need not be the one that binds.
    let at_sink = Some(Lever::Capacity(task.jobs[0].sink.index() as u32)).filter(|&it| it != lever);
    match remedy(task, lever, plain.short_by, &fits).or_else(|| remedy(task, at_sink?, 1.0, &fits))
    {
        Some(remedy) => refusal(plain.proven, plain.reason, plain.short_by, remedy),
        None => plain,
    }
}

/// Nothing if no amount helps.
fn remedy(
    task: &PlanningTask,
    lever: Lever,
    short_by: f64,
    fits: &impl Fn(&PlanningTask) -> bool,
) -> Option<String> {
    let usable = 1.0 - task.limits.headroom;
    let range = match lever {
        Lever::Slots(_) => [short_by, task.jobs.iter().map(|it| it.query.steps.len() as f64).sum()],
        Lever::Capacity(_) => [short_by, all_rows(task, |_| 1.0)].map(|it| it / usable),
        Lever::Bandwidth(..) => {
            [short_by, all_rows(task, |bytes| bytes / BYTES_PER_MEGABIT)].map(|it| it / usable)
        }
    };
    lever.remedy(&task.scenario.topology, range, " rows/s", |topology| {
        let (scenario, time_limit) =
            (&Scenario { topology, ..task.scenario.clone() }, task.time_limit / 100);
        fits(&PlanningTask { scenario, time_limit, progress: &|_| {}, ..*task })
    })
}

/// What all steps of all jobs emit. `weight` is that of a row with so many bytes.
fn all_rows(task: &PlanningTask, weight: impl Fn(f64) -> f64) -> f64 {
    let steps = task.jobs.iter().flat_map(|job| &job.query.steps);
    steps.map(|step| step.rate * weight(step.bytes_of(|_| true))).sum()
}
