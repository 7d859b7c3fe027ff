//! The rule catalog. A rule is a name, and what it sets among the planner's [`Tactics`].
//!
//! Rules apply in their policy's order and set only what is still open, so the earlier one wins.

mod assignment;
mod paths;

use serde::Serialize;

use super::cost::Goal;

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
    #[serde(skip)]
    apply: fn(&mut Wishes),
}

/// Every rule.
pub const RULES: &[Rule] = &[
    paths::LOWEST_LATENCY,
    paths::ALL_PATHS,
    paths::WIDEST,
    paths::COMMON_PATH,
    assignment::NON_BLOCKING_NEAR_SOURCE,
    assignment::NON_BLOCKING_NEAR_SINK,
    assignment::BLOCKING_NEAR_SOURCE,
    assignment::BLOCKING_NEAR_SINK,
    assignment::SHARED_NODES,
    assignment::REPLICATE,
    assignment::AVOID_REPLICATION,
    assignment::SHARE_OPERATORS,
    assignment::AGGREGATION_TREE,
];

/// Where along its route an operator goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stance {
    NearSource,
    NearSink,
    /// On the inner node that most routes cross.
    SharedNodes,
    /// Once, where all routes have met.
    Once,
}

/// What the rules so far have asked for.
#[derive(Default)]
struct Wishes {
    goal: Option<Goal>,
    non_blocking: Option<Stance>,
    blocking: Option<Stance>,
    shares_instances: Option<bool>,
    replicates: bool,
    shares_queries: bool,
    builds_trees: bool,
}

/// All that a policy's rules tell the planner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tactics {
    /// What routes cost, and which of two plans is the better.
    pub(super) goal: Goal,
    pub(super) non_blocking: Stance,
    /// If no rule says, the goal decides.
    pub(super) blocking: Option<Stance>,
    /// Whether a branch joins an instance that is there, even where it could have its own.
    pub(super) shares_instances: bool,
    pub(super) shares_queries: bool,
    pub(super) builds_trees: bool,
    pub(super) makes_copies: bool,
}

impl Tactics {
    pub(super) fn of(rules: &[&Rule]) -> Self {
        let mut wishes = Wishes::default();
        rules.iter().for_each(|rule| (rule.apply)(&mut wishes));
        let shares_instances = wishes.shares_instances.unwrap_or(true);
        let usual = match wishes.shares_instances {
            Some(true) if !wishes.builds_trees => Stance::Once,
            _ => Stance::NearSource,
        };
        let non_blocking = wishes.non_blocking.unwrap_or(usual);
        let goal = match wishes.goal.unwrap_or(Goal::Latency) {
            // Reducing data at its source spends slots to save transmission. So does the route.
            Goal::Resources if wishes.non_blocking == Some(Stance::NearSource) => Goal::Energy,
            goal => goal,
        };
        Self {
            goal,
            non_blocking,
            blocking: wishes.blocking,
            shares_instances,
            shares_queries: wishes.shares_queries,
            builds_trees: wishes.builds_trees,
            makes_copies: goal == Goal::Survival && wishes.replicates,
        }
    }
}
