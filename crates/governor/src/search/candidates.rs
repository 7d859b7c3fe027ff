//! Ranks the nodes that could host a singleton step, the most promising first.

use std::rc::Rc;

use tributary_model::query::Operation;
use tributary_model::{OperatorKind, Required};

use crate::NONE;
use crate::context::Context;
use crate::draft::{Origin, Pipeline, SingletonStep};
use crate::graph::{Cost, ShortestPaths, Tolls, Usage};
use crate::objectives::{PathCache, Variation};
use crate::policy::NEAR_SOURCE;

const CANDIDATES: usize = 16;
/// A node is rated by its routes from at most this many of the sources, and from at least that many.
const MOST_SAMPLES: usize = 64;
const FEWEST_SAMPLES: usize = 3;

/// What is needed to rank the hosts of one singleton step, once the step that reads it has a node.
pub(crate) struct SingletonInputs<'a> {
    pub(crate) cx: &'a Context<'a>,
    pub(crate) usage: &'a Usage,
    pub(crate) tolls: Option<&'a Tolls>,
    pub(crate) singleton: usize,
    pub(crate) reader: u32,
}

impl SingletonInputs<'_> {
    /// Whether to take the earliest of equally good nodes, rather than the latest.
    fn is_early(&self) -> bool {
        let (cx, singleton) = (self.cx, self.step());
        let step = &cx.job.query.steps[singleton.step];
        match cx.tactics.blocking {
            _ if !step.is_blocking() => cx.tactics.non_blocking == NEAR_SOURCE,
            Some(position) => position == NEAR_SOURCE,
            // Without a tree, the sink is spared by reducing early.
            None => {
                cx.tactics.builds_trees
                    && singleton.combiner.is_none()
                    && self.bytes_out() < self.bytes_in()
            }
        }
    }

    fn step(&self) -> &SingletonStep {
        &self.cx.layout.singletons[self.singleton]
    }

    fn pays_by_bytes(&self) -> bool {
        self.cx.tactics.objective.variation() == Variation::WithBytes
    }

    fn bytes_of(&self, step: usize) -> f64 {
        let step = &self.cx.job.query.steps[step];
        step.rate * step.bytes_of(|column| step.needed[column])
    }

    fn bytes_out(&self) -> f64 {
        self.bytes_of(self.step().step)
    }

    fn bytes_in(&self) -> f64 {
        let inputs = &self.cx.job.query.steps[self.step().step].inputs;
        inputs.iter().map(|&input| self.bytes_of(input)).sum()
    }

    pub(crate) fn can_host(&self, node: u32) -> bool {
        let template = self.cx.layout.template(self.step().template);
        self.usage.free_slots[node as usize] > 0
            && template.may_run_on(self.cx.network, node)
            && self.keeps_rules(node)
    }

    /// Without a combiner, raw rows reach only their own domain. And an aggregation has all its sources behind it.
    fn keeps_rules(&self, node: u32) -> bool {
        let (cx, step) = (self.cx, self.step());
        let is_reached = |pipeline: &Pipeline| match pipeline.origin {
            Origin::Stream(stream) if pipeline.combiner.is_none() => {
                let first = cx.network.scenario.streams[stream].sources.first();
                first.is_none_or(|it| !cx.layout.bars(pipeline.tap, it.node.index() as u32, node))
            }
            _ => true,
        };
        let is_large = cx.job.query.steps[step.step].operation.kind() == OperatorKind::Aggregate
            && step.sources as f64 > cx.requirements.most_behind(cx.layout.singletons[0].sources);
        (cx.layout.domains.is_none() || cx.layout.pipelines_into(self.singleton).all(is_reached))
            && (!is_large || node as usize == cx.job.sink.index())
    }

    /// Whether all that the singleton step reads could arrive over the network.
    fn is_roomy(&self, node: u32) -> bool {
        self.usage.room(self.cx.network, node) >= self.rows_in()
    }

    /// Whether an origin has room for all the input that its own sources do not produce.
    fn is_roomy_for_the_rest(&self, origin: u32) -> bool {
        let own = self.cx.layout.pipelines.iter().map(|pipeline| match pipeline.origin {
            Origin::SingletonStep(_) => 0.0,
            Origin::Shared => f64::INFINITY,
            Origin::Stream(stream) => {
                let sources = self.cx.network.scenario.streams[stream].sources.iter();
                sources.filter(|it| it.node.index() as u32 == origin).map(|it| it.rate).sum()
            }
        });
        self.usage.room(self.cx.network, origin) + own.sum::<f64>() >= self.rows_in()
    }

    fn rows_in(&self) -> f64 {
        let (steps, singleton) = (&self.cx.job.query.steps, self.step());
        let rows: f64 = steps[singleton.step].inputs.iter().map(|&input| steps[input].rate).sum();
        singleton.combiner.map_or(rows, |it| self.cx.layout.template(it).passes(0.0, rows))
    }

    /// The reader's own node, where that needs no rating: no other is nearer to the sink.
    pub(crate) fn obvious(&self) -> Option<u32> {
        let needs_rating = self.is_early() || self.pays_by_bytes();
        (!needs_rating && self.can_host(self.reader) && self.is_roomy(self.reader))
            .then_some(self.reader)
    }

    /// For a job that cannot afford to rate nodes: a host near the reader that all origins reach.
    pub(crate) fn nearby(&self) -> Option<u32> {
        let (network, budget) = (self.cx.network, self.cx.budget);
        if self.tolls.is_some() || budget.total > FEWEST_SAMPLES * network.pass_steps() {
            return None;
        }
        let (origins, toward) = (self.origins(), self.cx.shortest(self.reader, self.tolls, true));
        let is_reached = |&node: &u32| {
            let shortest = self.cx.shortest(node, self.tolls, true);
            origins.iter().all(|&origin| shortest.is_reached_by(network, origin))
        };
        let trunk = (!origins.is_empty()).then(|| self.trunk(&toward, &origins, self.is_early()));
        let hosts =
            toward.settled.iter().copied().filter(|&it| self.can_host(it) && self.is_roomy(it));
        let on_trunk = trunk.and_then(|trunk| trunk.first().copied());
        on_trunk.or_else(|| hosts.take(FEWEST_SAMPLES).find(is_reached))
    }

    /// The node of every source below the singleton step, or of every shared instance.
    fn origins(&self) -> Vec<u32> {
        let (cx, mut origins, mut singletons) = (self.cx, Vec::new(), vec![self.singleton]);
        while let Some(singleton) = singletons.pop() {
            for pipeline in cx.layout.pipelines_into(singleton) {
                match pipeline.origin {
                    Origin::SingletonStep(below) => singletons.push(below),
                    Origin::Stream(stream) => {
                        let sources = &cx.network.scenario.streams[stream].sources;
                        origins.extend(sources.iter().map(|source| source.node.index() as u32));
                    }
                    Origin::Shared => {
                        let offers = cx.offers.iter().filter(|offer| offer.step == pipeline.step);
                        origins.extend(offers.flat_map(|it| it.instances()).map(|it| it.node));
                    }
                }
            }
        }
        origins
    }

    /// The cheapest first hop to the reader, and the cost of the whole route.
    fn onward(&self, toward: &ShortestPaths, node: u32) -> Option<(u32, f64)> {
        let (network, pricing) = (self.cx.network, self.cx.pricing(self.tolls));
        let price = |hop| Some(pricing.hop(&self.cx.path_cache.empty, node, hop, PathCache::UNIT));
        match toward.next(network, node) {
            _ if node == toward.root => Some((node, 0.0)),
            Some(hop) => Some((hop.to, toward.cost(network, node).main)),
            None => toward.best_hop(network, node, price).map(|(hop, cost)| (hop.to, cost.main)),
        }
    }

    /// The best hosts first. Unless `is_wary`, origins count as having room: their rows need no link.
    pub(crate) fn ranked(&self, is_wary: bool) -> Vec<u32> {
        let (cx, origins, toward) =
            (self.cx, self.origins(), self.cx.shortest(self.reader, self.tolls, true));
        let affordable = cx.budget.total / 8 / cx.network.pass_steps().max(1);
        let stride = origins.len().div_ceil(affordable.clamp(FEWEST_SAMPLES, MOST_SAMPLES)).max(1);
        let samples: Vec<u32> = origins.iter().copied().step_by(stride).collect();
        let remembered: Vec<Rc<ShortestPaths>> =
            samples.iter().map(|&node| self.cx.shortest(node, self.tolls, false)).collect();
        let (is_early, count) = (self.is_early(), samples.len().max(1) as f64);
        let (weight_in, weight_out) = match self.pays_by_bytes() {
            true => (self.bytes_in() / count, self.bytes_out()),
            false => (1.0, count),
        };
        let rate = |node: u32| {
            let arriving: f64 =
                remembered.iter().map(|shortest| shortest.cost(cx.network, node).main).sum();
            let (_, onward) = self.onward(&toward, node).filter(|_| arriving.is_finite())?;
            let rank = f64::from(toward.rank(cx.network, node));
            let tie = if is_early { f64::from(NONE) - rank } else { rank };
            let cost = Cost { main: weight_in * arriving + weight_out * onward, tie };
            let is_origin = origins.len() <= MOST_SAMPLES && origins.contains(&node);
            let may_fit = is_origin && (!is_wary || self.is_roomy_for_the_rest(node));
            Some((!self.is_roomy(node) && !may_fit, cost.key(), node))
        };
        let reached = remembered.first().map_or(&toward.settled, |shortest| &shortest.settled);
        cx.budget.spend(reached.len() * (1 + remembered.len() / 4));
        let mut rated: Vec<_> =
            reached.iter().copied().filter(|&node| self.can_host(node)).filter_map(rate).collect();
        rated.sort_unstable();
        // Samples can meet where the rest would have to make a detour, or cannot go at all.
        let mut nodes =
            if stride > 1 { self.trunk(&toward, &origins, is_early) } else { Vec::new() };
        let mut ranked = rated.iter().map(|it| it.2);
        nodes.extend(ranked.by_ref().take(CANDIDATES));
        nodes.extend(ranked.find(|&node| node == self.reader));
        nodes
    }

    /// The hosts that the routes of all origins cross.
    fn trunk(&self, toward: &ShortestPaths, origins: &[u32], is_early: bool) -> Vec<u32> {
        let (network, next) = (self.cx.network, |node| self.onward(toward, node).map(|it| it.0));
        // The route of a node that was passed before leads to the meeting point so far.
        let mut passed = foldhash::HashSet::default();
        let meet = |mut a: u32, &b: &u32| {
            let mut b = b;
            while a != b && a != toward.root && !passed.contains(&b) {
                let later =
                    if toward.rank(network, a) > toward.rank(network, b) { &mut a } else { &mut b };
                passed.extend((network.core_of[*later as usize] != NONE).then_some(*later));
                *later = next(*later)?;
            }
            Some(a)
        };
        let first = origins.iter().try_fold(origins[0], meet);
        let trunk = std::iter::successors(first, |&node| next(node).filter(|&next| next != node));
        let mut hosts: Vec<u32> =
            trunk.filter(|&node| self.can_host(node) && self.is_roomy(node)).collect();
        let step = &self.cx.job.query.steps[self.step().step];
        let saves_energy = self.pays_by_bytes()
            && step.operation != Operation::Union
            && self.bytes_out() < self.bytes_in();
        if !is_early && !saves_energy {
            hosts.reverse();
        }
        hosts.truncate(2);
        hosts
    }
}
