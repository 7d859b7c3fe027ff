//! Which of the rules, the exact solver and the packer places a task.

use tributary_model::wording::quoted;
use tributary_model::{
    Columns, Job, Message, OperatorKind as Kind, Plan, Refusal, Required, check_plan, with_proof,
};

use super::Planner;
use super::refusals::Setback;
use crate::draft::{sources_below, tree_for};
use crate::graph::{ALL_PAIRS, Network};
use crate::objectives::path_cache::PathCache;
use crate::packing::pack;
use crate::policy::Tactics;
use crate::policy::rules::near_source::NEAR_SOURCE;
use crate::{Planned, PlanningTask};

/// Beyond so many pairs of a job and a node, the rules are tried only if packing fails.
const MANY_PAIRS: usize = 20_000_000;

const UNRULED: &str =
    "so each step is on the fastest node that has room, with no second copy and nothing shared";

fn has_requirements(task: &PlanningTask) -> bool {
    task.jobs.iter().any(|job| job.required(&task.limits).is_ok_and(|it| !it.are_plain()))
}

/// Whether the packer does all that the policies ask: the least latency, and filters at the sources.
fn suits_packer(task: &PlanningTask) -> bool {
    let nodes = Columns::of(&task.scenario.topology);
    let is_plain = |(job, policy): (&Job, &&crate::Policy)| {
        let Tactics {
            objective,
            non_blocking,
            blocking,
            builds_trees,
            shares_queries,
            makes_copies,
            ..
        } = policy.tactics();
        let mut sources = sources_below(task.scenario, job).into_iter().enumerate();
        let has_tree = builds_trees
            && sources.any(|(step, sources)| tree_for(job, step, sources, false).is_some());
        objective.is_latency()
            && non_blocking == NEAR_SOURCE
            && blocking.is_none()
            && !(has_tree || shares_queries || makes_copies)
    };
    !has_requirements(task)
        && nodes.space.graph.is_none()
        && nodes.ids.len() > ALL_PAIRS
        && task.jobs.iter().zip(task.policies).all(is_plain)
}

/// Very many jobs without links are packed at once, since the rules take one pass over the nodes for each.
pub(crate) fn pack_many(task: &PlanningTask) -> Option<Planned> {
    let is_many = task.jobs.len() * task.scenario.topology.node_count() > MANY_PAIRS;
    (is_many && task.jobs.len() > 100 && suits_packer(task)).then_some(())?;
    let network = Network::new(task.scenario, &[], &task.limits);
    Planner { task, network: &network, path_cache: &PathCache::new(&network) }.packed()
}

