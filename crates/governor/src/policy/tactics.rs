//! What a policy's rules ask of the planner together. Of two that pull apart, the earlier wins.

use super::rules::Rule;
use super::rules::near_source::NEAR_SOURCE;
use super::rules::replication::ONCE;
use crate::assignment::Position;
use crate::objectives::{Latency, Objective};

/// What one rule asks for. It leaves all else to the other rules.
#[derive(Clone, Copy, Debug)]
pub(super) struct RuleEffects {
    pub(super) objective: Option<&'static dyn Objective>,
    pub(super) non_blocking: Option<&'static dyn Position>,
    pub(super) blocking: Option<&'static dyn Position>,
    pub(super) shares_instances: Option<bool>,
    pub(super) replicates: bool,
    pub(super) shares_queries: bool,
    pub(super) builds_trees: bool,
}

impl RuleEffects {
    pub(super) const NONE: Self = Self {
        objective: None,
        non_blocking: None,
        blocking: None,
        shares_instances: None,
        replicates: false,
        shares_queries: false,
        builds_trees: false,
    };
}

/// How the planner places one job. Where the limits do not allow it, it tries relaxed tactics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tactics {
    pub(crate) objective: &'static dyn Objective,
    pub(crate) non_blocking: &'static dyn Position,
    /// If no rule says, the objective decides.
    pub(crate) blocking: Option<&'static dyn Position>,
    /// Whether a branch joins an instance that is there, even where it could have its own.
    pub(crate) shares_instances: bool,
    pub(crate) shares_queries: bool,
    pub(crate) builds_trees: bool,
    pub(crate) makes_copies: bool,
}

impl Tactics {
    pub(crate) fn of(rules: &[&Rule]) -> Self {
        let all = || rules.iter().map(|rule| rule.effects);
        let builds_trees = all().any(|it| it.builds_trees);
        let shares_instances = all().find_map(|it| it.shares_instances);
        let non_blocking = all().find_map(|it| it.non_blocking);
        let usual =
            if shares_instances == Some(true) && !builds_trees { ONCE } else { NEAR_SOURCE };
        let objective = all().find_map(|it| it.objective).unwrap_or(&Latency);
        let early = objective.with_early_filters().filter(|_| non_blocking == Some(NEAR_SOURCE));
        let objective = early.unwrap_or(objective);
        Self {
            objective,
            non_blocking: non_blocking.unwrap_or(usual),
            blocking: all().find_map(|it| it.blocking),
            shares_instances: shares_instances.unwrap_or(true),
            shares_queries: all().any(|it| it.shares_queries),
            builds_trees,
            makes_copies: objective.wants_copies() && all().any(|it| it.replicates),
        }
    }
}
