//! When local moves are not enough: take over a fresh tree, and undo all of it that does not pay.

use tributary_model::{Failure, Message, NodeId, Progress, Request, Tree};

use super::RepairSettings;
use super::search::Search;
use super::state::{LoadedLink, State, Wiring};
use crate::NO_PARENT;

/// Each return to an old parent frees room for others.
const ROUNDS: usize = 4;

/// A fresh placement of a live tree's network.
pub(super) struct Fresh {
    /// In the live tree's numbers, ordered by node.
    links: Vec<LoadedLink>,
    pub(super) warnings: Vec<Message>,
}

impl Fresh {
    pub(super) fn of(
        state: &State,
        settings: &RepairSettings,
        progress: Progress,
    ) -> Result<Self, Failure> {
        let RepairSettings { effort, seed, .. } = *settings;
        let (topology, numbers) =
            (state.network.topology(), state.network.all().collect::<Vec<u32>>());
        let sink = NodeId::new(numbers.partition_point(|&node| node < state.sink) as u32);
        let request = Request { topology: &topology, sink, limits: state.limits, seed, progress };
        let placed = crate::default_tree(&request, effort)?;
        if let Some(refusal) = request.unusable_links(&placed.tree) {
            return Err(Failure::Refused(refusal));
        }
        Ok(Self { links: links(&placed.tree, |node| numbers[node]), warnings: placed.warnings })
    }
}

/// A tree's links under other numbers.
pub(super) fn links(tree: &Tree, number: impl Fn(usize) -> u32) -> Vec<LoadedLink> {
    let links = tree.links().iter();
    links.map(|it| (number(it.node.index()), number(it.parent.index()), it.load)).collect()
}

impl Search<'_> {
    /// Replaces the tree.
    pub(super) fn take_over(&mut self, fresh: &Fresh) {
        // Leaves first, and then the root first, so that no subtree is walked more than once.
        let mut nodes: Vec<u32> = (0..self.state.network.len() as u32).collect();
        nodes.sort_by_key(|&node| !self.state.slot(node).depth);
        nodes.iter().for_each(|&node| self.state.rewire(node, &[]));
        let mut by_parent = fresh.links.clone();
        by_parent.sort_by_key(|link| link.1);
        let mut waiting = vec![self.state.sink];
        while let Some(parent) = waiting.pop() {
            let children = &by_parent[by_parent.partition_point(|link| link.1 < parent)..];
            for &(node, ..) in children.iter().take_while(|link| link.1 == parent) {
                if self.state.slot(node).parent == NO_PARENT {
                    let own = &fresh.links[fresh.links.partition_point(|link| link.0 < node)..];
                    let own = own.iter().take_while(|link| link.0 == node);
                    let wiring: Wiring = own.map(|link| (link.1, link.2)).collect();
                    self.state.rewire(node, &wiring);
                    waiting.push(node);
                }
            }
        }
    }

    /// Gives nodes their old parents back, where that costs them and all below them less than the
    /// minimum gain.
    pub(super) fn go_back(&mut self) {
        let old =
            |(&node, origin): (&u32, &Wiring)| (origin.len() == 1).then(|| (node, origin[0].0));
        let mut moved: Vec<(u32, u32)> = self.state.origins.iter().filter_map(old).collect();
        moved.sort_by_key(|&(node, _)| !self.state.slot(node).mass);
        for _ in 0..ROUNDS {
            moved.retain(|&(node, home)| self.state.has_moved(node) && !self.return_to(node, home));
        }
    }

    fn is_shallow(&self, node: u32) -> bool {
        self.state.slot(node).depth + self.state.height(node) <= self.preferences.depth
    }

    fn return_to(&mut self, node: u32, home: u32) -> bool {
        let (state, min_gain_ms) = (&*self.state, self.preferences.min_gain_ms);
        let (before, mark, away) = (state.totals, state.mark(), state.slot(node).parent);
        let loss_ms =
            state.slot(home).latency_ms + state.link_ms(node, home) - state.slot(node).latency_ms;
        if loss_ms * f64::from(state.slot(node).mass) > min_gain_ms || !state.reaches_sink(home) {
            return false;
        }
        // One that has come here anyway may as well go elsewhere.
        let is_guest = |&child: &u32| {
            state.has_moved(child)
                && state.spare(home) + state.load_on(child, home) >= state.send(node)
        };
        let guests = state.slot(home).children.iter().copied().take(256).filter(is_guest);
        let guest = guests.min_by_key(|&child| state.slot(child).mass);
        let guest = guest.filter(|_| state.spare(home) < state.send(node));
        [node].into_iter().chain(guest).for_each(|node| self.state.rewire(node, &[]));
        self.hints.push(away);
        let done = self.join(self.seeker(node), home)
            && self.is_shallow(node)
            && guest.is_none_or(|guest| self.attach(guest, 0) && self.is_shallow(guest))
            && self.state.totals.latency_ms - before.latency_ms <= min_gain_ms;
        self.hints.pop();
        match done {
            true => self.prune(away),
            false => self.state.roll_back(mark),
        }
        done
    }
}
