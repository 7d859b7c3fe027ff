//! A network with the streams that arise in it and the sinks that results go to.

use std::sync::Arc;

use crate::query::Column;
use crate::{NodeId, Topology};

/// Everything that queries are placed on.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// The nodes and the network. Weights mean nothing to a query.
    pub topology: Topology,
    /// Which kind of machine each node is.
    pub tiers: Tiers,
    /// Their names differ in more than letter case.
    pub streams: Vec<Stream>,
    /// Their names differ in more than letter case.
    pub sinks: Vec<Sink>,
    /// Their names differ from each other's and from the streams'.
    pub tables: Vec<Table>,
}

impl Scenario {
    /// Of the sinks on a node, the first of some names that is there, or else the only one.
    pub fn sink_on<'a>(
        &self,
        node: NodeId,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Option<&str> {
        let there =
            Vec::from_iter(self.sinks.iter().filter(|it| it.node == node).map(|it| &*it.name));
        let named = names
            .into_iter()
            .find_map(|name| there.iter().find(|it| it.eq_ignore_ascii_case(name)));
        named.or(there.first().filter(|_| there.len() == 1)).copied()
    }
}

/// Reference data that queries join with. Every node that does so holds all of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// What a query's `JOIN` says.
    pub name: String,
    /// Its columns.
    pub schema: Vec<Column>,
    /// The path of its file, as the scenario spells it.
    pub file: String,
    /// The text of that file.
    pub text: Arc<str>,
}

/// Rows of one schema, which any number of nodes emit.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    /// What a query's `FROM` says.
    pub name: String,
    /// Its columns.
    pub schema: Vec<Column>,
    /// A node may have several.
    pub sources: Vec<Source>,
}

impl Stream {
    /// The rows per second of all its sources.
    pub fn rate(&self) -> f64 {
        self.sources.iter().fold(0.0, |sum, source| sum + source.rate)
    }
}

/// One place where a stream arises.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    /// Its host.
    pub node: NodeId,
    /// Rows per second; finite, and not negative.
    pub rate: f64,
}

/// A place where results go.
#[derive(Clone, Debug, PartialEq)]
pub struct Sink {
    /// What a query's `INTO` says.
    pub name: String,
    /// Its host.
    pub node: NodeId,
}

/// The kinds of machine in a topology.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tiers {
    /// Each kind once.
    pub kinds: Vec<Tier>,
    /// Each node's position in `kinds`, or [`Tiers::NONE`]. Empty when no node has a tier.
    pub of_node: Vec<u16>,
}

/// A kind of machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Tier {
    /// Such as `sensor`, `fog` or `cloud`.
    pub name: String,
    /// What its work costs.
    pub prices: Prices,
}

/// What a node's work costs in energy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    /// Microjoules per byte that it sends over a link.
    pub uj_per_byte: f64,
    /// Microjoules per row that one of its operators reads.
    pub uj_per_row: f64,
}

impl Prices {
    const FOG: Self = Self { uj_per_byte: 0.2, uj_per_row: 0.5 };

    /// The prices of a tier for which the scenario sets none. They are assumptions, not
    /// measurements: a radio costs ten times a wire, and a wire ten times a data centre's.
    pub fn usual(tier: &str) -> Self {
        match tier.to_ascii_lowercase().as_str() {
            "sensor" | "device" => Self { uj_per_byte: 2.0, uj_per_row: 1.0 },
            "cloud" => Self { uj_per_byte: 0.02, uj_per_row: 0.2 },
            _ => Self::FOG,
        }
    }
}

impl Tiers {
    /// In `of_node`: this node has no tier.
    pub const NONE: u16 = u16::MAX;

    /// A node's tier, if it has one.
    #[inline]
    pub fn of(&self, node: usize) -> Option<&Tier> {
        self.kinds.get(usize::from(*self.of_node.get(node)?))
    }

    /// The position of the tier with this name, in any letter case.
    pub fn find(&self, name: &str) -> Option<u16> {
        self.kinds.iter().position(|tier| tier.name.eq_ignore_ascii_case(name)).map(|at| at as u16)
    }

    /// What a node's work costs. One without a tier counts as `fog`.
    #[inline]
    pub fn prices(&self, node: usize) -> Prices {
        self.of(node).map_or(Prices::FOG, |tier| tier.prices)
    }
}
