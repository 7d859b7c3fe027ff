//! Each branch is a unit flow through pairs of a node and a stage, from its origin to its singleton step.

use std::collections::BTreeMap;

use microlp::ComparisonOp::{self, Eq, Le};
use microlp::{OptimizationDirection, Problem, Variable};

use crate::NONE;
use crate::draft::{Layout, Origin};
use crate::graph::{ALL_PAIRS, Budget, Load};
use crate::objectives::Latency;
use crate::planner::Planner;

/// A hop costs this much beside its latency, as a share of the longest, so that no flow goes in circles.
const HOP_CHARGE: f64 = 1e-6;

type Terms = Vec<(Variable, f64)>;

/// A branch, in the order in which a draft lists them.
pub(crate) struct Flow {
    pub(crate) job: usize,
    pipeline: usize,
    /// The node of a source, or else the singleton step that it starts from.
    origin: Result<u32, usize>,
    rate: f64,
    sources: usize,
}

impl Flow {
    /// How many pairs of a link and a stream there are at most.
    pub(crate) fn estimate(planner: &Planner, layouts: &[Layout]) -> usize {
        if planner.network.is_complete && planner.network.graph.node_count() > ALL_PAIRS {
            return usize::MAX;
        }
        let branches = |origin| match origin {
            Origin::Stream(stream) => planner.task.scenario.streams[stream].sources.len(),
            _ => 1,
        };
        let pipelines = layouts.iter().flat_map(|layout| &layout.pipelines);
        let streams: usize =
            pipelines.map(|pipeline| branches(pipeline.origin) * pipeline.carriers.len()).sum();
        let graph = &planner.network.graph;
        streams.saturating_mul(graph.edges().len().max(graph.node_count()))
    }

    pub(crate) fn all(planner: &Planner, layouts: &[Layout]) -> Vec<Self> {
        let mut flows = Vec::new();
        for (job, layout) in layouts.iter().enumerate() {
            for (number, pipeline) in layout.pipelines.iter().enumerate() {
                let flow =
                    |origin, rate, sources| Self { job, pipeline: number, origin, rate, sources };
                match pipeline.origin {
                    Origin::Stream(stream) => {
                        let sources = planner.task.scenario.streams[stream].sources.iter();
                        flows
                            .extend(sources.map(|it| flow(Ok(it.node.index() as u32), it.rate, 1)));
                    }
                    Origin::SingletonStep(singleton) => {
                        let rate = planner.task.jobs[job].query.steps[pipeline.step].rate;
                        let sources = layout.singletons[singleton].sources;
                        flows.push(flow(Err(singleton), rate, sources));
                    }
                    Origin::Shared => {}
                }
            }
        }
        flows
    }
}

/// A flow's variables.
#[derive(Default)]
pub(crate) struct Choices {
    /// By stage and link: whether it crosses.
    pub(crate) hops: BTreeMap<(usize, u32), Variable>,
    /// By stage and node: whether the operator that ends the stage runs there.
    pub(crate) runs: BTreeMap<(usize, u32), Variable>,
}

/// The integer program for all jobs, with the variables that a plan is read from.
pub(crate) struct Program {
    pub(crate) model: Problem,
    /// By job and singleton step, then by node: whether it runs there.
    pub(crate) hosts: BTreeMap<(usize, usize), BTreeMap<u32, Variable>>,
    pub(crate) choices: Vec<Choices>,
    /// By node, what takes a slot.
    slots: BTreeMap<u32, Terms>,
    /// By node and then by link, the shares of capacity and of bandwidth.
    shares: [BTreeMap<u32, Terms>; 2],
    is_impossible: bool,
}

