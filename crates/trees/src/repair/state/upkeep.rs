//! Keeps loads, masses, latencies and the index current with each change.

use tributary_model::Correction;
use tributary_network::changes::Record;

use super::{Slot, State, Wiring};
use crate::NO_PARENT;

impl State {
    /// Sums the latencies anew, which also ends what rounding has piled up.
    pub(in crate::repair) fn recount(&mut self) {
        let sources = self.network.all().filter(|&node| self.is_source(node));
        let latency_ms =
            sources.clone().map(|node| finite_or_zero(self.slot(node).latency_ms)).sum();
        (self.totals.direct_ms, self.totals.latency_ms) =
            (sources.map(|node| self.direct_ms(node)).sum(), latency_ms);
    }

    pub(super) fn set_wiring(&mut self, node: u32, wiring: &[(u32, f64)]) {
        let (mass, before) = (self.slot(node).mass, self.parts(node).collect::<Wiring>());
        self.totals.moves -= usize::from(self.has_moved(node));
        self.add_mass(self.slot(node).parent, mass.wrapping_neg());
        before.iter().for_each(|&(parent, load)| self.unlink(node, parent, load));
        self.more_parts.remove(&node);
        (self.slots[node as usize].parent, self.slots[node as usize].is_split) = (NO_PARENT, false);
        wiring.iter().for_each(|&(parent, load)| self.link(node, parent, load));
        self.add_mass(self.slot(node).parent, mass);
        self.totals.moves += usize::from(self.has_moved(node));
        before.iter().chain(wiring).for_each(|&(parent, _)| self.reindex(parent));
        self.refresh(node);
    }

    pub(super) fn link(&mut self, node: u32, parent: u32, load: f64) {
        let above = &mut self.slots[parent as usize];
        let rank = above.children.len() as u32;
        self.totals.receivers += usize::from(rank == 0);
        above.children.push(node);
        above.received += load;
        let slot = &mut self.slots[node as usize];
        if slot.parent == NO_PARENT {
            (slot.parent, slot.load, slot.rank) = (parent, load, rank);
        } else {
            slot.is_split = true;
            self.more_parts.entry(node).or_default().push((parent, load));
        }
    }

    fn unlink(&mut self, node: u32, parent: u32, load: f64) {
        let rank = match self.slot(node).parent == parent {
            true => self.slot(node).rank as usize,
            false => self.slot(parent).children.iter().position(|&it| it == node).unwrap_or(0),
        };
        let above = &mut self.slots[parent as usize];
        above.children.swap_remove(rank);
        above.received -= load;
        self.totals.receivers -= usize::from(above.children.is_empty());
        let (filler, is_imprecise) =
            (above.children.get(rank).copied(), above.received < load / 16.0);
        if let Some(filler) = filler.filter(|&filler| self.slot(filler).parent == parent) {
            self.slots[filler as usize].rank = rank as u32;
        }
        if is_imprecise {
            let loads = self.slot(parent).children.iter().map(|&child| self.load_on(child, parent));
            self.slots[parent as usize].received = loads.sum();
        }
    }

    pub(super) fn set_record(&mut self, node: u32, record: &Record) {
        self.index.set(&self.network.nodes.space.axes, node, None);
        self.count_source(node, -1);
        self.network.write(node, record);
        self.count_source(node, 1);
        self.reindex(node);
        self.refresh(node);
    }

    pub(super) fn set_correction(
        &mut self,
        places: (u32, u32),
        to: Option<Correction>,
    ) -> Option<Correction> {
        let before = self.network.correct(places, to);
        self.senders_between(places).into_iter().for_each(|node| self.refresh(node));
        before
    }

    pub(super) fn set_sink(&mut self, node: u32) {
        let both = [self.sink, node];
        both.iter().for_each(|&node| self.count_source(node, -1));
        self.sink = node;
        both.iter().for_each(|&node| self.count_source(node, 1));
        for node in both {
            self.reindex(node);
            self.refresh(node);
        }
    }

    fn reindex(&mut self, node: u32) {
        let room = self.network.is_present(node).then(|| self.spare(node));
        self.index.set(&self.network.nodes.space.axes, node, room);
    }

    /// Adds a node to the sums over sources, or takes it out.
    fn count_source(&mut self, node: u32, sign: i32) {
        if self.is_source(node) {
            self.add_mass(node, sign as u32);
            self.totals.sources = self.totals.sources.wrapping_add_signed(sign as isize);
            self.totals.direct_ms += f64::from(sign) * self.direct_ms(node);
            self.totals.latency_ms += f64::from(sign) * finite_or_zero(self.slot(node).latency_ms);
        }
    }

    fn add_mass(&mut self, mut node: u32, mass: u32) {
        while let Some(slot) = self.slots.get_mut(node as usize) {
            slot.mass = slot.mass.wrapping_add(mass);
            node = slot.parent;
        }
    }

    /// Sets every mass, leaves first.
    pub(super) fn count_mass(&mut self) {
        let is_root = |&node: &u32| self.slot(node).parent == NO_PARENT;
        let mut order: Vec<u32> = (0..self.slots.len() as u32).filter(is_root).collect();
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            let children = self.slot(node).children.iter();
            order.extend(children.filter(|&&child| self.slot(child).parent == node));
            next += 1;
        }
        for node in order.into_iter().rev() {
            let is_source = self.is_source(node);
            self.totals.sources += usize::from(is_source);
            self.slots[node as usize].mass += u32::from(is_source);
            let Slot { parent, mass, .. } = *self.slot(node);
            self.slots.get_mut(parent as usize).into_iter().for_each(|above| above.mass += mass);
        }
    }

    /// Recomputes latency and depth of a node, of its children, and of all that this changes.
    pub(super) fn refresh(&mut self, root: u32) {
        let mut waiting = std::collections::VecDeque::from([root]);
        while let Some(node) = waiting.pop_front() {
            self.work += 1;
            // A window waits for every part of a split stream, so the slowest counts.
            let via = |(parent, _)| {
                let above = self.slot(parent);
                (above.latency_ms + self.link_ms(node, parent), above.depth + 1)
            };
            let slowest = self.parts(node).map(via).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
            let unattached = (if node == self.sink { 0.0 } else { f64::INFINITY }, 0);
            let (latency_ms, depth) = slowest.unwrap_or(unattached);
            let is_source = self.is_source(node);
            let slot = &mut self.slots[node as usize];
            if node == root || (latency_ms, depth) != (slot.latency_ms, slot.depth) {
                if is_source {
                    self.totals.latency_ms +=
                        finite_or_zero(latency_ms) - finite_or_zero(slot.latency_ms);
                }
                (slot.latency_ms, slot.depth) = (latency_ms, depth);
                waiting.extend(&slot.children);
            }
        }
    }
}

fn finite_or_zero(latency_ms: f64) -> f64 {
    if latency_ms.is_finite() { latency_ms } else { 0.0 }
}
