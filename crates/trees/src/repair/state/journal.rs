//! Every change goes through here, and is logged so that it can be taken back.

use tributary_model::Correction;
use tributary_network::changes::{Ledger, Links, Network, Record};

use super::{Slot, State, Wiring};

#[derive(Clone, Debug)]
pub(super) enum Undo {
    Wiring(u32, Wiring),
    Record(u32, Record),
    Correction((u32, u32), Option<Correction>),
    Sink(u32),
}

impl State {
    /// Gives a node these parents, none of which may be below it.
    pub(in crate::repair) fn rewire(&mut self, node: u32, wiring: &[(u32, f64)]) {
        let before: Wiring = self.parts(node).collect();
        if before != wiring {
            self.origins.entry(node).or_insert_with(|| before.clone());
            self.log.push(Undo::Wiring(node, before));
            self.set_wiring(node, wiring);
        }
    }

    /// The new sink must have no parent.
    pub(in crate::repair) fn move_sink(&mut self, node: u32) {
        self.log.push(Undo::Sink(self.sink));
        self.set_sink(node);
    }

    /// A point to [return to](Self::roll_back).
    pub(in crate::repair) fn mark(&self) -> usize {
        self.log.len()
    }

    pub(in crate::repair) fn roll_back(&mut self, mark: usize) {
        for undo in self.log.split_off(mark).into_iter().rev() {
            match undo {
                Undo::Wiring(node, wiring) => self.set_wiring(node, &wiring),
                Undo::Record(node, record) => self.set_record(node, &record),
                Undo::Correction(places, before) => _ = self.set_correction(places, before),
                Undo::Sink(node) => self.set_sink(node),
            }
        }
    }

    /// Ends the batch.
    pub(in crate::repair) fn commit(&mut self) {
        self.log = Vec::new();
        self.origins.clear();
        self.totals.moves = 0;
    }
}

impl Ledger for State {
    fn network(&self) -> &Network {
        &self.network
    }

    fn reserve(&mut self, id: &str) -> u32 {
        self.slots.push(Slot::default());
        self.network.reserve(id)
    }

    fn write(&mut self, node: u32, record: &Record) {
        self.log.push(Undo::Record(node, self.network.read(node)));
        self.set_record(node, record);
    }

    fn correct(&mut self, places: (u32, u32), latency_ms: f64) {
        let before = self.set_correction(places, Some(Correction::Remeasured(latency_ms)));
        self.log.push(Undo::Correction(places, before));
    }

    fn islands(&mut self) -> Option<&mut Vec<u32>> {
        self.network.islands()
    }

    fn links(&mut self) -> Option<&mut Links> {
        None
    }
}
