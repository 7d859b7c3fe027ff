//! Where changes are written: a bare network, or one whose tree must be updated with each.

use tributary_model::Correction;

use super::links::Links;
use super::network::{Network, Record};

/// A network that takes changes.
pub trait Ledger {
    /// The network as it is now.
    fn network(&self) -> &Network;

    /// Allocates a node number for a new id.
    fn reserve(&mut self, id: &str) -> u32;

    /// Sets a node's values.
    fn write(&mut self, node: u32, record: &Record);

    /// Replaces the measurement between two places.
    fn correct(&mut self, places: (u32, u32), latency_ms: f64);

    /// The island of each place, if latencies are measured.
    fn islands(&mut self) -> Option<&mut Vec<u32>>;

    /// The links, if the network is one of links.
    fn links(&mut self) -> Option<&mut Links>;
}

impl Ledger for Network {
    fn network(&self) -> &Network {
        self
    }

    fn reserve(&mut self, id: &str) -> u32 {
        Network::reserve(self, id)
    }

    fn write(&mut self, node: u32, record: &Record) {
        Network::write(self, node, record);
    }

    fn correct(&mut self, places: (u32, u32), latency_ms: f64) {
        Network::correct(self, places, Some(Correction::Remeasured(latency_ms)));
    }

    fn islands(&mut self) -> Option<&mut Vec<u32>> {
        self.measured_mut().map(|measured| &mut measured.island)
    }

    fn links(&mut self) -> Option<&mut Links> {
        self.links.as_mut()
    }
}
