//! Random changes of a tree. Each is only made; the caller prices it, and may undo it.

use super::search::Search;
use crate::NO_PARENT;

/// A move of all children leaves alone a node that has more.
const MOST_CHILDREN: usize = 256;

impl Search<'_> {
    /// Tries a change around a node that carries something. It gives up early on one that is sure to add
    /// more than `allowance` to the energy. Returns whether the change is complete.
    pub(super) fn propose(&mut self, node: u32, allowance: f64) -> bool {
        let [kind, how, ..] = self.bytes();
        let (receives, is_linked) =
            (self.forest.slot(node).received > 0, self.forest.terrain.graph.is_some());
        match kind {
            0..8 if receives => self.hand_over(node, how),
            8..11 if receives => self.dissolve(node),
            11..24 => self.change_places_with_parent(node, how),
            24..40 if receives && is_linked => self.forest.switch_role(node),
            40..52 => {
                let (host, above) = (self.likely_parent(node), self.likely_parent(node));
                self.forest.relink(host, above) && self.forest.relink(node, host)
            }
            _ => self.reattach(node, allowance, how),
        }
    }

    /// A neighbour or one of its ancestors, an own ancestor, a sibling, or any node.
    fn likely_parent(&mut self, node: u32) -> u32 {
        let ([list, climbs @ ..], count) = (self.bytes(), self.neighbours.count(node));
        let rank = self.below(count);
        let neighbour =
            if count > 0 { self.neighbours.get(node, rank) } else { self.forest.terrain.sink };
        let parent = self.forest.slot(node).parent;
        let (mut found, sure) = match list {
            _ if self.forest.terrain.graph.is_some() => return neighbour,
            0..70 => (neighbour, 1),
            70..84 => (self.any_node(), usize::from(list % 2)),
            84..104 => (node, 2),
            104..116 if parent != NO_PARENT => {
                (self.forest.next_child(parent).unwrap_or(neighbour), 0)
            }
            _ => (neighbour, 0),
        };
        for (step, byte) in climbs.into_iter().enumerate() {
            let above = self.forest.slot(found).parent;
            if (step >= sure && byte >= 40) || above == NO_PARENT {
                break;
            }
            found = above;
        }
        found
    }

    /// Gives a node another parent. If that is full, one of its children makes way.
    fn reattach(&mut self, node: u32, allowance: f64, how: u8) -> bool {
        let (former, parent) = (self.forest.slot(node).parent, self.likely_parent(node));
        if parent == former
            || parent == node
            || (self.is_idle(parent) && !self.wake(parent, former, how))
        {
            return false;
        }
        let Some(onward_ms) = self.forest.onward_ms(parent, node) else { return false };
        let is_full = self.forest.slot(parent).spare() < self.forest.stream(node).units;
        let mut added = self.estimate(node, parent, onward_ms) - self.standing_estimate(node);
        // The estimate is blind to a relay that loses its last child, and to the load on forwarders.
        let is_exact = self.forest.terrain.graph.is_none()
            && former != NO_PARENT
            && self.forest.slot(former).mass > self.forest.slot(node).mass;
        let is_hopeless = |added: f64| is_exact && added > allowance;
        if !is_full || how < 16 {
            return !is_hopeless(added) && self.forest.relink(node, parent);
        }
        let Some(other) = self.forest.next_child(parent) else { return false };
        let refuge = match how {
            ..140 if former != NO_PARENT => former,
            ..190 => node,
            _ => self.likely_parent(other),
        };
        if let Some(refuge_ms) = self.forest.onward_ms(refuge, other).filter(|_| refuge != node) {
            added +=
                self.estimate(other, refuge, refuge_ms) - self.estimate(other, parent, onward_ms);
            if is_hopeless(added) {
                return false;
            }
        }
        self.forest.relink(node, parent) && self.forest.relink(other, refuge)
    }

    /// The estimate for the parent that a node has; infinite if it has no way to the sink.
    pub(super) fn standing_estimate(&self, node: u32) -> f64 {
        let parent = self.forest.slot(node).parent;
        self.forest
            .onward_ms(parent, node)
            .map_or(f64::INFINITY, |ms| self.estimate(node, parent, ms))
    }

    /// Gives an idle relay a parent. On links it may keep the one it has, which is on its shortest route at first.
    fn wake(&mut self, relay: u32, suggested: u32, how: u8) -> bool {
        let parent = match (self.forest.terrain.graph, how % 4) {
            (Some(_), 1..) if self.forest.slot(relay).parent != NO_PARENT => return true,
            (None, 2..) if suggested != NO_PARENT => suggested,
            _ => self.likely_parent(relay),
        };
        self.forest.relink(relay, parent)
    }

    fn carrying_children(&self, node: u32) -> Option<Vec<u32>> {
        let children: Vec<u32> = self.forest.children(node).take(MOST_CHILDREN + 1).collect();
        (children.len() <= MOST_CHILDREN)
            .then(|| children.into_iter().filter(|&it| !self.is_idle(it)).collect())
    }

    /// Another node takes all children of this one, and perhaps its place too.
    fn hand_over(&mut self, old: u32, how: u8) -> bool {
        let new = match how % 4 {
            0 => self.forest.next_child(old).unwrap_or(old),
            _ => self.likely_parent(old),
        };
        let (leaving, coming) = (*self.forest.slot(old), *self.forest.slot(new));
        if new == old || coming.spare() + self.forest.stream(new).units < leaving.received {
            return false;
        }
        let takes_place =
            how >= 128 || self.is_idle(new) || self.forest.onward_ms(new, old).is_none();
        if takes_place && !self.forest.relink(new, leaving.parent) {
            return false;
        }
        let children = self.carrying_children(old);
        children.is_some_and(|all| all.into_iter().all(|child| self.forest.relink(child, new)))
            && (!takes_place
                || self.is_idle(old)
                || self.forest.relink(old, if how % 8 < 5 { new } else { coming.parent }))
    }

    /// Each child goes to the best of a few other parents.
    fn dissolve(&mut self, node: u32) -> bool {
        self.carrying_children(node).is_some_and(|children| {
            children.into_iter().all(|child| {
                let tried: [u32; 6] = std::array::from_fn(|_| self.likely_parent(child));
                let open = tried
                    .into_iter()
                    .filter(|&it| it != node && self.fits(child, it) && !self.is_idle(it));
                let priced = open.filter_map(|it| {
                    Some((self.estimate(child, it, self.forest.onward_ms(it, child)?), it))
                });
                priced
                    .min_by(|a, b| a.0.total_cmp(&b.0))
                    .is_some_and(|best| self.forest.relink(child, best.1))
            })
        })
    }

    /// A node's parent becomes its child.
    fn change_places_with_parent(&mut self, node: u32, how: u8) -> bool {
        let parent = self.forest.slot(node).parent;
        if parent == NO_PARENT || parent == self.forest.terrain.sink {
            return false;
        }
        let keeps_place = how < 160 && self.forest.terrain.graph.is_none();
        let above =
            if keeps_place { self.forest.slot(parent).parent } else { self.likely_parent(node) };
        above != parent && self.forest.relink(node, above) && self.forest.relink(parent, node)
    }
}
