//! Where the two phases get stuck, this backs up and chooses a branch's route and operators together.
//!
//! It is an A* search over pairs of a node and a stage, within what the books have left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use tributary_model::OperatorKind as Kind;

use super::NONE;
use super::books::{Excess, Load};
use super::context::Context;
use super::cost::{Cost, Goal, Pricing, TOLL_MS, Tolls};
use super::draft::{Draft, Move, Start};
use super::field::Field;
use super::layout::Leg;
use super::network::{Hop, planned_ms};
use super::replay::OldWay;
use super::rules::Stance;

/// Among ways of equal cost, the stance counts before all other ties.
const STANCE: f64 = 1e6;
/// On a complete network, how many hosts or combiners an origin tries beyond its links.
const NEARBY: usize = 24;

/// One branch, and how to price its ways.
pub(super) struct Question<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) start: Start,
    pub(super) pricing: Pricing<'a>,
    pub(super) field: &'a Field,
    /// The field's costs times this are a bound on the rest of a way.
    pub(super) bound_factor: f64,
    /// Its way in the plan under repair, whose hops are free.
    pub(super) old: Option<&'a OldWay>,
    /// A node to keep off, or `NONE`.
    pub(super) banned: u32,
    /// The limits to overlook, to find out which one binds.
    pub(super) overlooks: fn(&Excess) -> bool,
    /// If set, passing a limit costs a toll, and these on top.
    pub(super) fines: Option<&'a Tolls>,
    pub(super) most_steps: usize,
}

#[derive(Clone, Copy)]
struct Label {
    node: u32,
    stage: u16,
    /// The slots that the way has taken on this node.
    taken: u16,
    cost: Cost,
    before: u32,
    by: Option<Move>,
    /// The station at which the way ends, or `NONE` if it goes on.
    end: u32,
}

/// Reused between branches.
#[derive(Default)]
pub(super) struct Search {
    labels: Vec<Label>,
    best: HashMap<(u32, u16, u16), Cost>,
    open: BinaryHeap<Reverse<((u64, u64), u32)>>,
    pub(super) moves: Vec<Move>,
    /// What the last search cost.
    pub(super) steps: usize,
}

struct Run<'a> {
    search: &'a mut Search,
    ask: &'a Question<'a>,
    draft: &'a Draft<'a>,
    leg: &'a Leg,
    rate: f64,
    target: u32,
}

