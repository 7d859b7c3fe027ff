//! Makes a tree keep its limits and rules by few moves, each of which removes a fault.

use super::neighbours::ALL_PAIRS;
use super::search::Search;
use crate::NO_PARENT;

/// How many nodes at or below a fault are tried as the one to move.
const MOVERS: usize = 6;
/// For each of them, the parents with the best estimates that are priced exactly.
const PRICED: usize = 12;
/// Of a large network, how many nodes are tried where no neighbour helps.
const STRANGERS: usize = 256;
/// The random changes that are tried at a fault which no single move lessens.
const PROPOSALS: usize = 3000;
/// After so many faults in a row that nothing lessens, the rest are left.
const PATIENCE: usize = 32;

/// A node, its new parent, and if that is an idle relay, the relay's.
type Move = (u32, u32, Option<u32>);

impl Search<'_> {
    /// Returns whether the tree is valid now.
    pub(super) fn mend(&mut self) -> bool {
        loop {
            let (before, mut faulty, mut failures) =
                (self.forest.faults(), self.forest.faulty(), 0);
            // Those that carry most choose first.
            faulty.sort_by_key(|&node| !self.forest.slot(node).mass);
            for node in faulty {
                while failures < PATIENCE && self.forest.is_faulty(node) {
                    if !(self.relieve(node, false) || self.relieve(node, true) || self.shake(node))
                    {
                        failures += 1;
                        break;
                    }
                    failures = 0;
                }
            }
            if self.forest.faults() == 0 || self.forest.faults() >= before {
                return self.forest.faults() == 0;
            }
        }
    }

    /// Makes the move at or below a faulty node that costs least for the faults that it removes.
    fn relieve(&mut self, faulty: u32, looks_far: bool) -> bool {
        let has_children = self.forest.slot(faulty).received > 0;
        let mut movers: Vec<u32> =
            (0..MOVERS).filter(|_| has_children).map(|_| self.near_fault(&[faulty])).collect();
        movers.extend(self.forest.next_child(faulty).into_iter().chain([faulty]));
        movers.retain(|&node| node != self.forest.terrain.sink && !self.is_idle(node));
        movers.sort_unstable();
        movers.dedup();
        let (faults, energy, mark) = (self.forest.faults(), self.energy(), self.forest.mark());
        let mut best: Option<(f64, Move)> = None;
        for change in
            movers.into_iter().flat_map(|node| self.promising(node, looks_far)).collect::<Vec<_>>()
        {
            if self.make(change) && self.forest.faults() < faults {
                let price = (self.energy() - energy) / (faults - self.forest.faults()) as f64;
                // A move that trades one fault for a smaller one comes last.
                let price =
                    if self.forest.breaches() > faults - 4 * super::forest::FAULT * mark.1.lost {
                        price.abs() + 1e200
                    } else {
                        price
                    };
                best = best.filter(|it| it.0 <= price).or(Some((price, change)));
            }
            self.forest.roll_back(mark);
        }
        let is_relieved = best.is_some_and(|(_, change)| self.make(change));
        self.forest.commit();
        is_relieved
    }

    fn make(&mut self, (node, parent, above): Move) -> bool {
        above.is_none_or(|above| self.forest.relink(parent, above))
            && self.forest.relink(node, parent)
    }

    /// The parents to try for a node, or with `looks_far` all that may be looked at.
    pub(super) fn gather(&mut self, node: u32, looks_far: bool, into: &mut Vec<u32>) {
        self.candidates(node, into);
        if looks_far && self.forest.terrain.graph.is_none() {
            match self.order.len() <= ALL_PAIRS {
                true => into.clone_from(&self.order),
                false => {
                    into.extend(self.neighbours.slice(node, STRANGERS));
                    into.extend((0..STRANGERS).map(|_| self.any_node()));
                    into.extend(self.forest.children(self.forest.terrain.sink).take(STRANGERS));
                }
            }
        }
    }

    /// The moves of a node with the best estimates.
    fn promising(&mut self, node: u32, looks_far: bool) -> Vec<Move> {
        let mut candidates = Vec::new();
        self.gather(node, looks_far, &mut candidates);
        let (forest, terrain) = (&self.forest, self.forest.terrain);
        let (former, mass) = (forest.slot(node).parent, forest.slot(node).mass);
        let estimated = |parent: u32| {
            let is_loose = self.is_idle(parent) && terrain.graph.is_none();
            let above = is_loose.then_some(if former == NO_PARENT { terrain.sink } else { former });
            let onward_ms = forest.onward_ms(above.unwrap_or(parent), node)?
                + above.map_or(0.0, |it| terrain.link_ms(parent, it));
            forest
                .has_share_for(above.unwrap_or(parent), mass)
                .then(|| (self.estimate(node, parent, onward_ms), (node, parent, above)))
        };
        candidates.retain(|&parent| parent != former && self.fits(node, parent));
        let mut moves: Vec<(f64, Move)> =
            candidates.into_iter().filter_map(estimated).filter(|it| it.0.is_finite()).collect();
        moves.sort_by(|a, b| a.0.total_cmp(&b.0));
        moves.into_iter().take(if looks_far { 8 * PRICED } else { PRICED }).map(|it| it.1).collect()
    }

    /// Tries random changes near a fault, one or two at a time, until one lessens the faults.
    fn shake(&mut self, faulty: u32) -> bool {
        let (faults, mark) = (self.forest.faults(), self.forest.mark());
        for attempt in 0..PROPOSALS {
            let is_changed = (0..=attempt % 2).all(|step| {
                let mut node = self.near_fault(&[faulty]);
                let (count, parent) = (self.neighbours.count(node), self.forest.slot(node).parent);
                if step > 0 && count > 0 && parent != NO_PARENT {
                    let rank = self.below(count);
                    node = self.neighbours.get(node, rank);
                }
                node != self.forest.terrain.sink
                    && !self.is_idle(node)
                    && self.propose(node, f64::INFINITY)
            });
            if is_changed && self.forest.faults() < faults {
                self.forest.commit();
                return true;
            }
            self.forest.roll_back(mark);
        }
        false
    }
}
