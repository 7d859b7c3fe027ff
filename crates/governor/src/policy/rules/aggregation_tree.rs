//! Where the two papers meet: a tree strategy routes the branches of a decomposable window.

use tributary_model::OperatorKind as Kind;
use tributary_model::query::Operation;

use super::{Rule, Subject};
use crate::draft::{sources_below, tree_for};
use crate::policy::tactics::RuleEffects;

pub(super) const RULE: Rule = Rule {
    name: "aggregation-tree",
    description: "A window that decomposes is split into partial aggregates and merges, which a tree strategy places.",
    effects: RuleEffects { builds_trees: true, ..RuleEffects::NONE },
    remark: why_no_tree,
    ..Rule::ASSIGNMENT
};

fn why_no_tree(subject: &Subject) -> Option<String> {
    let &Subject { scenario, role, job, step, tactics, reads_partials, .. } = subject;
    let Operation::Aggregate(aggregate) = &job.query.steps[step].operation else { return None };
    let is_wanted = role.kind == Kind::Aggregate && tactics?.builds_trees;
    let cause = match tree_for(job, step, sources_below(scenario, job)[step], reads_partials) {
        Some(_) => return None,
        None if aggregate.partials.is_none() => "a median cannot be computed in parts",
        None if aggregate.has_growing_state() => "its sketches would be no smaller than the rows",
        None => "merging would reduce nothing",
    };
    is_wanted.then(|| format!("It has no tree, because {cause}."))
}
