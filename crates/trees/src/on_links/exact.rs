//! Branch and bound over every tree of whole streams.
//!
//! Nodes that carry a stream get their links one by one, the one with the fewest options first.
//! Loads, aggregators, depth and cost only grow on the way, so a part that breaks a limit, or costs
//! as much as the best tree, ends its branch.

use super::forest::Forest;
use super::net::{NO_LINK, Net};

/// The search recurses once for each node.
pub(super) const MAX_NODES: usize = 1000;

/// The result of the search.
pub(super) struct Verdict<'a> {
    /// The best tree that costs less than the bound.
    pub(super) best: Option<Forest<'a>>,
    /// Whether the search covered every tree.
    pub(super) is_complete: bool,
}

/// A link that a node could take, and the cost of the tree with it.
#[derive(Clone, Copy)]
struct Choice {
    link: u32,
    /// Whether the receiver, which has had no stream so far, is to forward.
    forwards: bool,
    cost_ms: f64,
}

/// Looks for the fastest tree below `bound_ms`, until `is_spent` says so of the work done.
pub(super) fn search<'a>(
    net: &'a Net<'a>,
    bound_ms: f64,
    is_spent: &dyn Fn(u64) -> bool,
) -> Verdict<'a> {
    let forest = Forest::new(net, &vec![NO_LINK; net.graph.node_count()], |_| true);
    let mut search = Search { forest, bound_ms, best: None, is_spent };
    let is_complete = search.branch();
    Verdict { best: search.best, is_complete }
}

struct Search<'a, 's> {
    forest: Forest<'a>,
    bound_ms: f64,
    best: Option<Forest<'a>>,
    is_spent: &'s dyn Fn(u64) -> bool,
}

impl Search<'_, '_> {
    /// Returns false if it was cut short.
    fn branch(&mut self) -> bool {
        let (net, cost_ms) = (self.forest.net, self.forest.totals.cost_ms);
        let (mut least_ms, mut fewest) = (cost_ms, None);
        let most_ms = |this: &Self| this.bound_ms * (1.0 - 1e-9) - 1e-12;
        self.forest.work += net.all().len() as u64;
        for node in net.all().filter(|&node| node != net.sink) {
            let slot = *self.forest.slot(node);
            if slot.link != NO_LINK || slot.mass == 0 {
                continue;
            }
            let choices = self.choices(node, most_ms(self));
            let Some(cheapest) = choices.first() else { return true };
            // Two choices may delay the same streams, by making one node an aggregator. So the
            // bound adds up only what each does to its own.
            let own_ms = |choice: &Choice| f64::from(slot.mass) * self.onward_ms(choice.link);
            least_ms += choices.iter().map(own_ms).fold(f64::INFINITY, f64::min);
            let regret_ms = choices.get(1).map_or(0.0, |next| next.cost_ms - cheapest.cost_ms);
            let rank = (choices.len().min(3), -regret_ms);
            if fewest.as_ref().is_none_or(|(best, _)| rank < *best) {
                fewest = Some((rank, choices));
            }
        }
        let Some((_, choices)) = fewest else {
            if cost_ms < most_ms(self) {
                let links: Vec<u32> = net.all().map(|node| self.forest.slot(node).link).collect();
                self.best = Some(Forest::new(net, &links, |node| self.forest.slot(node).merges));
                self.bound_ms = cost_ms;
            }
            return true;
        };
        choices.into_iter().all(|choice| {
            if least_ms.max(choice.cost_ms) >= most_ms(self) {
                return true;
            }
            let mark = self.forest.mark();
            self.make(choice.link, choice.forwards);
            tributary_model::interrupt::point();
            let is_complete = !(self.is_spent)(self.forest.work) && self.branch();
            self.forest.roll_back(mark);
            is_complete
        })
    }

    /// The choices that keep every limit and cost less than `most_ms`, the cheapest first.
    fn choices(&mut self, node: u32, most_ms: f64) -> Vec<Choice> {
        let (net, mut choices) = (self.forest.net, Vec::new());
        for link in net.exits(node) {
            let above = self.forest.slot(net.parent(link));
            let has_roles = net.merging_costs() && above.merges && above.received == 0;
            for forwards in [false, true].into_iter().take(1 + usize::from(has_roles)) {
                let mark = self.forest.mark();
                let fits = self.make(link, forwards) && self.forest.fits();
                let cost_ms = self.forest.totals.cost_ms;
                let choice = Choice { link, forwards, cost_ms };
                choices.extend((fits && cost_ms < most_ms).then_some(choice));
                self.forest.roll_back(mark);
            }
        }
        choices.sort_by(|a, b| a.cost_ms.total_cmp(&b.cost_ms));
        choices
    }

    fn make(&mut self, link: u32, forwards: bool) -> bool {
        if forwards {
            self.forest.switch_role(self.forest.net.parent(link));
        }
        self.forest.take(link)
    }

    /// What a stream loses on this link, and on those that are chosen beyond it.
    fn onward_ms(&self, link: u32) -> f64 {
        let (net, forest) = (self.forest.net, &self.forest);
        let next =
            |&link: &u32| Some(forest.slot(net.parent(link)).link).filter(|&it| it != NO_LINK);
        let hop_ms =
            |link| if forest.is_aggregator(net.parent(link)) { net.hop_cost_ms } else { 0.0 };
        std::iter::successors(Some(link), next).map(|link| net.detour_ms(link) + hop_ms(link)).sum()
    }
}
