//! What the operators placed so far have taken.

use super::{Hop, NONE, Network};

/// A stream's size, in rows and bytes per second.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    pub(crate) rows: f64,
    pub(crate) bytes: f64,
}

impl Load {
    #[inline]
    pub(crate) fn of(rows: f64, row_bytes: f64) -> Self {
        Self { rows, bytes: rows * row_bytes }
    }
}

/// A limit that is passed, and by how much.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Excess {
    Slots {
        node: u32,
        by: u32,
    },
    Capacity {
        node: u32,
        rows: f64,
    },
    Bandwidth {
        link: u32,
        bytes: f64,
    },
    /// Raw rows would enter this node from another domain.
    Border {
        node: u32,
    },
}

/// The slots, capacity and bandwidth that are reserved on each node and link.
#[derive(Clone)]
pub(crate) struct Usage {
    /// Negative only while a reservation is tried.
    pub(crate) free_slots: Vec<i32>,
    /// How many operators of any kind each node has.
    pub(crate) tenants: Vec<u32>,
    /// Rows per second that arrive at each node.
    pub(crate) received: Vec<f64>,
    /// Bytes per second on each link.
    pub(crate) carried: Vec<f64>,
}

impl Usage {
    pub(crate) fn empty(network: &Network) -> Self {
        let count = network.graph.node_count();
        let slots = |node| network.nodes.slots.get(node).map_or(u32::MAX, |&slots| slots);
        Self {
            free_slots: (0..count).map(|node| slots(node).min(i32::MAX as u32) as i32).collect(),
            tenants: vec![0; count],
            received: vec![0.0; count],
            carried: vec![0.0; network.graph.edges().len()],
        }
    }

    /// What cloning it costs, in the planner's steps.
    pub(crate) fn size(&self) -> usize {
        (self.received.len() + self.carried.len()) / 32
    }

    #[inline]
    pub(crate) fn carried(&self, link: u32) -> f64 {
        if link == NONE { 0.0 } else { self.carried[link as usize] }
    }

    /// The rows per second that a node can still take.
    pub(crate) fn room(&self, network: &Network, node: u32) -> f64 {
        (network.capacity(node) - self.received[node as usize]).max(0.0)
    }

    /// The limit that this much more on a hop would pass.
    #[inline]
    pub(crate) fn excess(&self, network: &Network, hop: Hop, load: Load) -> Option<Excess> {
        let rows = self.received[hop.to as usize] + load.rows - network.capacity(hop.to);
        let bytes = self.carried(hop.link) + load.bytes - network.bandwidth(hop.link);
        if load.rows <= 0.0 {
            None
        } else if rows > 0.0 {
            Some(Excess::Capacity { node: hop.to, rows })
        } else {
            (bytes > 0.0).then_some(Excess::Bandwidth { link: hop.link, bytes })
        }
    }

    /// Whether a hop's link or node has more than it can take.
    #[inline]
    pub(crate) fn is_over(&self, network: &Network, hop: Hop) -> bool {
        self.excess(network, hop, Load::of(f64::MIN_POSITIVE, 1.0)).is_some()
    }

    /// Adds a load, which is negative to take it back.
    #[inline]
    pub(crate) fn carry(&mut self, hop: Hop, load: Load) {
        self.received[hop.to as usize] += load.rows;
        if hop.link != NONE {
            self.carried[hop.link as usize] += load.bytes;
        }
    }
}
