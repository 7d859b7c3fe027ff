//! The last dry runs, so that a client can come back for their maps and files.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::books::Books;
use crate::placed::{Placed, Sight};

const MAX_KEPT: usize = 64;
/// Nodes and operators, over all that are kept. Each takes about 100 bytes.
const MAX_WEIGHT: usize = 8_000_000;

#[derive(Default)]
pub(crate) struct Recent {
    kept: VecDeque<Sight>,
    count: u64,
    /// An id from before a restart must not name another placement.
    ids: RandomState,
}

impl Recent {
    /// `books` include the placement's own reservation.
    pub(crate) fn add(&mut self, placed: Placed, books: Arc<Books>) -> Sight {
        self.count += 1;
        let id = format!("p{:016x}", self.ids.hash_one(self.count));
        let sight = Sight { id, placed: Arc::new(placed), books };
        self.kept.push_back(sight.clone());
        while self.kept.len() > MAX_KEPT
            || self.kept.len() > 1 && self.kept.iter().map(weight).sum::<usize>() > MAX_WEIGHT
        {
            self.kept.pop_front();
        }
        sight
    }

    pub(crate) fn find(&self, id: &str) -> Option<Sight> {
        self.kept.iter().find(|sight| sight.id == id).cloned()
    }
}

fn weight(Sight { placed, .. }: &Sight) -> usize {
    placed.network.live.topology.node_count() + placed.plan().map_or(0, |it| it.operators().len())
}
