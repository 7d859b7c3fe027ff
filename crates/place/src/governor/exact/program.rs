//! Each branch is a unit flow through pairs of a node and a stage, from its origin to its site.

use std::collections::BTreeMap;

use microlp::ComparisonOp::{self, Eq, Le};
use microlp::{OptimizationDirection, Problem, Variable};

use super::super::NONE;
use super::super::books::Load;
use super::super::context::Budget;
use super::super::cost::Goal;
use super::super::ladder::Stage;
use super::super::layout::{Layout, Origin};
use super::super::overlay::ALL_PAIRS;

/// A hop costs this much beside its latency, as a share of the longest, so that no flow goes in circles.
const HOP_CHARGE: f64 = 1e-6;

type Terms = Vec<(Variable, f64)>;

/// A branch, in the order in which a draft lists them.
pub(super) struct Flow {
    pub(super) job: usize,
    leg: usize,
    /// The node of a source, or else the site that it starts from.
    origin: Result<u32, usize>,
    rate: f64,
    sources: usize,
}

impl Flow {
    /// How many pairs of a link and a stream there are at most.
    pub(super) fn estimate(stage: &Stage, layouts: &[Layout]) -> usize {
        if stage.network.is_complete && stage.network.graph.node_count() > ALL_PAIRS {
            return usize::MAX;
        }
        let branches = |origin| match origin {
            Origin::Stream(stream) => stage.task.scenario.streams[stream].sources.len(),
            _ => 1,
        };
        let legs = layouts.iter().flat_map(|layout| &layout.legs);
        let streams: usize = legs.map(|leg| branches(leg.origin) * leg.carriers.len()).sum();
        streams
            .saturating_mul(stage.network.graph.edges().len().max(stage.network.graph.node_count()))
    }

