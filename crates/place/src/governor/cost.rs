//! What a hop or an operator costs under each path rule.

use std::ops::Add;

use foldhash::HashMap;

use super::NONE;
use super::books::{Books, Load};
use super::network::{Hop, Network};

/// What a policy's routes, and its choice between plans, minimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    Latency,
    /// Latency, and with two copies the nodes and links that both need.
    Survival,
    /// The highest share of a link's bandwidth that is used.
    Throughput,
    /// Slots, and then nodes.
    Resources,
    Energy,
    /// Links crossed. No rule asks for it, but `--max-depth` may.
    Hops,
}

impl Goal {
    /// Whether a hop's cost depends on what is placed already.
    pub(super) fn is_dynamic(self) -> bool {
        matches!(self, Self::Throughput | Self::Resources)
    }

    /// What prices the ways through an empty network.
    pub(super) fn when_empty(self) -> Self {
        if self.is_dynamic() || self == Self::Survival { Self::Latency } else { self }
    }
}

/// Compared by `main`, and then by `tie`. Neither is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Cost {
    pub(super) main: f64,
    pub(super) tie: f64,
}

impl Cost {
    pub(super) const INFINITE: Self = Self { main: f64::INFINITY, tie: 0.0 };

    /// Sorts as the cost does.
    #[inline]
    pub(super) fn key(self) -> (u64, u64) {
        (self.main.to_bits(), self.tie.to_bits())
    }

    /// Whether it is lower by more than rounding.
    pub(super) fn beats(self, other: Self) -> bool {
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
pub(super) struct Tolls {
    pub(super) nodes: HashMap<u32, f64>,
    pub(super) links: HashMap<u32, f64>,
}

/// Above the latency of any real detour.
pub(super) const TOLL_MS: f64 = 1_048_576.0;
/// The power of a link's utilisation that `widest` sums: high enough to stand for the maximum.
pub(super) const CROWDING: i32 = 8;
/// Under `common-path`, a new instance costs as much as this many new nodes.
const NODES_PER_SLOT: f64 = 4.0;

impl Tolls {
    #[inline]
    pub(super) fn on(&self, hop: Hop) -> f64 {
        let [node, link] = [self.nodes.get(&hop.to), self.links.get(&hop.link)];
        TOLL_MS * (node.unwrap_or(&0.0) + link.unwrap_or(&0.0))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pricing<'a> {
    pub(super) network: &'a Network<'a>,
    pub(super) goal: Goal,
    pub(super) tolls: Option<&'a Tolls>,
    /// For each node of the core, how many sources could cross it. May be empty.
    pub(super) popularity: &'a [f32],
}

impl<'a> Pricing<'a> {
    pub(super) fn new(network: &'a Network<'a>, goal: Goal) -> Self {
        Self { network, goal, tolls: None, popularity: &[] }
    }

    #[inline]
    pub(super) fn hop(&self, books: &Books, from: u32, hop: Hop, load: Load) -> Cost {
        let latency_ms = self.network.latency_ms(from, hop);
        let is_new = || books.tenants[hop.to as usize] == 0;
        match self.goal {
            Goal::Latency | Goal::Survival => {
                let toll = self.tolls.map_or(0.0, |tolls| tolls.on(hop));
                Cost { main: exact(latency_ms) + toll, tie: 1.0 }
            }
            Goal::Throughput => {
                let (carried, bandwidth) =
                    (books.carried(hop.link), self.network.bandwidth(hop.link));
                let crowding = |bytes: f64| (bytes / bandwidth).clamp(0.0, 1e6).powi(CROWDING);
                // `max` also turns the 0/0 of a link without bandwidth into 0.
                let main = (crowding(carried + load.bytes) - crowding(carried)).max(0.0);
                Cost { main, tie: latency_ms }
            }
            Goal::Resources if is_new() => {
                let at = self.network.core_of[hop.to as usize];
                let sources = self.popularity.get(at as usize).filter(|_| at != NONE);
                let main = 1.0 + sources.map_or(0.0, |&sources| 0.5 / f64::from(1.0 + sources));
                Cost { main, tie: latency_ms }
            }
            Goal::Resources => Cost { main: 0.0, tie: latency_ms },
            Goal::Energy => {
                let price = self.network.scenario.tiers.prices(from as usize).uj_per_byte;
                Cost { main: load.bytes * price, tie: f64::from(is_new()) + 1e-6 * latency_ms }
            }
            Goal::Hops => Cost { main: 1.0, tie: latency_ms },
        }
    }

    /// Reading this many more rows in an instance that is new, or is there already.
    #[inline]
    pub(super) fn operator(&self, node: u32, rows: f64, is_new: bool) -> f64 {
        match self.goal {
            Goal::Energy => rows * self.network.scenario.tiers.prices(node as usize).uj_per_row,
            Goal::Resources if is_new => NODES_PER_SLOT,
            _ => 0.0,
        }
    }
}

/// A latency in steps of 2⁻³⁰ ms. Sums of those are exact, so equal routes tie in any order.
#[inline]
fn exact(latency_ms: f64) -> f64 {
    const STEPS: f64 = (1u64 << 30) as f64;
    const ROUNDER: f64 = (1u64 << 52) as f64 / STEPS;
    (latency_ms + ROUNDER) - ROUNDER
}
