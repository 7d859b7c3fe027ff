//! How many instances an operator has: one for each branch, or one for all.

use super::Rule;
use super::near_sink::NEAR_SINK;
use crate::assignment::{Assignment, Position};
use crate::draft::Draft;
use crate::policy::tactics::RuleEffects;

pub(super) const REPLICATE: Rule = Rule {
    name: "replicate",
    description: "Each source's branch has its own filters and projections, while there are slots.",
    opposes: &["avoid-replication"],
    effects: RuleEffects { shares_instances: Some(false), replicates: true, ..RuleEffects::NONE },
    remark: |it| {
        let remark = "It belongs to the second copy, which replicate makes under all-paths.";
        (it.role.copy > 0).then(|| remark.to_owned())
    },
    ..Rule::ASSIGNMENT
};

pub(super) const AVOID_REPLICATION: Rule = Rule {
    name: "avoid-replication",
    description: "Each operator runs once, where all branches have met, or as few times as the limits allow.",
    opposes: &["replicate"],
    effects: RuleEffects {
        non_blocking: Some(ONCE),
        shares_instances: Some(true),
        ..RuleEffects::NONE
    },
    ..Rule::ASSIGNMENT
};

pub(super) const SHARE_OPERATORS: Rule = Rule {
    name: "share-operators",
    description: "The branches of a query meet and use one instance, and equal sub-queries of different queries run once.",
    effects: RuleEffects {
        shares_instances: Some(true),
        shares_queries: true,
        ..RuleEffects::NONE
    },
    remark: |it| {
        let queries = it.role.duties.len();
        (queries > 1).then(|| format!("By share-operators it serves {queries} queries."))
    },
    ..Rule::ASSIGNMENT
};

pub(crate) const ONCE: &dyn Position = &Once;

#[derive(Debug)]
struct Once;

impl Position for Once {
    fn reason(&self, _: bool) -> &'static str {
        "It runs as few times as fit, where branches have met"
    }

    fn hold_back(&self, it: &Assignment, draft: &Draft, not_before: &mut [usize]) {
        NEAR_SINK.hold_back(it, draft, not_before);
    }

    fn is_late(&self) -> bool {
        true
    }

    fn runs_once(&self) -> bool {
        true
    }
}
