//! Costs, and the tolls that keep two copies apart.

use std::ops::Add;

use foldhash::HashMap;

use super::Hop;

/// The cost of a hop, path or plan. It is compared by `main`, then by `tie`. Neither is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Cost {
    pub(crate) main: f64,
    pub(crate) tie: f64,
}

impl Cost {
    pub(crate) const INFINITE: Self = Self { main: f64::INFINITY, tie: 0.0 };

    /// A key that sorts in the same order as the cost.
    #[inline]
    pub(crate) fn key(self) -> u128 {
        u128::from(self.main.to_bits()) << 64 | u128::from(self.tie.to_bits())
    }

    /// Whether it is lower by more than rounding.
    pub(crate) fn beats(self, other: Self) -> bool {
        let is_below = |ours: f64, theirs: f64| ours < theirs * (1.0 - 1e-9);
        is_below(self.main, other.main)
            || (!is_below(other.main, self.main) && is_below(self.tie, other.tie))
    }
}

impl Add for Cost {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { main: self.main + other.main, tie: self.tie + other.tie }
    }
}

/// Surcharges that keep one copy of a plan off the other's nodes and links, in units of [`TOLL_MS`].
#[derive(Clone, Default)]
pub(crate) struct Tolls {
    pub(crate) nodes: HashMap<u32, f64>,
    pub(crate) links: HashMap<u32, f64>,
}

/// Above the latency of any real detour.
pub(crate) const TOLL_MS: f64 = 1_048_576.0;

impl Tolls {
    #[inline]
    pub(crate) fn on(&self, hop: Hop) -> f64 {
        let [node, link] = [self.nodes.get(&hop.to), self.links.get(&hop.link)];
        TOLL_MS * (node.unwrap_or(&0.0) + link.unwrap_or(&0.0))
    }
}
