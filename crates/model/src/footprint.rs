//! What a tree or a plan does to the network, and how much hangs on one node.

use serde::Serialize;

/// The figures that a company asks about, beside latency.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// Load times latency, summed over the links.
    pub network_use: f64,
    /// The load that goes from one site to another without having been merged from two sources.
    /// Without a column of sites, each node is a site.
    pub raw_between_sites: f64,
    /// The used links that join two sites, if the nodes have a column of sites.
    pub links_between_sites: Option<usize>,
    /// The failure of one node, other than a sink's, that costs the most sources their rows. A plan
    /// with two copies on routes of thousands of links has no such figure.
    pub worst_failure: Option<WorstFailure>,
    /// For a month, if the nodes have prices.
    pub cost: Option<f64>,
}

/// A node, and what its failure cuts off until the tree or the plan is repaired.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct WorstFailure {
    /// Its id.
    pub node: String,
    /// How many sources, its own included. In a tree, a split stream counts by its parts' shares.
    pub sources: usize,
}

/// Whose rows a stream holds, as far as raw rows go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origins {
    None,
    One(u32),
    Several,
}

impl Origins {
    #[inline]
    pub(crate) fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, any) | (any, Self::None) => any,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}
