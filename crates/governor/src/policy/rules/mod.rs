//! The rules that policies are composed of. A path rule is in its objective's file, and the
//! assignment rules are in the files here.

mod aggregation_tree;
pub(crate) mod near_sink;
pub(crate) mod near_source;
pub(crate) mod replication;
mod shared_nodes;

use serde::Serialize;
use tributary_model::{Job, Role, Scenario};

use super::tactics::{RuleEffects, Tactics};
use crate::objectives::{self, PathRule};

/// The phase of Governor's placement process that a rule guides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Phase {
    /// Which routes the streams take.
    Paths,
    /// Which nodes along those routes run the operators.
    Assignment,
}

/// One entry of the catalog from which policies are composed.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// What a policy file calls it.
    pub name: &'static str,
    /// The phase that it guides.
    pub phase: Phase,
    /// What it does, in a sentence.
    pub description: &'static str,
    /// The assignment rules that no policy may have beside it.
    pub opposes: &'static [&'static str],
    /// What it asks of the planner.
    #[serde(skip)]
    pub(super) effects: RuleEffects,
    /// A sentence for the explanation of an operator that it has affected.
    #[serde(skip)]
    pub(crate) remark: fn(&Subject) -> Option<String>,
}

/// Every rule.
pub const RULES: &[Rule] = &[
    Rule::of_paths(objectives::latency::RULE),
    Rule::of_paths(objectives::survival::RULE),
    Rule::of_paths(objectives::throughput::RULE),
    Rule::of_paths(objectives::resources::RULE),
    Rule::of_paths(objectives::hops::RULE),
    near_source::NON_BLOCKING,
    near_sink::NON_BLOCKING,
    near_source::BLOCKING,
    near_sink::BLOCKING,
    shared_nodes::RULE,
    replication::REPLICATE,
    replication::AVOID_REPLICATION,
    replication::SHARE_OPERATORS,
    aggregation_tree::RULE,
];

/// An operator of a finished plan that is being explained.
pub(crate) struct Subject<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) operator: usize,
    pub(crate) role: &'a Role,
    /// The first job that it serves, and its step there.
    pub(crate) job: &'a Job,
    pub(crate) step: usize,
    /// Those of that job's policy, unless `optimal` made the plan.
    pub(crate) tactics: Option<Tactics>,
    /// Whether its step was split into a tree.
    pub(crate) reads_partials: bool,
}

impl Rule {
    /// An assignment rule that does nothing, for the others to start from.
    const ASSIGNMENT: Self = Self {
        name: "",
        phase: Phase::Assignment,
        description: "",
        opposes: &[],
        effects: RuleEffects::NONE,
        remark: |_| None,
    };

    const fn of_paths(PathRule { name, description, objective }: PathRule) -> Self {
        let effects = RuleEffects { objective: Some(objective), ..RuleEffects::NONE };
        Self { name, phase: Phase::Paths, description, effects, ..Self::ASSIGNMENT }
    }
}
