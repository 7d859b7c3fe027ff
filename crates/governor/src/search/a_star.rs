//! Where the two phases get stuck, this backtracks and chooses a branch's route and operators together.
//!
//! It is an A* search over pairs of a node and a stage, within the free slots, capacity and bandwidth.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use tributary_model::OperatorKind as Kind;

use crate::NONE;
use crate::context::Context;
use crate::draft::{Draft, Move, Pipeline, Start};
use crate::graph::{Cost, Excess, Hop, Load, ShortestPaths, TOLL_MS, Tolls, planned_ms};
use crate::objectives::{Latency, Pricing};
use crate::repair::OldRoute;

/// The weight of the policy's position, so that it decides first between routes of equal cost.
const POSITION_WEIGHT: f64 = 1e6;
/// On a complete network, how many hosts or combiners an origin tries beyond its links.
const NEARBY: usize = 24;

/// One branch, and how to price its routes.
pub(crate) struct PathQuery<'a> {
    pub(crate) cx: &'a Context<'a>,
    pub(crate) start: Start,
    pub(crate) pricing: Pricing<'a>,
    pub(crate) shortest: &'a ShortestPaths,
    /// The cost of a shortest path, times this, is a lower bound on the rest of a route.
    pub(crate) bound_factor: f64,
    /// Its route in the plan under repair, whose hops are free.
    pub(crate) old: Option<&'a OldRoute>,
    /// A node to keep off, or `NONE`.
    pub(crate) banned: u32,
    /// The limits to overlook, to find out which one binds.
    pub(crate) overlooks: fn(&Excess) -> bool,
    /// If set, passing a limit costs a toll, and these on top.
    pub(crate) fines: Option<&'a Tolls>,
    pub(crate) most_steps: usize,
}

impl<'a> PathQuery<'a> {
    /// Asks for the route of least latency within all limits. `shortest` has the fastest paths.
    pub(crate) fn fastest(
        cx: &'a Context,
        start: Start,
        shortest: &'a ShortestPaths,
        most_steps: usize,
    ) -> Self {
        Self {
            cx,
            start,
            pricing: Pricing::new(cx.network, &Latency),
            shortest,
            bound_factor: 1.0,
            old: None,
            banned: NONE,
            overlooks: |_| false,
            fines: None,
            most_steps,
        }
    }
}

/// A partial route that has reached a node at some stage.
#[derive(Clone, Copy)]
struct Label {
    node: u32,
    stage: u16,
    /// The slots that the route has taken on this node.
    taken: u16,
    cost: Cost,
    before: u32,
    by: Option<Move>,
    /// The instance at which the route ends, or `NONE` if it goes on.
    end: u32,
}

/// The buffers of the A* search, which are reused between branches.
#[derive(Default)]
pub(crate) struct Search {
    labels: Vec<Label>,
    best: HashMap<(u32, u16, u16), Cost>,
    open: BinaryHeap<Reverse<(u128, u32)>>,
    pub(crate) moves: Vec<Move>,
    /// What the last search cost.
    pub(crate) steps: usize,
}

struct Run<'a> {
    search: &'a mut Search,
    ask: &'a PathQuery<'a>,
    draft: &'a Draft<'a>,
    pipeline: &'a Pipeline,
    rate: f64,
    target: u32,
}

impl Search {
    /// Fills `moves` with the cheapest route, and returns the instance at its end.
    pub(crate) fn run(&mut self, draft: &Draft, ask: &PathQuery) -> Option<u32> {
        self.labels.clear();
        self.open.clear();
        if self.best.capacity() > 1024 {
            self.best = HashMap::default();
        }
        self.best.clear();
        self.steps = 0;
        let branch = &draft.branches[ask.start.branch];
        let (pipeline, target) = (draft.layout.pipeline(branch), draft.target(ask.start.branch));
        let (node, stage, cost) = (branch.node, ask.start.stage as u16, Cost::default());
        let mut run = Run { search: self, ask, draft, pipeline, rate: branch.rate, target };
        run.offer(Label { node, stage, taken: 0, cost, before: NONE, by: None, end: NONE });
        let found = run.until_an_end();
        ask.cx.budget.spend(self.steps);
        let way =
            std::iter::successors(found, |label| self.labels.get(label.before as usize).copied());
        self.moves.clear();
        self.moves.extend(way.filter_map(|label| label.by));
        self.moves.reverse();
        found.map(|label| label.end)
    }
}

