//! The strategies by name, and how each is run.

use std::sync::OnceLock;

use serde_json::{Value, json};
use tributary_model::{Failure, Objective, Placed, Request, Required, Setting, message, named};
use tributary_trees::strategies::{chain, direct, leach, mst, nemo, nemo_plus, optimal};
use tributary_trees::{NO_PARENT, OnLinks, Solved, default_tree, meet, refine};

use crate::device::{Builder, CPU, fitted};
use crate::{Device, PlaceOptions};

/// A way to build a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Aggregators on the way to the sink, and then annealing.
    #[default]
    Wedge,
    /// NEMO-SGD: k-means groups, and aggregators placed by gradient descent.
    NemoSgd,
    /// NEMO: k-means groups, and aggregators placed by spring relaxation.
    Nemo,
    /// NEMO, splitting a stream where an aggregator fills up.
    NemoPlus,
    /// A random tenth of the nodes are heads, and the others join the nearest. Ignores limits.
    Leach,
    /// The minimum spanning tree. Ignores limits.
    Mst,
    /// One short path through all nodes. Ignores limits.
    Chain,
    /// Every source sends to the sink. Ignores limits.
    Direct,
    /// The least mean latency with whole streams, by an integer program. For a few dozen nodes.
    Optimal,
}

named!(Strategy, "strategy":
    Wedge = "wedge",
    NemoSgd = "nemo-sgd",
    Nemo = "nemo",
    NemoPlus = "nemo-plus",
    Leach = "leach",
    Mst = "mst",
    Chain = "chain",
    Direct = "direct",
    Optimal = "optimal",
);

/// A tree, and how it came about.
pub(crate) struct Outcome {
    pub(crate) placed: Placed,
    pub(crate) device: String,
    pub(crate) proven_optimal: bool,
    /// The options that bear on this strategy, for the stored plan.
    pub(crate) settings: Value,
}

impl Strategy {
    /// Whether it keeps capacities and limits. If not, see [`Placement::report`](crate::Placement::report)
    /// for those that its tree breaks.
    pub fn keeps_limits(self) -> bool {
        !matches!(self, Self::Leach | Self::Mst | Self::Chain | Self::Direct)
    }

    pub(crate) fn run(self, request: &Request, options: &PlaceOptions) -> Result<Outcome, Failure> {
        let requirements = request.limits.requirements;
        if requirements.are_plain() || self == Self::Wedge && !options.refine {
            return self.fastest(request, options);
        } else if self == Self::Optimal {
            return Err(Failure::Unsuitable(
                "optimal knows only latency, and no rule about raw rows or failures; use wedge"
                    .into(),
            ));
        } else if !self.keeps_limits() && !options.refine {
            let mut outcome = self.fastest(request, options)?;
            let warning =
                message!("{} has no effect on {self}, unless it is refined", Setting::Objective);
            outcome
                .placed
                .warnings
                .extend((requirements.aim() != Objective::Latency).then_some(warning));
            return Ok(outcome);
        }
        let first = OnceLock::new();
        let placed = meet(request, options.effort, &|plain, effort| {
            let Outcome { placed, device, settings, .. } =
                self.fastest(plain, &options.clone().effort(effort))?;
            first.get_or_init(|| (device, settings));
            Ok(placed)
        })?;
        let (device, settings) = first.into_inner().unwrap_or_else(|| (CPU.to_owned(), json!({})));
        Ok(Outcome { placed, device, proven_optimal: false, settings })
    }

