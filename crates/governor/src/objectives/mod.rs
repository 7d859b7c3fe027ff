//! What a path rule minimises. An objective prices the hops of a path, and chooses between plans.
//!
//! Each has a file here. A line in [`RULES`](crate::RULES) makes its rule available to policies.

pub(crate) mod depth;
pub(crate) mod energy;
pub(crate) mod hops;
pub(crate) mod latency;
pub(crate) mod path_cache;
pub(crate) mod resources;
pub(crate) mod survival;
pub(crate) mod throughput;
pub(crate) mod transport;

use std::fmt::Debug;
use std::panic::RefUnwindSafe;

use tributary_model::PlanMetrics;

pub(crate) use self::depth::Depth;
pub(crate) use self::latency::Latency;
pub(crate) use self::path_cache::PathCache;
pub(crate) use self::resources::Resources;
use crate::draft::Draft;
use crate::graph::{Cost, Hop, Load, Network, Tolls, Usage};

/// A rule of the path selection phase.
pub(crate) struct PathRule {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) objective: &'static dyn Objective,
}

/// The quantity that path selection minimises. In all its costs, lower is better.
pub(crate) trait Objective: Debug + Sync + RefUnwindSafe {
    /// What it lowers, as in "it was chosen to lower the latency". No two objectives have the same.
    fn measure(&self) -> &'static str;

    /// The cost of sending a stream over one link.
    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost;

    /// The cost of reading more rows in an operator that is new, or that is there already.
    fn operator(&self, _network: &Network, _node: u32, _rows: f64, _is_new: bool) -> f64 {
        0.0
    }

    /// The cost of one job's draft, to choose between drafts.
    fn score(&self, draft: &Draft, has_copies: bool) -> Cost;

    /// The cost of a judged plan of all jobs, to choose between their orders. 0 cannot be bettered.
    fn of_plan(&self, figures: &Figures) -> Cost;

    /// What the cost of a hop depends on.
    fn variation(&self) -> Variation {
        Variation::Fixed
    }

    /// Whether it charges for each node in use. The planner then draws paths to the nodes that many
    /// sources could cross, and tries to vacate others.
    fn counts_nodes(&self) -> bool {
        false
    }

    /// Whether `replicate` makes a second copy of the whole plan under it.
    fn wants_copies(&self) -> bool {
        false
    }

    /// The objective to use instead when the policy also has `non-blocking-near-source`.
    fn with_early_filters(&self) -> Option<&'static dyn Objective> {
        None
    }

    /// Why a source's stream takes its route, or its two routes.
    fn explain_routes(&self, _count: usize) -> String {
        chosen_to_lower(self.measure())
    }
}

/// What the cost of a hop depends on, beside its link.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Variation {
    Fixed,
    /// It is in proportion to the stream's bytes.
    WithBytes,
    /// It depends on what is placed already, so shortest paths go out of date.
    WithUsage,
}

impl PartialEq for dyn Objective {
    fn eq(&self, other: &Self) -> bool {
        self.measure() == other.measure()
    }
}

impl dyn Objective {
    pub(crate) fn is_dynamic(&self) -> bool {
        self.variation() == Variation::WithUsage
    }

    pub(crate) fn is_latency(&self) -> bool {
        self.measure() == Latency.measure()
    }

    /// The objective that prices paths while nothing is placed.
    pub(crate) fn on_empty_network(&'static self) -> &'static Self {
        if self.is_dynamic() || self.wants_copies() { &Latency } else { self }
    }
}

fn chosen_to_lower(measure: &str) -> String {
    format!("Of the routes that fit the limits, it was chosen to lower {measure}.")
}

/// A stream that is about to take one hop.
pub(crate) struct Crossing<'a> {
    pub(crate) usage: &'a Usage,
    pub(crate) from: u32,
    pub(crate) hop: Hop,
    pub(crate) load: Load,
    pub(crate) latency_ms: f64,
}

impl Crossing<'_> {
    /// Whether the receiver has no operator yet.
    pub(crate) fn opens_node(&self) -> bool {
        self.usage.tenants[self.hop.to as usize] == 0
    }
}

/// What the judge has found for a plan.
pub(crate) struct Figures<'a> {
    pub(crate) metrics: &'a PlanMetrics,
    /// The mean latency above its lower bound.
    pub(crate) lost_ms: f64,
    pub(crate) builds_trees: bool,
}

/// An objective, applied to one network.
#[derive(Clone, Copy)]
pub(crate) struct Pricing<'a> {
    pub(crate) network: &'a Network<'a>,
    pub(crate) objective: &'static dyn Objective,
    pub(crate) tolls: Option<&'a Tolls>,
    /// For each node of the core, how many sources could cross it. May be empty.
    pub(crate) popularity: &'a [f32],
}

impl<'a> Pricing<'a> {
    pub(crate) fn new(network: &'a Network<'a>, objective: &'static dyn Objective) -> Self {
        Self { network, objective, tolls: None, popularity: &[] }
    }

    #[inline]
    pub(crate) fn hop(&self, usage: &Usage, from: u32, hop: Hop, load: Load) -> Cost {
        let latency_ms = self.network.latency_ms(from, hop);
        self.objective.hop(self, &Crossing { usage, from, hop, load, latency_ms })
    }

    pub(crate) fn operator(&self, node: u32, rows: f64, is_new: bool) -> f64 {
        self.objective.operator(self.network, node, rows, is_new)
    }
}
