//! The last dry runs, so that a client can come back for their maps and files.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};

use super::{Placed, PlacementSnapshot, Reservations};

const MAX_KEPT: usize = 64;
/// Nodes and operators, over all that are kept. Each takes about 100 bytes.
const MAX_WEIGHT: usize = 8_000_000;

#[derive(Default)]
pub(crate) struct Recent {
    kept: VecDeque<PlacementSnapshot>,
    count: u64,
    /// An id from before a restart must not name another placement.
    ids: RandomState,
    /// The running query's placement that was looked at last, and the same on the whole network.
    pub(crate) widened: Option<(Weak<Placed>, Arc<Placed>)>,
}

impl Recent {
    /// `reserved` includes the placement's own reservation.
    pub(crate) fn add(
        &mut self,
        placed: Arc<Placed>,
        reserved: Arc<Reservations>,
    ) -> PlacementSnapshot {
        self.count += 1;
        let id = format!("p{:016x}", self.ids.hash_one(self.count));
        let snapshot = PlacementSnapshot { id, placed, reserved };
        self.kept.push_back(snapshot.clone());
        while self.kept.len() > MAX_KEPT
            || self.kept.len() > 1 && self.kept.iter().map(weight).sum::<usize>() > MAX_WEIGHT
        {
            self.kept.pop_front();
        }
        snapshot
    }

    pub(crate) fn find(&self, id: &str) -> Option<PlacementSnapshot> {
        self.kept.iter().find(|snapshot| snapshot.id == id).cloned()
    }
}

fn weight(PlacementSnapshot { placed, .. }: &PlacementSnapshot) -> usize {
    placed.network.live.topology.node_count() + placed.plan().map_or(0, |it| it.operators().len())
}
