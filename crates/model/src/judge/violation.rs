//! The ways in which a tree can be wrong.

use std::fmt;

use serde::Serialize;

/// A rule that a tree or a plan breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ViolationKind {
    /// A link names a node that the topology lacks.
    UnknownNode,
    /// A link leaves the sink, repeats another or carries no positive load.
    ImpossibleLink,
    /// A source, or a node that receives streams, sends nothing on.
    MissingSource,
    /// A node sends more or less than its weight.
    WrongLoad,
    /// An operator does not match its query's steps, or reads the wrong input.
    WrongOperator,
    /// Rows arrive twice where nothing drops duplicates.
    Duplicate,
    /// Streams go round in a circle.
    Cycle,
    /// A link joins nodes that cannot reach each other, or lacks a measurement that is required.
    UnusableLink,
    /// A node has more operators than slots.
    NoSlot,
    /// A node receives more than it may.
    Overload,
    /// A stream is split although the limits forbid it.
    Split,
    /// A node is within its capacity, but keeps less of it free than the limits ask.
    Headroom,
    /// A source is more links from the sink than the limits allow.
    TooDeep,
    /// There are more aggregators than the limits allow.
    TooManyAggregators,
    /// A link carries more than its bandwidth.
    Bandwidth,
    /// An operator is not on the node or tier that it is pinned to.
    Pin,
    /// Raw rows go from one domain to another.
    RawRows,
    /// An aggregator has too large a share of the sources behind it.
    Share,
    /// A node lacks a backup, or the tree on the backups would not be valid.
    Backup,
}

impl ViolationKind {
    /// Whether latencies are meaningless with this fault, because not every stream arrives whole.
    pub(crate) fn breaks_tree(self) -> bool {
        self <= Self::Cycle
    }
}

/// All the places where a tree or a plan breaks one rule.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Violation {
    /// The rule.
    #[cfg_attr(feature = "schema", schema(value_type = String))]
    pub kind: ViolationKind,
    /// How often it is broken.
    pub count: usize,
    /// The first few places, in words.
    pub examples: Vec<String>,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.examples.join("; "))?;
        match self.count - self.examples.len() {
            0 => Ok(()),
            more => write!(out, "; and {} more like these", crate::wording::count(more)),
        }
    }
}

/// Collects violations by kind. A million faults cost a count, not a million messages.
#[derive(Debug, Default)]
pub struct Findings(pub(crate) Vec<Violation>);

impl Findings {
    const EXAMPLES: usize = 5;

    /// Records one fault. `describe` runs only for the first few of a kind.
    #[cold]
    pub fn add(&mut self, kind: ViolationKind, describe: impl FnOnce() -> String) {
        let position =
            self.0.binary_search_by_key(&kind, |found| found.kind).unwrap_or_else(|gap| {
                self.0.insert(gap, Violation { kind, count: 0, examples: Vec::new() });
                gap
            });
        let violation = &mut self.0[position];
        violation.count += 1;
        if violation.examples.len() < Self::EXAMPLES {
            violation.examples.push(describe());
        }
    }

    pub(super) fn count(&self, kind: ViolationKind) -> usize {
        self.0.iter().find(|found| found.kind == kind).map_or(0, |found| found.count)
    }

    pub(crate) fn break_tree(&self) -> bool {
        self.0.iter().any(|found| found.kind.breaks_tree())
    }
}