impl Program {
    /// Returns nothing if the program plainly has no solution.
    pub(crate) fn new(
        planner: &Planner,
        layouts: &[Layout],
        flows: &[Flow],
        is_strict: bool,
    ) -> Option<Self> {
        let mut program = Self {
            model: Problem::new(OptimizationDirection::Minimize),
            hosts: BTreeMap::new(),
            choices: Vec::new(),
            slots: BTreeMap::new(),
            shares: Default::default(),
            is_impossible: false,
        };
        for (job, layout) in layouts.iter().enumerate() {
            program.add_singletons(planner, job, layout);
        }
        flows.iter().for_each(|flow| program.add_flow(planner, &layouts[flow.job], flow));
        let mut first = 0;
        for pipeline in flows.chunk_by(|a, b| (a.job, a.pipeline) == (b.job, b.pipeline)) {
            let operators = layouts[pipeline[0].job].pipelines[pipeline[0].pipeline].chain.len();
            for operator in 0..operators {
                match is_strict {
                    true => program.add_strict_instances(first..first + pipeline.len(), operator),
                    false => program.add_instances(first..first + pipeline.len(), operator),
                }
            }
            first += pipeline.len();
        }
        for (node, terms) in std::mem::take(&mut program.slots) {
            let slots = f64::from(planner.path_cache.empty.free_slots[node as usize]);
            program.add_limit(terms, slots);
        }
        for terms in std::mem::take(&mut program.shares).into_iter().flat_map(BTreeMap::into_values)
        {
            program.add_limit(terms, 1.0);
        }
        if let Some(most) = planner.task.limits.max_depth {
            (0..flows.len()).for_each(|flow| program.add_depth(layouts, flows, flow, most));
        }
        (!program.is_impossible).then_some(program)
    }

    fn add_row(&mut self, terms: Terms, comparison: ComparisonOp, bound: f64) {
        match terms.is_empty() {
            true => self.is_impossible |= matches!(comparison, Eq) && bound != 0.0,
            false => _ = self.model.add_constraint(terms, comparison, bound),
        }
    }

    fn add_limit(&mut self, terms: Terms, limit: f64) {
        if terms.iter().map(|term| term.1).sum::<f64>() > limit {
            self.add_row(terms, Le, limit);
        }
    }

    fn can_run(planner: &Planner, layout: &Layout, template: u16, node: u32) -> bool {
        planner.path_cache.empty.free_slots[node as usize] > 0
            && layout.template(template).may_run_on(planner.network, node)
    }

    fn add_singletons(&mut self, planner: &Planner, job: usize, layout: &Layout) {
        for (number, singleton) in layout.singletons.iter().enumerate() {
            let fits = |&node: &u32| match number {
                0 => node as usize == planner.task.jobs[job].sink.index(),
                _ => Self::can_run(planner, layout, singleton.template, node),
            };
            let nodes = (0..planner.network.graph.node_count() as u32).filter(fits);
            let hosts: BTreeMap<_, _> =
                nodes.map(|node| (node, self.model.add_binary_var(0.0))).collect();
            self.add_row(hosts.values().map(|&host| (host, 1.0)).collect(), Eq, 1.0);
            for (&node, &host) in hosts.iter().filter(|_| number > 0) {
                self.slots.entry(node).or_default().push((host, 1.0));
            }
            self.hosts.insert((job, number), hosts);
        }
    }

    fn add_flow(&mut self, planner: &Planner, layout: &Layout, flow: &Flow) {
        let (network, pipeline, budget) =
            (planner.network, &layout.pipelines[flow.pipeline], Budget::for_one_of(1));
        let sink = planner.task.jobs[flow.job].sink.index() as u32;
        let toward = planner.path_cache.shortest(sink, &Latency, true, &budget);
        let fastest_from = |node| planner.path_cache.shortest(node, &Latency, false, &budget);
        let from = flow.origin.ok().map(fastest_from);
        let is_on_way = |node: u32| {
            toward.is_reached_by(network, node)
                && from.as_ref().is_none_or(|it| it.rank(network, node) != NONE)
        };
        let unit_ms = network.graph.edges().iter().map(|edge| edge.latency_ms).fold(1e-9, f64::max);
        // Flow conservation: for each stage and node, the outflow minus the inflow.
        let mut balance: BTreeMap<(usize, u32), Terms> = BTreeMap::new();
        let mut add = |at, variable, sign| balance.entry(at).or_default().push((variable, sign));
        let mut choices = Choices::default();
        for at in 0..pipeline.carriers.len() {
            let Load { rows, bytes } = layout.load_at(pipeline, flow.rate, at);
            for (link, edge) in (0..).zip(network.graph.edges()) {
                let shares = [
                    (edge.to, rows / network.capacity(edge.to)),
                    (link, bytes / network.bandwidth(link)),
                ];
                let is_too_large = shares.iter().any(|it| it.1 > 1.0);
                if is_on_way(edge.from) && is_on_way(edge.to) && !is_too_large {
                    let cost = flow.sources as f64 * edge.latency_ms / unit_ms + HOP_CHARGE;
                    let hop =
                        *choices.hops.entry((at, link)).or_insert(self.model.add_binary_var(cost));
                    add((at, edge.from), hop, 1.0);
                    add((at, edge.to), hop, -1.0);
                    let limits = self.shares.iter_mut().zip(shares);
                    for (rows, (key, share)) in limits.filter(|it| it.1.1 > 0.0) {
                        rows.entry(key).or_default().push((hop, share));
                    }
                }
            }
            let Some(&template) = pipeline.chain.get(at) else { continue };
            let nodes = (0..network.graph.node_count() as u32).filter(|&node| is_on_way(node));
            for node in nodes.filter(|&node| Self::can_run(planner, layout, template, node)) {
                let run = *choices.runs.entry((at, node)).or_insert(self.model.add_binary_var(0.0));
                add((at, node), run, 1.0);
                add((at + 1, node), run, -1.0);
            }
        }
        let hosts = |singleton| self.hosts[&(flow.job, singleton)].iter();
        hosts(pipeline.singleton)
            .for_each(|(&node, &it)| add((pipeline.chain.len(), node), it, 1.0));
        match flow.origin {
            Err(singleton) => hosts(singleton).for_each(|(&node, &it)| add((0, node), it, -1.0)),
            Ok(node) => _ = balance.entry((0, node)).or_default(),
        }
        for ((at, node), terms) in balance {
            self.add_row(terms, Eq, f64::from(at == 0 && flow.origin == Ok(node)));
        }
        self.choices.push(choices);
    }

