//! Ejection chains: takes load off a node, and off those that this overloads in turn.

use super::forest::{Forest, Mark};

/// The longest chain of each round. Short ones come first, since they cost the least latency.
const ROUNDS: [u32; 9] = [0, 0, 1, 2, 4, 8, 16, 64, 200];
/// Chains of this length may also empty a relay, or turn a branch around.
const DRASTIC: u32 = 2;
/// A branch looks this many nodes down for another way out, for each link of the chain.
const TURNED_PER_LINK: usize = 16;
/// The work that mending may take: a fixed amount, and more for each link of the network.
const BUDGET: (u64, u64) = (20_000_000, 100);

fn budget(forest: &Forest) -> u64 {
    BUDGET.0 + BUDGET.1 * forest.net.graph.edges().len() as u64
}

/// One way to lessen what a node receives.
#[derive(Clone, Copy)]
enum Remedy {
    /// A forwarder starts to merge.
    Merge(u32),
    /// The branch of `top` leaves by `exit`. If that starts further down, the way there is reversed.
    Reroute { top: u32, exit: u32 },
    /// All children leave a relay, which then sends nothing.
    Empty(u32),
}

/// The search for ejection chains in one tree.
pub(super) struct Relief<'f, 'a> {
    pub(super) forest: &'f mut Forest<'a>,
    /// As of the last [`survey`](Self::survey). It only ranks remedies, so it may be stale.
    pub(super) onward_ms: Vec<f64>,
    /// No remedy may raise the cost beyond this.
    pub(super) most_cost_ms: f64,
    /// No forwarder may start to merge beyond this.
    pub(super) most_aggregators: i64,
    /// The work at which the search stops.
    pub(super) deadline: u64,
    /// By node: the link that it leaves only as a last resort. May be empty.
    wanted: &'f [u32],
    /// The last search in which each node was on the chain, or could not be relieved.
    tried_in: Vec<u64>,
    search: u64,
}

impl<'f, 'a> Relief<'f, 'a> {
    pub(super) fn new(forest: &'f mut Forest<'a>, wanted: &'f [u32]) -> Self {
        let (graph, deadline) = (forest.net.graph, forest.work + budget(forest));
        let (tried_in, onward_ms) = (vec![0; graph.node_count()], Vec::new());
        Self {
            forest,
            onward_ms,
            most_cost_ms: f64::INFINITY,
            most_aggregators: i64::MAX,
            deadline,
            wanted,
            tried_in,
            search: 0,
        }
    }

    /// Brings the latencies up to date, and returns the nodes from the top down.
    pub(super) fn survey(&mut self) -> Vec<u32> {
        let order = self.forest.top_down();
        self.onward_ms = self.forest.onward_ms(&order);
        order
    }

    pub(super) fn is_spent(&self) -> bool {
        self.forest.work > self.deadline
    }

    /// Removes every overload that it can, and then the aggregators beyond the limit.
    pub(super) fn mend(&mut self) {
        for chain in ROUNDS {
            while self.forest.totals.excess > 0 && !self.is_spent() {
                let (before, order) = (self.forest.totals.excess, self.survey());
                self.search += 1;
                self.forest.work += order.len() as u64;
                for node in order.into_iter().rev().chain([self.forest.net.sink]) {
                    self.relieve(node, self.forest.net.room[node as usize], chain);
                    self.forest.commit();
                }
                // Each round but the last hands on what it leaves.
                if self.forest.totals.excess == before || Some(&chain) != ROUNDS.last() {
                    break;
                }
            }
        }
        if self.forest.totals.excess == 0 {
            self.thin_out();
        }
    }

    /// Does without the aggregators that save the least, until few enough are left.
    fn thin_out(&mut self) {
        for chain in ROUNDS {
            if self.forest.extra_aggregators() == 0 {
                return;
            }
            // Most dismissals fail, so the short chains would leave nothing for the long ones.
            self.deadline = self.forest.work + budget(self.forest) / 2;
            let mut nodes = self.survey();
            let forest = &mut *self.forest;
            // Otherwise a move could make any leaf an aggregator again.
            for &node in &nodes {
                if forest.slot(node).merges && !forest.is_aggregator(node) {
                    forest.switch_role(node);
                }
            }
            nodes.retain(|&node| forest.is_aggregator(node));
            nodes.sort_by_key(|&node| forest.saving(node));
            for node in nodes {
                if self.forest.extra_aggregators() > 0 && self.forest.is_aggregator(node) {
                    self.dismiss(node, chain);
                }
            }
        }
    }

    /// Makes an aggregator a forwarder, or else sends its children elsewhere, if either fits.
    fn dismiss(&mut self, node: u32, chain: u32) {
        for sheds in [false, true] {
            let mark = self.forest.mark();
            (self.most_aggregators, self.search) = (mark.totals.aggregators - 1, self.search + 1);
            if self.is_spent() {
                return;
            } else if sheds {
                self.relieve(node, 0, chain);
            }
            self.forest.switch_role(node);
            if self.keep_if(mark, chain, |now| now.totals.aggregators < mark.totals.aggregators) {
                return;
            }
        }
    }

    /// Makes room for what was done since the mark. Keeps it all if that works and the tree is then
    /// as `is_good` asks, and otherwise goes back.
    pub(super) fn keep_if(
        &mut self,
        mark: Mark,
        chain: u32,
        is_good: impl Fn(&Forest) -> bool,
    ) -> bool {
        let is_kept = self.settle(mark, chain) && is_good(self.forest);
        if !is_kept {
            self.forest.roll_back(mark);
        }
        self.forest.commit();
        is_kept
    }