    /// Only `wedge` looks at the request's requirements here.
    fn fastest(self, request: &Request, options: &PlaceOptions) -> Result<Outcome, Failure> {
        if options.device == Device::Gpu && self != Self::NemoSgd {
            return Err(Failure::Unsuitable(format!(
                "{self} runs on the CPU only; the strategy for a GPU is nemo-sgd"
            )));
        }
        let (mut device, mut proven_optimal) = (CPU.to_owned(), false);
        let laid =
            |plan: Builder| OnLinks::of(request).map_or_else(|| plan(request), |it| it.laid(plan));
        let (mut placed, mut settings) = match self {
            Self::Wedge => (default_tree(request, options.effort)?, json!({})),
            Self::NemoSgd => {
                let placed;
                (placed, device) = options.device.run_nemo_sgd(request, &options.nemo_sgd)?;
                (placed, json!(options.nemo_sgd))
            }
            Self::Nemo => (fitted(request, &|it| nemo(it, &options.nemo))?, json!(options.nemo)),
            Self::NemoPlus => {
                (fitted(request, &|it| nemo_plus(it, &options.nemo))?, json!(options.nemo))
            }
            Self::Leach => (laid(&leach)?, json!({})),
            Self::Mst => (laid(&mst)?, json!({})),
            Self::Chain => (laid(&chain)?, json!({})),
            Self::Direct => {
                (OnLinks::of(request).map_or_else(|| direct(request), OnLinks::direct)?, json!({}))
            }
            Self::Optimal => {
                let solved = solve(request, options)?;
                proven_optimal = solved.proven;
                (solved.placed, json!({"proven_optimal": solved.proven}))
            }
        };
        if options.refine && !proven_optimal {
            placed = refine(request, options.effort, placed);
            settings["refine"] = true.into();
        }
        if self.keeps_limits()
            && let Some(refusal) = request.unusable_links(&placed.tree)
        {
            return Err(match options.refine || matches!(self, Self::Wedge | Self::Optimal) {
                true => Failure::Refused(refusal),
                false => Failure::Unsuitable(format!(
                    "{self} plans on coordinates, so it cannot avoid unusable links; add --refine, or use wedge"
                )),
            });
        }
        if options.refine || self == Self::Wedge {
            settings["effort"] = options.effort.name().into();
        }
        Ok(Outcome { placed, device, proven_optimal, settings })
    }
}

/// Starts the integer program from `wedge`'s tree, whose latency rules out most links.
fn solve(request: &Request, options: &PlaceOptions) -> Result<Solved, Failure> {
    let time_limit = options.time_for_proof();
    if let Some(links) = OnLinks::of(request) {
        return links.optimal(time_limit);
    }
    let whole = Request { limits: request.limits.no_split(true), ..*request };
    let is_small = request.topology.node_count() <= 1000;
    let start =
        is_small.then(|| default_tree(&whole, options.effort).ok()).flatten().map(|start| {
            let mut parents = vec![NO_PARENT; request.topology.node_count()];
            for link in start.tree.links() {
                parents[link.node.index()] = link.parent.index() as u32;
            }
            parents
        });
    optimal(request, time_limit, start.as_deref())
}

/// Whether a strategy has a use beside a query.
pub fn places_queries(strategy: Strategy) -> bool {
    matches!(strategy, Strategy::Wedge | Strategy::NemoSgd | Strategy::Optimal)
}

/// The tree strategy when none is named.
pub fn usual_on(device: Device) -> Strategy {
    if device == Device::Gpu { Strategy::NemoSgd } else { Strategy::Wedge }
}

/// Whether an option, by its flag's name without the leading dashes, means anything to a strategy.
pub fn has_use_for(strategy: Strategy, refine: bool, option: &str) -> bool {
    let is_sgd = strategy == Strategy::NemoSgd;
    let is_nemo = matches!(strategy, Strategy::Nemo | Strategy::NemoPlus);
    match option {
        "effort" => refine || matches!(strategy, Strategy::Wedge | Strategy::Optimal),
        "time-limit" => strategy == Strategy::Optimal,
        "groups" | "pull" => is_sgd || is_nemo,
        "penalty" | "trials" | "map-within-group" | "no-sink-fill" => is_sgd,
        "merge-factor" => is_nemo,
        _ => true,
    }
}

/// What a strategy does, in a sentence.
pub fn describe(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::Wedge => "Aggregators on the way to the sink, improved by annealing.",
        Strategy::NemoSgd => "K-means groups, with aggregators placed by gradient descent.",
        Strategy::Nemo => "K-means groups, with aggregators placed by spring relaxation.",
        Strategy::NemoPlus => "As nemo, but splits a stream where an aggregator fills up.",
        Strategy::Leach => {
            "A random tenth of the nodes are heads, and the others join the nearest."
        }
        Strategy::Mst => "The minimum spanning tree.",
        Strategy::Chain => "One short path through all nodes.",
        Strategy::Direct => "Every source sends straight to the sink.",
        Strategy::Optimal => "The least mean latency, by an integer program. For small cases.",
    }
}