    fn runs(&self, flow: usize, operator: usize) -> Vec<(u32, Variable)> {
        let runs = self.choices[flow].runs.range((operator, 0)..(operator + 1, 0));
        runs.map(|(&(_, node), &run)| (node, run)).collect()
    }

    /// An operator takes one slot on each node that runs it for any of the flows.
    fn add_instances(&mut self, flows: std::ops::Range<usize>, operator: usize) {
        let mut instances = BTreeMap::new();
        for (node, run) in flows.flat_map(|flow| self.runs(flow, operator)).collect::<Vec<_>>() {
            let instance = *instances.entry(node).or_insert_with(|| self.model.add_binary_var(0.0));
            self.add_row(vec![(run, 1.0), (instance, -1.0)], Le, 0.0);
        }
        instances
            .into_iter()
            .for_each(|(node, it)| self.slots.entry(node).or_default().push((it, 1.0)));
    }

    /// A flow has its own instance, or follows an earlier flow from that one's instance on.
    fn add_strict_instances(&mut self, flows: std::ops::Range<usize>, operator: usize) {
        for flow in flows.clone() {
            let mut follows = Vec::new();
            for leader in flows.start..flow {
                let following = self.model.add_binary_var(0.0);
                let (led, own) = (&self.choices[leader], &self.choices[flow]);
                let hops =
                    led.hops.range((operator + 1, 0)..).map(|(key, &it)| (it, own.hops.get(key)));
                let runs =
                    led.runs.range((operator, 0)..).map(|(key, &it)| (it, own.runs.get(key)));
                let row = |(led, own): (Variable, Option<&Variable>)| -> Terms {
                    let own = own.map(|&own| (own, -1.0));
                    [(led, 1.0), (following, 1.0)].into_iter().chain(own).collect()
                };
                for terms in hops.chain(runs).map(row).collect::<Vec<_>>() {
                    self.add_row(terms, Le, 1.0);
                }
                follows.push((following, -1.0));
            }
            for (node, run) in self.runs(flow, operator) {
                let own = self.model.add_binary_var(0.0);
                self.add_row([&[(run, 1.0), (own, -1.0)], &follows[..]].concat(), Le, 0.0);
                self.slots.entry(node).or_default().push((own, 1.0));
            }
        }
    }

    fn add_depth(&mut self, layouts: &[Layout], flows: &[Flow], flow: usize, most: u32) {
        let onward = |&at: &usize| {
            let (job, singleton) =
                (flows[at].job, layouts[flows[at].job].pipelines[flows[at].pipeline].singleton);
            flows.iter().position(|other| other.job == job && other.origin == Err(singleton))
        };
        let pipelines = std::iter::successors(Some(flow), onward);
        let hops = pipelines.flat_map(|at| self.choices[at].hops.values().map(|&hop| (hop, 1.0)));
        self.add_limit(hops.collect(), most.into());
    }
}