    pub(super) fn all(stage: &Stage, layouts: &[Layout]) -> Vec<Self> {
        let mut flows = Vec::new();
        for (job, layout) in layouts.iter().enumerate() {
            for (number, leg) in layout.legs.iter().enumerate() {
                let flow = |origin, rate, sources| Self { job, leg: number, origin, rate, sources };
                match leg.origin {
                    Origin::Stream(stream) => {
                        let sources = stage.task.scenario.streams[stream].sources.iter();
                        flows
                            .extend(sources.map(|it| flow(Ok(it.node.index() as u32), it.rate, 1)));
                    }
                    Origin::Site(site) => {
                        let rate = stage.task.jobs[job].query.steps[leg.step].rate;
                        flows.push(flow(Err(site), rate, layout.sites[site].sources));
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
pub(super) struct Choices {
    /// By stage and link: whether it crosses.
    pub(super) hops: BTreeMap<(usize, u32), Variable>,
    /// By stage and node: whether the operator that ends the stage runs there.
    pub(super) runs: BTreeMap<(usize, u32), Variable>,
}

pub(super) struct Program {
    pub(super) model: Problem,
    /// By job and site, then by node: whether it runs there.
    pub(super) hosts: BTreeMap<(usize, usize), BTreeMap<u32, Variable>>,
    pub(super) choices: Vec<Choices>,
    /// By node, what takes a slot.
    slots: BTreeMap<u32, Terms>,
    /// By node and then by link, the shares of capacity and of bandwidth.
    shares: [BTreeMap<u32, Terms>; 2],
    is_impossible: bool,
}

impl Program {
    /// Nothing if it plainly has no solution.
    pub(super) fn new(
        stage: &Stage,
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
        layouts.iter().enumerate().for_each(|(job, layout)| program.add_sites(stage, job, layout));
        flows.iter().for_each(|flow| program.add_flow(stage, &layouts[flow.job], flow));
        let mut first = 0;
        for leg in flows.chunk_by(|a, b| (a.job, a.leg) == (b.job, b.leg)) {
            let operators = layouts[leg[0].job].legs[leg[0].leg].chain.len();
            for operator in 0..operators {
                match is_strict {
                    true => program.add_strict_instances(first..first + leg.len(), operator),
                    false => program.add_instances(first..first + leg.len(), operator),
                }
            }
            first += leg.len();
        }
        for (node, terms) in std::mem::take(&mut program.slots) {
            let slots = f64::from(stage.atlas.empty.free_slots[node as usize]);
            program.add_limit(terms, slots);
        }
        for terms in std::mem::take(&mut program.shares).into_iter().flat_map(BTreeMap::into_values)
        {
            program.add_limit(terms, 1.0);
        }
        if let Some(most) = stage.task.limits.max_depth {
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

    fn can_run(stage: &Stage, layout: &Layout, part: u16, node: u32) -> bool {
        let allows =
            |pin: tributary_model::Pin| pin.allows(&stage.task.scenario.tiers, node as usize);
        stage.atlas.empty.free_slots[node as usize] > 0 && layout.part(part).pin.is_none_or(allows)
    }

    fn add_sites(&mut self, stage: &Stage, job: usize, layout: &Layout) {
        for (number, site) in layout.sites.iter().enumerate() {
            let fits = |&node: &u32| match number {
                0 => node as usize == stage.task.jobs[job].sink.index(),
                _ => Self::can_run(stage, layout, site.part, node),
            };
            let nodes = (0..stage.network.graph.node_count() as u32).filter(fits);
            let hosts: BTreeMap<_, _> =
                nodes.map(|node| (node, self.model.add_binary_var(0.0))).collect();
            self.add_row(hosts.values().map(|&host| (host, 1.0)).collect(), Eq, 1.0);
            for (&node, &host) in hosts.iter().filter(|_| number > 0) {
                self.slots.entry(node).or_default().push((host, 1.0));
            }
            self.hosts.insert((job, number), hosts);
        }
    }

    fn add_flow(&mut self, stage: &Stage, layout: &Layout, flow: &Flow) {
        let (network, leg, budget) = (stage.network, &layout.legs[flow.leg], Budget::for_one_of(1));
        let sink = stage.task.jobs[flow.job].sink.index() as u32;
        let toward = stage.atlas.field(sink, Goal::Latency, true, &budget);
        let from =
            flow.origin.ok().map(|node| stage.atlas.field(node, Goal::Latency, false, &budget));
        let is_on_way = |node: u32| {
            toward.is_reached_by(network, node)
                && from.as_ref().is_none_or(|it| it.rank(network, node) != NONE)
        };
        let unit_ms = network.graph.edges().iter().map(|edge| edge.latency_ms).fold(1e-9, f64::max);
        // For each stage and node, what leaves less what arrives.
        let mut balance: BTreeMap<(usize, u32), Terms> = BTreeMap::new();
        let mut add = |at, variable, sign| balance.entry(at).or_default().push((variable, sign));
        let mut choices = Choices::default();
        for at in 0..leg.carriers.len() {
            let Load { rows, bytes } = layout.load_at(leg, flow.rate, at);
            for (link, edge) in (0..).zip(network.graph.edges()) {
                let shares = [
                    (edge.to, rows / network.capacity(edge.to)),
                    (link, bytes / network.bandwidth(link)),
                ];
                if is_on_way(edge.from) && is_on_way(edge.to) && !shares.iter().any(|it| it.1 > 1.0)
                {
                    let cost = flow.sources as f64 * edge.latency_ms / unit_ms + HOP_CHARGE;
                    let hop =
                        *choices.hops.entry((at, link)).or_insert(self.model.add_binary_var(cost));
                    add((at, edge.from), hop, 1.0);
                    add((at, edge.to), hop, -1.0);
                    for (rows, (key, share)) in
                        self.shares.iter_mut().zip(shares).filter(|it| it.1.1 > 0.0)
                    {
                        rows.entry(key).or_default().push((hop, share));
                    }
                }
            }
            let Some(&part) = leg.chain.get(at) else { continue };
            let nodes = 0..network.graph.node_count() as u32;
            for node in
                nodes.filter(|&node| is_on_way(node) && Self::can_run(stage, layout, part, node))
            {
                let run = *choices.runs.entry((at, node)).or_insert(self.model.add_binary_var(0.0));
                add((at, node), run, 1.0);
                add((at + 1, node), run, -1.0);
            }
        }
        self.hosts[&(flow.job, leg.site)]
            .iter()
            .for_each(|(&node, &it)| add((leg.chain.len(), node), it, 1.0));
        match flow.origin {
            Err(site) => self.hosts[&(flow.job, site)]
                .iter()
                .for_each(|(&node, &it)| add((0, node), it, -1.0)),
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
                    [(led, 1.0), (following, 1.0)]
                        .into_iter()
                        .chain(own.map(|&own| (own, -1.0)))
                        .collect()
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
            let (job, site) = (flows[at].job, layouts[flows[at].job].legs[flows[at].leg].site);
            flows.iter().position(|other| other.job == job && other.origin == Err(site))
        };
        let legs = std::iter::successors(Some(flow), onward);
        let hops =
            legs.flat_map(|at| self.choices[at].hops.values().map(|&hop| (hop, 1.0))).collect();
        self.add_limit(hops, most.into());
    }
}
