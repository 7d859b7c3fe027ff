//! What a strategy is asked, and the ways in which it can fail.

use std::fmt;

use tributary_model::text::counted;
use tributary_model::{Columns, Limits, Link, NodeId, Topology, Tree};

/// Hears what a long placement is busy with.
pub type Progress<'a> = &'a (dyn Fn(&dyn fmt::Display) + Sync);

/// A request for a tree.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The network.
    pub topology: &'a Topology,
    /// The root, which must be one of the topology's nodes.
    pub sink: NodeId,
    /// Rules for the whole tree, with every value in range.
    pub limits: Limits,
    /// Seeds every random choice.
    pub seed: u64,
    /// Hears of each step.
    pub progress: Progress<'a>,
}

/// A strategy's tree, not yet judged.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Who sends to whom.
    pub tree: Tree,
    /// What the user should know about how it came about.
    pub warnings: Vec<String>,
}

/// The best tree that an exact search found.
#[derive(Clone, Debug)]
pub struct Solved {
    /// The tree.
    pub placed: Placed,
    /// Whether no tree of whole streams has a lower mean latency.
    pub proven: bool,
}

/// Why a strategy has no tree.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// No valid tree exists, or none was found.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A setting is out of range, or the strategy does not apply to this input.
    #[error("{0}")]
    Unsuitable(String),
    /// The device failed.
    #[error("{0}")]
    Device(String),
}

/// Why there is no valid placement, and what would help.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// True if no valid placement exists; false if the search gave up.
    pub proven: bool,
    /// Which limit binds, and where.
    pub reason: String,
    /// By how much the limit is missed, in its own unit.
    pub short_by: f64,
    /// What to change.
    pub remedy: String,
}

/// Makes a refusal in another crate. As a method it would be public.
pub fn refusal(proven: bool, reason: String, short_by: f64, remedy: &str) -> Refusal {
    Refusal { proven, reason, short_by, remedy: remedy.to_owned() }
}

impl Refusal {
    /// These nodes, of which there is at least one, have no usable link toward the sink.
    pub(crate) fn cut_off(nodes: &Columns, senders: &[usize], proven: bool) -> Self {
        let measured_only = nodes.space.measured.as_ref().is_some_and(|it| it.measured_only);
        let (links, remedy) = match measured_only {
            true => ("measured links", "Measure more pairs, or drop --measured-only."),
            false => {
                ("links that are known to exist", "Measure them against nodes that reach the sink.")
            }
        };
        let room = if proven { "can aggregate" } else { "have room" };
        Self {
            proven,
            reason: format!(
                "{}, such as {:?}, cannot reach the sink over {links}, through nodes that {room}",
                counted(senders.len(), "node"),
                nodes.ids.get(senders[0]),
            ),
            short_by: senders.iter().map(|&node| nodes.sends(node)).sum(),
            remedy: remedy.to_owned(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.proven {
            true => "no valid placement exists",
            false => "no valid placement was found, though one may exist",
        };
        let short_by = tributary_model::text::amount(self.short_by);
        write!(out, "{verdict}: {} (short by {short_by}). {}", self.reason, self.remedy)
    }
}

impl std::error::Error for Refusal {}

impl Request<'_> {
    /// The refusal to give in place of a tree that has unusable links.
    pub fn unusable_links(&self, tree: &Tree) -> Option<Refusal> {
        let nodes = Columns::of(self.topology);
        nodes.space.measured.as_ref()?;
        let ends = tree.links().iter().map(|link| (link.node.index(), link.parent.index()));
        let unusable = ends.filter(|&(from, to)| nodes.space.link(from, to) == Link::Unusable);
        let mut senders: Vec<usize> = unusable.map(|(from, _)| from).collect();
        senders.dedup();
        (!senders.is_empty()).then(|| Refusal::cut_off(nodes, &senders, false))
    }
}