impl Search {
    /// Fills `moves` with the cheapest way, and returns the station at its end.
    pub(super) fn run(&mut self, draft: &Draft, ask: &Question) -> Option<u32> {
        self.labels.clear();
        self.open.clear();
        if self.best.capacity() > 1024 {
            self.best = HashMap::default();
        }
        self.best.clear();
        self.steps = 0;
        let branch = &draft.branches[ask.start.branch];
        let (leg, target) =
            (&draft.layout.legs[usize::from(branch.leg)], draft.target(ask.start.branch));
        let (node, stage, cost) = (branch.node, ask.start.stage as u16, Cost::default());
        let mut run = Run { search: self, ask, draft, leg, rate: branch.rate, target };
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

    /// The least that the rest costs from a node; nothing if it has no way.
    fn bound(&self, node: u32) -> Option<f64> {
        let (network, field) = (self.draft.network, self.ask.field);
        let rest = match field.cost(network, node).main {
            f64::INFINITY if node == self.draft.branches[self.ask.start.branch].node => 0.0,
            f64::INFINITY if !network.is_complete => return None,
            f64::INFINITY if self.ask.pricing.goal != Goal::Latency => 0.0,
            f64::INFINITY => planned_ms(network.nodes, node, field.root).min(f64::MAX),
            rest => rest,
        };
        Some(rest * self.ask.bound_factor)
    }

    /// `from` is what all that follows has in common with the label that it follows.
    fn expand(&mut self, from: Label) {
        let (draft, leg, stage) = (self.draft, self.leg, usize::from(from.stage));
        let load = draft.layout.load_at(leg, self.rate, stage);
        let is_at_site = from.node == draft.station(self.target).node;
        if is_at_site && stage >= leg.chain.len() {
            return self.offer(Label { end: self.target, ..from });
        }
        let next = leg.chain.get(stage).copied().or(leg.combiner);
        if let Some(part) = next.filter(|&part| self.ask.cx.allows(part, from.node)) {
            self.run_here(from, part, load.rows);
        }
        for hop in draft.network.hops_from(from.node) {
            self.go(from, hop, load);
        }
        if draft.network.is_complete {
            for to in self.further_nodes(from, load) {
                let hop = draft.network.hop(from.node, to).filter(|hop| hop.link == NONE);
                hop.filter(|_| to != from.node)
                    .into_iter()
                    .for_each(|hop| self.go(from, hop, load));
            }
        }
    }

    fn run_here(&mut self, from: Label, part: u16, rows: f64) {
        let (draft, stage) = (self.draft, usize::from(from.stage));
        let is_in_chain = stage < self.leg.chain.len();
        let was_elsewhere = self.ask.old.is_some_and(|old| !old.ran(stage, from.node));
        let moved = if was_elsewhere && is_in_chain { 1e3 * STANCE } else { 0.0 };
        let prefers_own =
            is_in_chain && !self.ask.cx.tactics.shares_instances && self.ask.old.is_none();
        let other_choice = |is_new: bool| if is_new == prefers_own { moved } else { moved + 0.5 };
        for instance in draft.instances(from.node, part, draft.copy_of(self.ask.start)) {
            if let Some(rest) = self.join(instance, stage, rows) {
                let cost = from.cost + rest + Cost { main: 0.0, tie: other_choice(false) };
                self.offer(Label { cost, end: instance, ..from });
            }
        }
        let has_slot = draft.books.free_slots[from.node as usize] > i32::from(from.taken);
        let lack = Excess::Slots { node: from.node, by: 1 };
        if stage <= self.leg.chain.len()
            && (has_slot || (is_in_chain && (self.ask.overlooks)(&lack)))
        {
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
        let (ask, books) = (self.ask, &self.draft.books);
        let excess = books.excess(self.draft.network, hop, load);
        if hop.to == ask.banned || excess.is_some_and(|excess| !(ask.overlooks)(&excess)) {
            return None;
        }
        let mut cost = ask.pricing.hop(books, from, hop, load);
        if ask.old.is_some_and(|old| old.crossed(from, hop.to)) {
            cost.main = ask.pricing.tolls.map_or(0.0, |tolls| tolls.on(hop));
        }
        if let Some(fines) = ask.fines {
            // Where room is fought over, a stream should arrive reduced, even if it would fit as it is.
            let least = self.draft.layout.rate_at(self.leg, self.rate, self.leg.chain.len());
            let surplus = ((load.rows - least) / self.rate).max(0.0);
            cost.main += fines.on(hop) * (1e-3 * surplus + f64::from(excess.is_some()));
            cost.main += TOLL_MS * f64::from(excess.is_some());
        }
        let operators = self.leg.chain.len();
        let misplaced = match ask.cx.tactics.non_blocking {
            Stance::NearSource | Stance::SharedNodes => operators.saturating_sub(stage),
            Stance::NearSink | Stance::Once => stage.min(operators),
        };
        let is_uncombined = self.leg.combiner.is_some() && stage <= operators;
        cost.tie += STANCE * (misplaced + usize::from(is_uncombined)) as f64;
        Some(cost)
    }

    /// What it costs to send more rows into an instance and on from there, if they fit.
    fn join(&mut self, instance: u32, mut stage: usize, mut rows: f64) -> Option<Cost> {
        let (draft, mut cost) = (self.draft, Cost::default());
        for station in draft.onward(instance).take_while(|station| station.next != NONE) {
            self.search.steps += 1;
            let part = draft.layout.part(station.part);
            if part.kind != Some(Kind::Forward) {
                cost.main += self.ask.pricing.operator(station.node, rows, false);
                stage += 1;
            }
            rows = part.passes(station.inflow, rows);
            if let Some(hop) = draft.hop_of(station) {
                cost =
                    cost + self.price(station.node, hop, Load::of(rows, part.row_bytes), stage)?;
            }
        }
        Some(cost)
    }

    /// On a complete network: the site, the nodes of the old way, and hosts or combiners on the way.
    fn further_nodes(&mut self, from: Label, load: Load) -> Vec<u32> {
        let (draft, site, stage) = (self.draft, self.ask.field.root, usize::from(from.stage));
        let mut nodes = vec![site];
        nodes.extend(self.ask.old.iter().flat_map(|old| old.nodes()));
        if from.node != draft.branches[self.ask.start.branch].node
            && !nodes[1..].contains(&from.node)
        {
            return nodes;
        }
        // Looking at all nodes is for a branch that has run out of other choices.
        if let Some(&part) = self.leg.chain.get(stage).filter(|_| self.ask.fines.is_some()) {
            let copy = draft.copy_of(self.ask.start);
            let can_run = |&node: &u32| {
                (draft.books.free_slots[node as usize] > 0
                    || draft.instances(node, part, copy).next().is_some())
                    && self.ask.cx.allows(part, node)
            };
            self.search.steps += draft.books.free_slots.len() / 8;
            let hosts = (0..draft.books.free_slots.len() as u32).filter(can_run);
            nodes.extend(self.on_the_way(from.node, hosts, load));
        }
        if let Some(combiner) =
            self.leg.combiner.filter(|_| stage >= self.leg.chain.len() || from.taken == 0)
        {
            self.search.steps += draft.stations.len() / 16;
            let combiners = draft.open().filter(|station| station.part == combiner);
            nodes.extend(self.on_the_way(from.node, combiners.map(|it| it.node), load));
        }
        nodes
    }

    /// Those with room that are the least detour.
    fn on_the_way(&self, from: u32, nodes: impl Iterator<Item = u32>, load: Load) -> Vec<u32> {
        let (draft, site) = (self.draft, self.ask.field.root);
        let roomy = nodes.filter(|&node| draft.books.room(draft.network, node) >= load.rows);
        let ms = |from, to| planned_ms(draft.network.nodes, from, to);
        let mut ranked: Vec<_> =
            roomy.map(|node| ((ms(from, node) + ms(node, site)).to_bits(), node)).collect();
        if ranked.len() > NEARBY {
            ranked.select_nth_unstable(NEARBY);
        }
        ranked.iter().take(NEARBY).map(|it| it.1).collect()
    }
}