    /// Starts a new search for room for what was done since the mark.
    pub(super) fn settle(&mut self, mark: Mark, chain: u32) -> bool {
        self.search += 1;
        self.make_room(mark, chain)
    }

    /// Relieves the nodes that were strained since the mark.
    fn make_room(&mut self, mark: Mark, chain: u32) -> bool {
        // Relieving them may strain more, but settles those itself.
        (mark.strained..self.forest.strained.len()).all(|at| {
            let (node, most) = self.forest.strained[at];
            self.forest.slot(node).received <= most
                || (chain > 0
                    && self.tried_in[node as usize] != self.search
                    && self.relieve(node, most, chain - 1))
        })
    }

    /// Lowers what a node receives toward `most`, and says whether it got there.
    fn relieve(&mut self, node: u32, most: i64, chain: u32) -> bool {
        let received = |this: &Self| this.forest.slot(node).received;
        if received(self) <= most || self.is_spent() {
            return received(self) <= most;
        }
        self.tried_in[node as usize] = self.search;
        for remedy in self.remedies(node, received(self) - most, chain) {
            let (mark, before) = (self.forest.mark(), received(self));
            let helps = self.apply(remedy, chain)
                && received(self) < before
                && self.forest.totals.cost_ms < self.most_cost_ms
                && self.make_room(mark, chain)
                && received(self) < before;
            if !helps {
                self.forest.roll_back(mark);
            }
            if received(self) <= most || self.is_spent() {
                break;
            }
        }
        self.tried_in[node as usize] = if received(self) <= most { 0 } else { self.search };
        received(self) <= most
    }

    /// What might lessen a node's load by `needed`, from the least latency for each unit.
    fn remedies(&mut self, node: u32, needed: i64, chain: u32) -> Vec<Remedy> {
        let (forest, net) = (&*self.forest, self.forest.net);
        let allowance_ms = self.most_cost_ms - forest.totals.cost_ms;
        let (mut feeders, mut found) = (forest.children(node).collect::<Vec<u32>>(), Vec::new());
        let mut work = net.graph.arriving(node).len();
        while let Some(top) = feeders.pop() {
            let slot = forest.slot(top);
            let mut add = |class: u8, cost_ms: f64, freed: i64, remedy| {
                let rank = (class, cost_ms / freed.min(needed) as f64);
                found.extend((cost_ms < allowance_ms).then_some((rank, remedy)));
            };
            let mass = f64::from(slot.mass);
            if !forest.is_aggregator(top) && slot.received > 0 {
                feeders.extend(forest.children(top));
                work += net.graph.arriving(top).len();
                if !slot.merges && net.may_merge(top) && forest.saving(top) > 0 {
                    add(0, mass * net.hop_cost_ms, forest.saving(top), Remedy::Merge(top));
                }
            } else if !net.is_source(top) && chain >= DRASTIC {
                add(4, 0.0, forest.sends(top), Remedy::Empty(top));
            }
            let class = 1 + u8::from(self.wanted.get(top as usize) == Some(&slot.link));
            let via = |link| net.detour_ms(link) + self.onward_ms[net.parent(link) as usize];
            for start in self.branch(top, chain) {
                work += 1 + net.graph.leaving(start).len();
                let is_exit = |&exit: &u32| {
                    exit != forest.slot(start).link && forest.slot(net.parent(exit)).parent != start
                };
                for exit in net.exits(start).filter(is_exit) {
                    let class = if start == top { class } else { 3 };
                    let cost_ms = mass * (via(exit) - via(slot.link));
                    add(class, cost_ms, forest.sends(top), Remedy::Reroute { top, exit });
                }
            }
        }
        self.forest.work += (work + found.len()) as u64;
        found.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        found.into_iter().map(|(_, remedy)| remedy).collect()
    }

    /// A node, and for a long chain the nearest below it to which it could send in turn.
    fn branch(&self, top: u32, chain: u32) -> impl Iterator<Item = u32> {
        let (forest, net) = (&*self.forest, self.forest.net);
        let most = if chain >= DRASTIC { TURNED_PER_LINK * chain as usize } else { 0 };
        let (mut below, mut node, mut next) = (Vec::new(), top, 0);
        while below.len() < most {
            let receivers = net.exits(node).map(|link| net.parent(link));
            below.extend(receivers.filter(|&child| forest.slot(child).parent == node));
            let Some(&child) = below.get(next) else { break };
            (node, next) = (child, next + 1);
        }
        [top].into_iter().chain(below)
    }

    /// Returns false if the remedy does not apply any more. The caller then rolls back.
    fn apply(&mut self, remedy: Remedy, chain: u32) -> bool {
        let net = self.forest.net;
        match remedy {
            Remedy::Merge(node) => {
                self.forest.switch_role(node);
                self.forest.totals.aggregators <= self.most_aggregators
            }
            Remedy::Empty(node) => {
                self.tried_in[node as usize] != self.search && self.relieve(node, 0, chain - 1)
            }
            Remedy::Reroute { top, mut exit } => loop {
                let node = net.edge(exit).from;
                let above = self.forest.slot(node).parent;
                if !self.forest.take(exit) {
                    break false;
                } else if node == top {
                    break true;
                }
                match net.graph.find(above, node).filter(|&link| net.is_usable(link)) {
                    Some(reversed) => exit = reversed,
                    None => break false,
                }
            },
        }
    }
}