impl Run<'_> {
    fn until_an_end(&mut self) -> Option<Label> {
        while let Some(Reverse((_, number))) = self.search.open.pop() {
            let label = self.search.labels[number as usize];
            if label.end != NONE {
                return Some(label);
            }
            if self.search.steps > self.ask.most_steps {
                return None;
            }
            if label.cost <= self.search.best[&(label.node, label.stage, label.taken)] {
                self.expand(Label { before: number, by: None, ..label });
            }
        }
        None
    }

    fn offer(&mut self, label: Label) {
        self.search.steps += 2;
        let mut estimate = label.cost;
        if label.end == NONE {
            let Some(bound) = self.bound(label.node) else { return };
            let best = self.search.best.entry((label.node, label.stage, label.taken));
            let best = best.or_insert(Cost::INFINITE);
            if label.cost >= *best {
                return;
            }
            *best = label.cost;
            estimate.main += bound;
        }
        self.search.open.push(Reverse((estimate.key(), self.search.labels.len() as u32)));
        self.search.labels.push(label);
    }

    /// The least that the rest costs from a node; nothing if it has no route.
    fn bound(&self, node: u32) -> Option<f64> {
        let (network, shortest) = (self.draft.network, self.ask.shortest);
        let rest = match shortest.cost(network, node).main {
            f64::INFINITY if node == self.draft.branches[self.ask.start.branch].node => 0.0,
            f64::INFINITY if !network.is_complete => return None,
            f64::INFINITY if !self.ask.pricing.objective.is_latency() => 0.0,
            f64::INFINITY => planned_ms(network.nodes, node, shortest.root).min(f64::MAX),
            rest => rest,
        };
        Some(rest * self.ask.bound_factor)
    }

    /// Offers a label's successors. `from` is their template, and points back to that label.
    fn expand(&mut self, from: Label) {
        let (draft, pipeline, stage) = (self.draft, self.pipeline, usize::from(from.stage));
        let load = draft.layout.load_at(pipeline, self.rate, stage);
        let is_at_singleton = from.node == draft.instance(self.target).node;
        if is_at_singleton && stage >= pipeline.chain.len() {
            return self.offer(Label { end: self.target, ..from });
        }
        let next = pipeline.chain.get(stage).copied().or(pipeline.combiner);
        if let Some(template) = next.filter(|&template| draft.allows(template, from.node)) {
            self.run_here(from, template, load.rows);
        }
        for hop in draft.network.hops_from(from.node) {
            self.go(from, hop, load);
        }
        if draft.network.is_complete {
            for to in self.further_nodes(from, load) {
                let hop = draft.network.hop(from.node, to).filter(|hop| hop.link == NONE);
                if let Some(hop) = hop.filter(|_| to != from.node) {
                    self.go(from, hop, load);
                }
            }
        }
    }

    fn run_here(&mut self, from: Label, template: u16, rows: f64) {
        let (draft, stage) = (self.draft, usize::from(from.stage));
        let is_in_chain = stage < self.pipeline.chain.len();
        let was_elsewhere = self.ask.old.is_some_and(|old| !old.ran(stage, from.node));
        let moved = if was_elsewhere && is_in_chain { 1e3 * POSITION_WEIGHT } else { 0.0 };
        let prefers_own =
            is_in_chain && !self.ask.cx.tactics.shares_instances && self.ask.old.is_none();
        let other_choice = |is_new: bool| if is_new == prefers_own { moved } else { moved + 0.5 };
        for instance in draft.instances(from.node, template, draft.copy_of(self.ask.start)) {
            if let Some(rest) = self.join(instance, stage, rows) {
                let cost = from.cost + rest + Cost { main: 0.0, tie: other_choice(false) };
                self.offer(Label { cost, end: instance, ..from });
            }
        }
        let has_slot = draft.usage.free_slots[from.node as usize] > i32::from(from.taken);
        let lack = Excess::Slots { node: from.node, by: 1 };
        let may_open = has_slot || (is_in_chain && (self.ask.overlooks)(&lack));
        if stage <= self.pipeline.chain.len() && may_open {
            let main = self.ask.pricing.operator(from.node, rows, true);
            let cost = from.cost + Cost { main, tie: other_choice(true) };
            let by = Some(if is_in_chain { Move::Run } else { Move::Combine });
            self.offer(Label { stage: from.stage + 1, taken: from.taken + 1, cost, by, ..from });
        }
    }

    fn go(&mut self, from: Label, hop: Hop, load: Load) {
        match self.price(from.node, hop, load, usize::from(from.stage)) {
            Some(price) => {
                let (cost, by) = (from.cost + price, Some(Move::Hop(hop)));
                self.offer(Label { node: hop.to, taken: 0, cost, by, ..from });
            }
            None => self.search.steps += 1,
        }
    }

    /// Nothing if the hop is closed.
    fn price(&self, from: u32, hop: Hop, load: Load, stage: usize) -> Option<Cost> {
        let (ask, usage) = (self.ask, &self.draft.usage);
        let excess = usage.excess(self.draft.network, hop, load);
        let carrier = self.pipeline.carriers[stage.min(self.pipeline.carriers.len() - 1)];
        if hop.to == ask.banned
            || self.draft.layout.bars(carrier, from, hop.to)
            || excess.is_some_and(|excess| !(ask.overlooks)(&excess))
        {
            return None;
        }
        let mut cost = ask.pricing.hop(usage, from, hop, load);
        if ask.old.is_some_and(|old| old.crossed(from, hop.to)) {
            cost.main = ask.pricing.tolls.map_or(0.0, |tolls| tolls.on(hop));
        }
        if let Some(fines) = ask.fines {
            // Where streams compete for room, a stream should arrive reduced, even if it would fit as it is.
            let least =
                self.draft.layout.rate_at(self.pipeline, self.rate, self.pipeline.chain.len());
            let surplus = ((load.rows - least) / self.rate).max(0.0);
            cost.main += fines.on(hop) * (1e-3 * surplus + f64::from(excess.is_some()));
            cost.main += TOLL_MS * f64::from(excess.is_some());
        }
        let operators = self.pipeline.chain.len();
        let misplaced = match ask.cx.tactics.non_blocking.is_late() {
            true => stage.min(operators),
            false => operators.saturating_sub(stage),
        };
        let is_uncombined = self.pipeline.combiner.is_some() && stage <= operators;
        cost.tie += POSITION_WEIGHT * (misplaced + usize::from(is_uncombined)) as f64;
        Some(cost)
    }

    /// What it costs to send more rows into an instance and on from there, if they fit.
    fn join(&mut self, instance: u32, mut stage: usize, mut rows: f64) -> Option<Cost> {
        let (draft, mut cost) = (self.draft, Cost::default());
        for instance in draft.onward(instance).take_while(|instance| instance.next != NONE) {
            self.search.steps += 1;
            let template = draft.layout.template(instance.template);
            if template.kind != Some(Kind::Forward) {
                cost.main += self.ask.pricing.operator(instance.node, rows, false);
                stage += 1;
            }
            rows = template.passes(instance.inflow, rows);
            if let Some(hop) = draft.hop_of(instance) {
                cost = cost
                    + self.price(instance.node, hop, Load::of(rows, template.row_bytes), stage)?;
            }
        }
        Some(cost)
    }

    /// On a complete network: the singleton step, the nodes of the old route, and hosts or combiners on the way.
    fn further_nodes(&mut self, from: Label, load: Load) -> Vec<u32> {
        let (draft, singleton, stage) =
            (self.draft, self.ask.shortest.root, usize::from(from.stage));
        let mut nodes = vec![singleton];
        nodes.extend(self.ask.old.iter().flat_map(|old| old.nodes()));
        let origin = draft.branches[self.ask.start.branch].node;
        if from.node != origin && !nodes[1..].contains(&from.node) {
            return nodes;
        }
        // Looking at all nodes is for a branch that has run out of other choices.
        if let Some(&template) = self.pipeline.chain.get(stage).filter(|_| self.ask.fines.is_some())
        {
            let copy = draft.copy_of(self.ask.start);
            let can_run = |&node: &u32| {
                (draft.usage.free_slots[node as usize] > 0
                    || draft.instances(node, template, copy).next().is_some())
                    && draft.allows(template, node)
            };
            self.search.steps += draft.usage.free_slots.len() / 8;
            let hosts = (0..draft.usage.free_slots.len() as u32).filter(can_run);
            nodes.extend(self.on_the_way(from.node, hosts, load));
        }
        let may_combine = stage >= self.pipeline.chain.len() || from.taken == 0;
        if let Some(combiner) = self.pipeline.combiner.filter(|_| may_combine) {
            self.search.steps += draft.instances.len() / 16;
            let combiners = draft.open().filter(|instance| instance.template == combiner);
            nodes.extend(self.on_the_way(from.node, combiners.map(|it| it.node), load));
        }
        nodes
    }

    /// Of these nodes, those that have room and are the least detour.
    fn on_the_way(&self, from: u32, nodes: impl Iterator<Item = u32>, load: Load) -> Vec<u32> {
        let (draft, singleton) = (self.draft, self.ask.shortest.root);
        let roomy = nodes.filter(|&node| draft.usage.room(draft.network, node) >= load.rows);
        let ms = |from, to| planned_ms(draft.network.nodes, from, to);
        let mut ranked: Vec<_> =
            roomy.map(|node| ((ms(from, node) + ms(node, singleton)).to_bits(), node)).collect();
        if ranked.len() > NEARBY {
            ranked.select_nth_unstable(NEARBY);
        }
        ranked.iter().take(NEARBY).map(|it| it.1).collect()
    }
}