impl Planner<'_> {
    /// By the rules where they fit. Else `rescue` may find a plan of whole steps, and else the packer one.
    pub(crate) fn by_any_means(
        &self,
        rescue: impl FnOnce(&Planner, Refusal) -> Result<Planned, Refusal>,
    ) -> Result<Planned, Setback> {
        let tactics: Vec<_> = self.task.policies.iter().map(|policy| policy.tactics()).collect();
        let is_open = self.task.prior.is_none() && suits_packer(self.task);
        let setback = match self.by_rules(&tactics) {
            // Without links the rules offer few hosts, so where a sink lacks room a better plan is likely.
            Ok(ruled) if is_open && self.overloads_a_sink() => {
                let cost = self.cost(&ruled, tactics[0]);
                let is_better =
                    |it: &Planned| !it.plan.has_parts() && self.cost(it, tactics[0]).beats(cost);
                return Ok(self.packed().filter(is_better).unwrap_or(ruled));
            }
            Ok(ruled) => return Ok(ruled),
            Err(setback) => setback,
        };
        let mixed = || self.with_some_packed(&tactics).filter(|it| self.keeps_shape(it));
        let packed =
            if is_open { self.packed().or_else(mixed) } else { mixed().or_else(|| self.packed()) };
        // The old nodes can lead the packer astray.
        let afresh = PlanningTask { prior: None, ..*self.task };
        let again = || self.task.prior.and_then(|_| Planner { task: &afresh, ..*self }.packed());
        let packed = packed.or_else(again);
        // With a plan at hand, a better one is not worth a long wait.
        let time_limit = self.task.time_limit / if packed.is_some() { 10 } else { 1 };
        let rescued = rescue(
            &Planner { task: &PlanningTask { time_limit, ..*self.task }, ..*self },
            setback.refusal.clone(),
        );
        let rescued = rescued
            .and_then(|it| if self.keeps_shape(&it) { Ok(it) } else { Err(setback.refusal) });
        let refused = |refusal| Setback {
            refusal: self.unless_parts_could_help(refusal),
            lever: setback.lever,
        };
        rescued.or_else(|refusal| packed.ok_or_else(|| refused(refusal)))
    }

    fn overloads_a_sink(&self) -> bool {
        let mut usage = self.path_cache.empty.clone();
        self.task.jobs.iter().any(|job| {
            let (sink, steps) = (job.sink.index(), &job.query.steps);
            for step in steps.iter().filter(|step| step.is_blocking()) {
                usage.received[sink] += step.inputs.iter().map(|&it| steps[it].rate).sum::<f64>();
                usage.free_slots[sink] -= 1;
            }
            usage.free_slots[sink] < 0 || usage.received[sink] > self.network.capacity(sink as u32)
        })
    }

    fn packed(&self) -> Option<Planned> {
        (self.task.progress)(&"packing the queries onto the nodes that have room");
        let jobs: Vec<usize> = (0..self.task.jobs.len()).collect();
        let packed =
            pack(self.task, (self.network, self.path_cache), self.path_cache.empty.clone(), &jobs)?;
        let mut plan = Plan::default();
        packed.add_to(&mut plan);
        let unruled = (!suits_packer(self.task)).then(|| {
            format!("the queries do not fit under their policies' rules, {UNRULED}").into()
        });
        let warnings = unruled.into_iter().chain(packed.splits(self.task)).collect();
        Some(Planned { plan, warnings, proven_optimal: false }).filter(|it| self.keeps_shape(it))
    }

    /// The jobs that the rules can place are placed so, and the others packed after them.
    fn with_some_packed(&self, tactics: &[Tactics]) -> Option<Planned> {
        let (queue, mut left) = (Vec::from_iter(0..tactics.len()), Vec::new());
        let mut progress = (tactics.len() > 1)
            .then(|| self.in_turn(&queue, tactics, true, Some(&mut left)))?
            .ok()?;
        let packed =
            pack(self.task, (self.network, self.path_cache), progress.usage.clone(), &left)?;
        packed.add_to(&mut progress.assembly.plan);
        let unruled = |&job: &usize| -> Message {
            let name = quoted(&self.task.jobs[job].name);
            format!("the query {name} does not fit under its policy's rules, {UNRULED}").into()
        };
        progress.warnings.extend(left.iter().map(unruled).chain(packed.splits(self.task)));
        Some(progress.into_planned())
    }

    /// The packer knows no limits on depth and aggregators, and like the exact solver no rules.
    fn keeps_shape(&self, planned: &Planned) -> bool {
        let PlanningTask { scenario, jobs, limits, .. } = self.task;
        limits.max_depth.or(limits.max_aggregators).is_none() && !has_requirements(self.task)
            || check_plan(scenario, jobs, &planned.plan, limits).is_valid()
    }

    /// The exact solver's proof holds for whole steps. Parts help only where rows have a limit and a choice of routes.
    /// Nor does it know that an aggregation can do the work of a union below it.
    pub(crate) fn unless_parts_could_help(&self, refusal: Refusal) -> Refusal {
        let Network { nodes, graph, .. } = self.network;
        let has_limit = nodes
            .capacity
            .iter()
            .chain(graph.edges().iter().map(|it| &it.bandwidth_mbps))
            .any(|it| it.is_finite());
        let has_choice = (0..graph.node_count() as u32).any(|node| graph.leaving(node).len() > 1);
        let is_proven = refusal.proven && (self.task.limits.no_split || !has_limit || !has_choice);
        let reads_union = |job: &Job| {
            let steps = &job.query.steps;
            let mut aggregations = steps.iter().filter(|it| it.operation.kind() == Kind::Aggregate);
            aggregations.any(|it| steps[it.inputs[0]].operation.kind() == Kind::Union)
        };
        with_proof(refusal, is_proven && !self.task.jobs.iter().any(reads_union))
    }
}
