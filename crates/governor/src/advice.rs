//! Finds an amount by which one limit must grow. It names only one with which it has made a plan.

use std::sync::Arc;

use tributary_model::wording::{amount, counted, quoted};
use tributary_model::{BYTES_PER_MEGABIT, Columns, Graph, Refusal, Scenario, refusal};

use crate::PlanningTask;
use crate::planner::refusals::{Lever, Setback};

/// Each try places everything again, so beyond so many nodes, links and sources together none is made.
const MOST_SIZE: usize = 5000;
const HALVINGS: usize = 8;

/// The refusal, with a remedy that has been tried if one is found. `fits` places a task.
pub(crate) fn with_amount(
    task: &PlanningTask,
    Setback { refusal: plain, lever }: Setback,
    fits: impl Fn(&PlanningTask) -> bool,
) -> Refusal {
    let (scenario, nodes) = (task.scenario, Columns::of(&task.scenario.topology));
    let sources: usize = task.jobs.iter().map(|job| job.source_nodes(scenario).count()).sum();
    let size =
        nodes.ids.len() + sources + nodes.space.graph.as_ref().map_or(0, |it| it.edges().len());
    let Some(lever) = lever.filter(|_| size <= MOST_SIZE) else { return plain };
    (task.progress)(&"trying what would help");
    // The limit that stopped the first stream need not be the one that binds.
    let at_sink = || remedy(task, Lever::Capacity(task.jobs[0].sink.index() as u32), 1.0, &fits);
    match remedy(task, lever, plain.short_by, &fits).or_else(at_sink) {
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
    let (scenario, nodes) = (task.scenario, Columns::of(&task.scenario.topology));
    let helps = |more: f64| {
        let quick = PlanningTask { time_limit: task.time_limit / 100, progress: &|_| {}, ..*task };
        raised(scenario, lever, more)
            .is_some_and(|scenario| fits(&PlanningTask { scenario: &scenario, ..quick }))
    };
    let usable = 1.0 - task.limits.headroom;
    let (least, most) = match lever {
        Lever::Slots(_) => (short_by, task.jobs.iter().map(|it| it.query.steps.len() as f64).sum()),
        Lever::Capacity(_) => (short_by / usable, all_rows(task, |_| 1.0) / usable),
        Lever::Bandwidth(..) => {
            (short_by / usable, all_rows(task, |bytes| bytes / BYTES_PER_MEGABIT) / usable)
        }
    };
    let round = |value: f64| {
        if matches!(lever, Lever::Slots(_)) { value.ceil() } else { rounded_up(value) }
    };
    let (mut fails, mut works) = (round(least), round(most.max(least)));
    if !helps(works) {
        return None;
    } else if helps(fails) {
        works = fails;
    }
    for _ in 0..HALVINGS {
        let middle = round((fails * works).sqrt());
        if fails < middle && middle < works {
            *if helps(middle) { &mut works } else { &mut fails } = middle;
        }
    }
    let id = |node: u32| quoted(nodes.ids.get(node as usize));
    Some(match lever {
        Lever::Slots(node) => {
            format!("With {} more on {}, all fits.", counted(works as usize, "slot"), id(node))
        }
        Lever::Capacity(node) => {
            format!("With {} rows/s more capacity on {}, all fits.", amount(works), id(node))
        }
        Lever::Bandwidth(from, to) => {
            format!("With {} Mbit/s more from {} to {}, all fits.", amount(works), id(from), id(to))
        }
    })
}

/// What all steps of all jobs emit. `weight` is that of a row with so many bytes.
fn all_rows(task: &PlanningTask, weight: impl Fn(f64) -> f64) -> f64 {
    let steps = task.jobs.iter().flat_map(|job| &job.query.steps);
    steps.map(|step| step.rate * weight(step.bytes_of(|_| true))).sum()
}

/// To three digits, so that the amount which is printed is the one that was tried.
fn rounded_up(value: f64) -> f64 {
    let unit = 10_f64.powi((value.max(1e-3).log10().floor() as i32 - 2).max(-3));
    format!("{:.2e}", (value / unit * (1.0 - 1e-12)).ceil().max(1.0) * unit)
        .parse()
        .unwrap_or(value)
}

fn raised(scenario: &Scenario, lever: Lever, more: f64) -> Option<Scenario> {
    let mut scenario = scenario.clone();
    let mut nodes = Columns::from_topology(scenario.topology);
    match lever {
        Lever::Slots(node) => {
            let slots = nodes.slots.get_mut(node as usize)?;
            *slots = slots.saturating_add(more as u32);
        }
        Lever::Capacity(node) => nodes.capacity[node as usize] += more,
        Lever::Bandwidth(from, to) => {
            let graph = nodes.space.graph.as_mut()?;
            let mut edges = graph.edges().to_vec();
            edges[graph.find(from, to)? as usize].bandwidth_mbps += more;
            *graph = Arc::new(Graph::new(graph.node_count(), edges));
        }
    }
    scenario.topology = nodes.into_topology().ok()?;
    Some(scenario)
}
