//! The moves that a change forces: cut what breaks a limit, and find the orphans new parents.

use super::search::Search;
use super::state::Wiring;
use crate::NO_PARENT;
use crate::problem::SLACK;

/// How often the orphans that found no room try again, after others brought more.
const PASSES: usize = 4;
/// The most parts into which a repair splits a stream.
const MOST_PARTS: usize = 4096;

impl Search<'_> {
    /// Cuts every link at these nodes that breaks a limit. Returns those that now lack a parent.
    pub(super) fn cut_violations(&mut self, touched: &[u32]) -> Vec<u32> {
        let mut orphans = touched.to_vec();
        for &node in touched {
            let state = &*self.state;
            let (sent, due) = (state.parts(node).map(|part| part.1).sum::<f64>(), state.send(node));
            let is_wrong = !state.network.is_present(node)
                || (sent - due).abs() > SLACK * due
                || state.parts(node).any(|(parent, _)| !state.is_usable(node, parent))
                || (state.limits.no_split && state.parts(node).count() > 1)
                || state.limits.max_depth.is_some_and(|most| state.slot(node).depth > most);
            if is_wrong {
                orphans.extend(state.parts(node).map(|part| part.0));
                self.state.rewire(node, &[]);
            }
        }
        for &node in touched {
            self.shed(node, &mut orphans);
        }
        orphans.sort_unstable();
        orphans.dedup();
        orphans
    }

    /// Cuts as few children as bring a node within its room, and of those the ones that carry least.
    fn shed(&mut self, node: u32, orphans: &mut Vec<u32>) {
        let state = &*self.state;
        let mut excess = state.slot(node).received - state.room(node);
        if excess <= 0.0 {
            return;
        }
        let load = |child: &u32| (*child, state.load_on(*child, node), state.slot(*child).mass);
        let mut children: Vec<_> = state.slot(node).children.iter().map(load).collect();
        children.sort_by_key(|&(child, load, mass)| (load.to_bits(), !mass, child));
        while let Some(&(_, heaviest, _)) = children.last()
            && (excess > 0.0 || self.state.room(node) == 0.0)
        {
            let enough = children.partition_point(|child| child.1 < excess);
            let chosen = match heaviest >= excess {
                true => (enough..children.len()).min_by_key(|&at| children[at].2).unwrap_or(0),
                false => children.len() - 1,
            };
            let (child, load, _) = children.remove(chosen);
            orphans.extend(self.state.parts(child).map(|part| part.0).chain([child]));
            self.state.rewire(child, &[]);
            excess -= load;
        }
    }

    /// Takes relays that carry nothing out of the tree, from this node upward.
    pub(super) fn prune(&mut self, node: u32) {
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            if !self.state.carries(node) {
                waiting.extend(self.state.parts(node).map(|part| part.0));
                self.state.rewire(node, &[]);
            }
        }
    }

    /// Finds parents for those of these nodes that need one. Returns the ones that are left.
    pub(super) fn adopt(&mut self, mut orphans: Vec<u32>, reach: u32) -> Vec<u32> {
        orphans.iter().for_each(|&node| self.prune(node));
        for pass in 0..PASSES {
            let state = &*self.state;
            orphans.retain(|&node| state.carries(node) && state.slot(node).parent == NO_PARENT);
            // The ones that carry most choose first, and then those that bring most room.
            orphans.sort_by_key(|&node| {
                (!state.slot(node).mass, !(state.spare(node) / state.send(node)).to_bits())
            });
            let mut left = Vec::new();
            for &node in &orphans {
                let needs_parent =
                    self.state.carries(node) && self.state.slot(node).parent == NO_PARENT;
                if needs_parent && !self.attach(node, if pass == 0 { reach } else { 2 }) {
                    left.push(node);
                    // Too tall for any place, or a relay that costs more room than there is.
                    if pass > 0 && self.state.limits.max_depth.is_some() {
                        let children = self.state.slot(node).children.clone();
                        children.iter().for_each(|&child| self.state.rewire(child, &[]));
                        left.extend(children);
                    }
                }
            }
            orphans = left;
        }
        orphans.retain(|&node| !self.split_if_oversize(node));
        orphans
    }

    /// Splits a stream that no node could take whole, into large parts near it.
    fn split_if_oversize(&mut self, node: u32) -> bool {
        let (state, seeker) = (&*self.state, self.seeker(node));
        let mut left = state.send(node);
        if !state.carries(node) {
            return true;
        } else if state.limits.no_split
            || state.network.all().any(|other| other != node && state.room(other) >= left)
        {
            return false;
        }
        let (point, mut wiring) = (state.network.position(node), Wiring::new());
        let mut part = state.index.most_room().min(left) / 2.0;
        while left > SLACK * state.send(node) {
            let is_free =
                |other| wiring.iter().all(|part| part.0 != other) && self.admits(other, seeker);
            match self.nearest(&point, part.min(left), &is_free).next() {
                _ if wiring.len() >= MOST_PARTS || part <= 1e-6 * left => return false,
                Some(parent) => {
                    let load = (state.limit(parent) - state.slot(parent).received).clamp(0.0, left);
                    wiring.extend((load > 0.0).then_some((parent, load)));
                    left -= load;
                    part /= if load > 0.0 { 1.0 } else { 1e9 };
                }
                None => part /= 2.0,
            }
        }
        self.state.rewire(node, &wiring);
        true
    }
}
