//! Finds each child of an aggregator a second parent, by failing each aggregator in turn.

use rayon::prelude::*;
use tributary_model::{Cells, NodeId};

use super::descent::Onward;
use super::search::{Search, Weights};
use crate::NO_PARENT;

/// The parents with the best estimates that are tried for one child.
const TRIED: usize = 24;
/// From so many nodes on, neighbours are tried first. If so many failures are then left, two copies
/// of the tree each take half.
const MANY_NODES: usize = 50_000;
const MANY_FAILURES: usize = 5000;

/// A node, and its second parent.
pub(super) type Backups = Vec<(NodeId, NodeId)>;

/// A node whose failure leaves a child without a valid place.
pub(super) struct Unprotected {
    pub(super) failed: u32,
    pub(super) child: u32,
}

impl Search<'_> {
    /// For a valid tree. A node keeps its backup in `earlier` as long as that will do.
    pub(super) fn backups(&mut self, earlier: &[u32]) -> Result<Backups, Unprotected> {
        let terrain = self.forest.terrain;
        self.weights = Weights::LATENCY;
        self.forest.max_depth = terrain.limits.max_depth.unwrap_or(u32::MAX);
        let domains = terrain
            .limits
            .requirements
            .failure_domain
            .and_then(|it| terrain.nodes.labels.named(it.as_str()).ok());
        // A node that receives nothing yet merges if it can, as the judge has it.
        for node in 0..terrain.count() as u32 {
            if self.forest.slot(node).received == 0 && self.forest.slot(node).forwards {
                self.forest.switch_role(node);
            }
        }
        self.forest.commit();
        let receives = |&node: &u32| node != terrain.sink && self.forest.slot(node).received > 0;
        let mut receivers: Vec<u32> = self.order.iter().copied().filter(receives).collect();
        let (onward, mut easy) = (self.onward_of_all(), Vec::new());
        if terrain.count() >= MANY_NODES && earlier.is_empty() && terrain.limits_only_load() {
            let nearby = |(mut found, mut left): (Backups, Vec<u32>), &failed| {
                let known = found.len();
                if self.back_up_nearby(failed, (&onward, domains), &mut found).is_none() {
                    found.truncate(known);
                    left.push(failed);
                }
                (found, left)
            };
            let parts: (Vec<_>, Vec<_>) =
                receivers.par_iter().fold(Default::default, nearby).unzip();
            (easy, receivers) = (parts.0.concat(), parts.1.concat());
        }
        let is_standby: Vec<bool> =
            (0..terrain.count() as u32).map(|it| self.is_idle(it)).collect();
        let protect = |search: &mut Self, receivers: &[u32]| {
            let mut rescue = Rescue {
                search,
                earlier,
                domains,
                onward: &onward,
                is_standby: &is_standby,
                candidates: Vec::new(),
                found: Vec::new(),
            };
            receivers.iter().try_for_each(|&failed| rescue.without(failed)).map(|()| rescue.found)
        };
        if terrain.count() < MANY_NODES || receivers.len() < MANY_FAILURES {
            return Ok([easy, protect(self, &receivers)?].concat());
        }
        let (mut copy, (first, second)) = (self.clone(), receivers.split_at(receivers.len() / 2));
        let (first, second) = rayon::join(|| protect(self, first), || protect(&mut copy, second));
        Ok([easy, first?, second?].concat())
    }

    /// Gives a node's children to its neighbours, if those have room. Where only load is limited, that
    /// changes nothing further up, so the tree need not be touched.
    fn back_up_nearby(
        &self,
        failed: u32,
        (onward, domains): (&[Onward], Option<&Cells>),
        found: &mut Backups,
    ) -> Option<()> {
        let (forest, terrain, mut near) =
            (&self.forest, self.forest.terrain, Vec::with_capacity(32));
        self.candidates(failed, &mut near);
        let is_open = |&&it: &&u32| {
            let is_elsewhere = domains.is_none_or(|all| all.differ(failed as usize, it as usize));
            !self.is_idle(it) && forest.slot(it).spare() > 0 && is_elsewhere
        };
        let offer = |&it: &u32| {
            let ms = terrain.link_ms(failed, it) + onward[it as usize].ms;
            (ms.to_bits(), it, forest.slot(it).spare())
        };
        let mut offers: Vec<_> = near.iter().filter(is_open).map(offer).collect();
        offers.sort_unstable();
        offers.dedup();
        let mut offers = offers.into_iter().filter(|it| forest.onward_ms(it.1, failed).is_some());
        let (_, mut backup, mut spare) = offers.next()?;
        for child in forest.children(failed).filter(|&it| forest.slot(it).mass > 0) {
            let units = forest.stream(child).units;
            while spare < units {
                (_, backup, spare) = offers.next()?;
            }
            spare -= units;
            found.push((NodeId::new(child), NodeId::new(backup)));
        }
        Some(())
    }
}

struct Rescue<'a, 'b> {
    search: &'b mut Search<'a>,
    earlier: &'b [u32],
    domains: Option<&'b Cells>,
    /// Before any failure.
    onward: &'b [Onward],
    /// Whether a node is idle before any failure. As a backup, it takes the place of the node that fails.
    is_standby: &'b [bool],
    candidates: Vec<u32>,
    found: Backups,
}

