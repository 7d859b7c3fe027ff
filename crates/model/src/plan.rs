//! The placement of whole queries: operator instances, each on a node, and what each reads.

use crate::query::{Operation, Query};
use crate::{Limits, Message, Required, Requirements};
use crate::{NodeId, Scenario};

/// A query that is ready to be placed on a scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// What messages call it.
    pub name: String,
    /// Its steps.
    pub query: Query,
    /// Where its result goes.
    pub sink: NodeId,
    /// For each step, where it must run. Sources and the sink have their nodes, and no pin.
    pub pins: Vec<Option<Pin>>,
    /// What its author, its policy and its scenario ask of it.
    pub requirements: Vec<Requirements>,
}

impl Job {
    /// All that is asked of it, with the limits' objective first. The error says what cannot hold together.
    pub fn required(&self, limits: &Limits) -> Result<Requirements, Message> {
        self.requirements.iter().try_fold(limits.requirements, |all, more| all.and(more))
    }
    /// The node of every source that it reads, once for each time.
    pub fn source_nodes<'a>(&'a self, scenario: &'a Scenario) -> impl Iterator<Item = NodeId> + 'a {
        let streams = self.query.steps.iter().filter_map(|step| match step.operation {
            Operation::Source(stream) => Some(&scenario.streams[stream]),
            _ => None,
        });
        streams.flat_map(|stream| &stream.sources).map(|source| source.node)
    }

    /// Whether a step, with all below it, emits the same rows as a step of another job.
    pub(crate) fn equals(&self, step: usize, other: &Self, other_step: usize) -> bool {
        let (ours, theirs) = (&self.query.steps[step], &other.query.steps[other_step]);
        ours.operation == theirs.operation
            && ours.inputs.len() == theirs.inputs.len()
            && ours.inputs.iter().zip(&theirs.inputs).all(|(&a, &b)| self.equals(a, other, b))
    }
}

/// Where a step must run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    /// On this node.
    Node(NodeId),
    /// On nodes of the tier at this position among the scenario's.
    Tier(u16),
}

impl Pin {
    /// Whether the step may run on this node.
    #[inline]
    pub fn allows(self, tiers: &crate::Tiers, node: usize) -> bool {
        match self {
            Self::Node(pinned) => pinned.index() == node,
            Self::Tier(tier) => tiers.of_node.get(node) == Some(&tier),
        }
    }
}

/// What an operator instance does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OperatorKind {
    /// Emits the rows of one of a stream's sources.
    Source,
    /// Drops rows, or joins them with a reference table.
    Filter,
    /// Computes columns.
    Project,
    /// Passes on the rows of several sub-queries.
    Union,
    /// Pairs rows within windows.
    Join,
    /// Finishes an aggregation, from rows, partial aggregates or both.
    Aggregate,
    /// Turns rows into partial aggregates.
    PartialAggregate,
    /// Merges partial aggregates.
    Merge,
    /// Passes a stream on to the next node.
    Forward,
    /// Takes a query's result.
    Sink,
}

impl OperatorKind {
    /// Every kind, with its name in files.
    const NAMES: [(Self, &str); 10] = [
        (Self::Source, "source"),
        (Self::Filter, "filter"),
        (Self::Project, "project"),
        (Self::Union, "union"),
        (Self::Join, "join"),
        (Self::Aggregate, "aggregate"),
        (Self::PartialAggregate, "partial-aggregate"),
        (Self::Merge, "merge"),
        (Self::Forward, "forward"),
        (Self::Sink, "sink"),
    ];

    /// Its name in files and messages.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// The kind with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// Whether it takes a slot. A partial aggregate shares that of a merge or an aggregate that
    /// reads it on its own node.
    pub fn takes_slot(self) -> bool {
        !matches!(self, Self::Source | Self::Forward | Self::Sink)
    }
}

impl Operation {
    /// The kind of an instance that does the whole of this.
    pub fn kind(&self) -> OperatorKind {
        match self {
            Self::Source(_) => OperatorKind::Source,
            Self::Filter(_) | Self::Lookup(_) => OperatorKind::Filter,
            Self::Project(_) => OperatorKind::Project,
            Self::Union => OperatorKind::Union,
            Self::Join(_) => OperatorKind::Join,
            Self::Aggregate(_) => OperatorKind::Aggregate,
            Self::Sink => OperatorKind::Sink,
        }
    }
}

/// One step of one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duty {
    /// The job's position among the plan's.
    pub job: u32,
    /// The step that the operator does. For a forwarder, the one whose output it carries.
    pub step: u32,
}

/// What many operator instances have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Role {
    /// What they do.
    pub kind: OperatorKind,
    /// At least one, ordered by job, and no job twice. Several mean that equal sub-queries run once.
    pub duties: Vec<Duty>,
    /// 1 in the redundant copy, else 0.
    pub copy: u8,
    /// Whether they may receive a stream twice, over two routes, and keep each row once.
    pub drops_duplicates: bool,
    /// What they take of their inputs' rows.
    pub part: crate::Part,
}

impl Role {
    /// The step that it does for a job.
    pub fn step_in(&self, job: u32) -> Option<usize> {
        let at = self.duties.binary_search_by_key(&job, |duty| duty.job).ok()?;
        Some(self.duties[at].step as usize)
    }
}

/// An operator instance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operator {
    /// The position of its role among the plan's.
    pub role: u32,
    /// Its host.
    pub node: NodeId,
    /// For a source, its position among its stream's sources. Otherwise a serial number in its role.
    pub replica: u32,
}

/// Operators, numbered so that each comes after its inputs. It is only a claim until it is judged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The roles that the operators refer to.
    pub roles: Vec<Role>,
    /// What a file calls each operator. Empty if they go by their numbers.
    pub ids: Vec<u64>,
    operators: Vec<Operator>,
    inputs: Vec<u32>,
    input_ends: Vec<u32>,
}

impl Plan {
    /// Adds an operator and returns its number. Its role and its inputs must be there already.
    pub fn push(&mut self, operator: Operator, inputs: impl IntoIterator<Item = u32>) -> u32 {
        self.operators.push(operator);
        self.inputs.extend(inputs);
        self.input_ends.push(self.inputs.len() as u32);
        self.operators.len() as u32 - 1
    }

    /// Every operator, by its number.
    #[inline]
    pub fn operators(&self) -> &[Operator] {
        &self.operators
    }

    /// Whether any step is split.
    pub fn has_parts(&self) -> bool {
        self.roles.iter().any(|role| !role.part.is_whole())
    }

    /// The operators that one reads. It gets all that each of them emits, as far as it owns that.
    #[inline]
    pub fn inputs(&self, operator: usize) -> &[u32] {
        &self.inputs[self.input_positions(operator)]
    }

    /// Where an operator's inputs stand among those of all operators.
    #[inline]
    pub(crate) fn input_positions(&self, operator: usize) -> std::ops::Range<usize> {
        let start = operator.checked_sub(1).map_or(0, |before| self.input_ends[before]);
        start as usize..self.input_ends[operator] as usize
    }

    /// What an operator does, and for whom.
    #[inline]
    pub fn role(&self, operator: usize) -> &Role {
        &self.roles[self.operators[operator].role as usize]
    }
}