impl Rescue<'_, '_> {
    fn without(&mut self, failed: u32) -> Result<(), Unprotected> {
        let (forest, known) = (&self.search.forest, self.found.len());
        let (mark, above) = (forest.mark(), forest.slot(failed).parent);
        let mut children: Vec<u32> =
            forest.children(failed).filter(|&it| forest.slot(it).mass > 0).collect();
        children.sort_unstable_by_key(|&it| (!forest.slot(it).mass, it));
        let mut left = children[0];
        // If the large ones first leave no room, those that bring most room go first. Both times the earlier backups may mislead.
        for (attempt, keeps) in
            [true, false, false].into_iter().enumerate().skip(usize::from(self.earlier.is_empty()))
        {
            if attempt == 2 {
                children.sort_by_key(|&it| -self.search.forest.slot(it).spare());
            }
            self.search.forest.relink(failed, NO_PARENT);
            let outcome = self.place_all(&children, [failed, above], keeps);
            self.search.forest.roll_back(mark);
            match outcome {
                Ok(()) => return Ok(()),
                Err(child) => left = child,
            }
            self.found.truncate(known);
        }
        self.hand_over(&children, [failed, above])
            .then_some(())
            .ok_or(Unprotected { failed, child: left })
    }

    /// One node takes all children at once. A lone child's rows would still be raw there.
    fn hand_over(&mut self, children: &[u32], ends @ [failed, above]: [u32; 2]) -> bool {
        let mark = self.search.forest.mark();
        let heir = self.ranked(children[0], ends, true).into_iter().take(TRIED).find(|&heir| {
            let is_allowed = children.iter().all(|&child| self.allows(child, heir, failed));
            let forest = &mut self.search.forest;
            let is_valid = is_allowed
                && forest.relink(failed, NO_PARENT)
                && (!self.is_standby[heir as usize] || forest.relink(heir, above))
                && children.iter().all(|&child| forest.relink(child, heir))
                && forest.onward_ms(heir, failed).is_some()
                && forest.breaches() == 0;
            forest.roll_back(mark);
            is_valid
        });
        let pairs = heir.iter().flat_map(|&heir| {
            children.iter().map(move |&child| (NodeId::new(child), NodeId::new(heir)))
        });
        self.found.extend(pairs);
        heir.is_some()
    }

    /// A child that finds no place tries again after the others, which may bring it one.
    fn place_all(&mut self, children: &[u32], ends: [u32; 2], keeps: bool) -> Result<(), u32> {
        let mut waiting = children.to_vec();
        loop {
            let count = waiting.len();
            waiting.retain(|&child| !self.place(child, ends, keeps));
            match waiting.first() {
                Some(&child) if waiting.len() == count => return Err(child),
                Some(_) => {}
                None if self.search.forest.breaches() > 0 => return Err(children[0]),
                None => return Ok(()),
            }
        }
    }

    fn place(&mut self, child: u32, ends @ [failed, _]: [u32; 2], keeps: bool) -> bool {
        let earlier =
            self.earlier.get(child as usize).copied().filter(|&it| keeps && it != NO_PARENT);
        if earlier.is_some_and(|backup| {
            self.allows(child, backup, failed) && self.join(child, backup, ends)
        }) {
            return true;
        }
        [false, true].into_iter().any(|looks_far| {
            let (mut tries, mass) = (0, self.search.forest.slot(child).mass);
            self.ranked(child, ends, looks_far).into_iter().any(|parent| {
                let forest = &self.search.forest;
                let is_open = || {
                    forest.onward_ms(parent, failed).is_some() && forest.has_share_for(parent, mass)
                };
                if tries >= TRIED << (3 * u32::from(looks_far))
                    || !(self.is_standby[parent as usize] || is_open())
                {
                    return false;
                }
                tries += 1;
                self.join(child, parent, ends)
            })
        })
    }

    /// The nodes that may be a child's backup, the fastest first.
    fn ranked(&mut self, child: u32, [failed, above]: [u32; 2], looks_far: bool) -> Vec<u32> {
        let mut candidates = std::mem::take(&mut self.candidates);
        self.search.gather(child, looks_far, &mut candidates);
        // The last few that were found lead to siblings and to other domains.
        let recent = self.found.iter().rev().take(2).flat_map(|it| [it.0, it.1]);
        candidates.extend(recent.map(|it| it.index() as u32).chain([above]));
        let onward_ms = |node: u32| match self.is_standby[node as usize] {
            true => {
                self.search.forest.terrain.link_ms(node, above) + self.onward[above as usize].ms
            }
            false => self.onward[node as usize].ms,
        };
        let allowed = candidates.iter().copied().filter(|&it| self.allows(child, it, failed));
        let mut ranked: Vec<(u64, u32)> = allowed
            .map(|it| (self.search.estimate(child, it, onward_ms(it)).to_bits(), it))
            .collect();
        self.candidates = candidates;
        ranked.sort_unstable();
        ranked.dedup();
        ranked.into_iter().map(|it| it.1).collect()
    }

    fn allows(&self, child: u32, backup: u32, failed: u32) -> bool {
        backup != failed
            && self.search.fits(child, backup)
            && self.domains.is_none_or(|it| it.differ(failed as usize, backup as usize))
    }

    fn join(&mut self, child: u32, backup: u32, [failed, above]: [u32; 2]) -> bool {
        let forest = &mut self.search.forest;
        let (mark, breaches) = (forest.mark(), forest.breaches());
        let is_valid = (!self.is_standby[backup as usize] || forest.relink(backup, above))
            && forest.onward_ms(backup, failed).is_some()
            && forest.relink(child, backup)
            && forest.breaches() <= breaches;
        match is_valid {
            true => self.found.push((NodeId::new(child), NodeId::new(backup))),
            false => forest.roll_back(mark),
        }
        is_valid
    }
}
