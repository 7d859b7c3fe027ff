//! The rules of the operator assignment phase.

use super::{Phase, Rule, Stance, Wishes};

const fn rule(name: &'static str, description: &'static str, apply: fn(&mut Wishes)) -> Rule {
    Rule { name, phase: Phase::Assignment, description, opposes: &[], apply }
}

pub(super) const NON_BLOCKING_NEAR_SOURCE: Rule = Rule {
    opposes: &["non-blocking-near-sink"],
    ..rule(
        "non-blocking-near-source",
        "Filters, projections and unions go on the first node of the route that has room.",
        |wishes| _ = wishes.non_blocking.get_or_insert(Stance::NearSource),
    )
};

pub(super) const NON_BLOCKING_NEAR_SINK: Rule = Rule {
    opposes: &["non-blocking-near-source"],
    ..rule(
        "non-blocking-near-sink",
        "Filters, projections and unions go on the last node of the route that has room.",
        |wishes| _ = wishes.non_blocking.get_or_insert(Stance::NearSink),
    )
};

pub(super) const BLOCKING_NEAR_SOURCE: Rule = Rule {
    opposes: &["blocking-near-sink"],
    ..rule(
        "blocking-near-source",
        "Windows and joins go on the first node with room at which all their inputs meet.",
        |wishes| _ = wishes.blocking.get_or_insert(Stance::NearSource),
    )
};

pub(super) const BLOCKING_NEAR_SINK: Rule = Rule {
    opposes: &["blocking-near-source"],
    ..rule(
        "blocking-near-sink",
        "Windows and joins go on the last node of the route that has room.",
        |wishes| _ = wishes.blocking.get_or_insert(Stance::NearSink),
    )
};

pub(super) const SHARED_NODES: Rule = rule(
    "shared-nodes",
    "Each copy's operators go on the nodes that most of its routes cross.",
    |wishes| _ = wishes.non_blocking.get_or_insert(Stance::SharedNodes),
);

pub(super) const REPLICATE: Rule = Rule {
    opposes: &["avoid-replication"],
    ..rule(
        "replicate",
        "Each source's branch has its own filters and projections, while there are slots.",
        |wishes| {
            wishes.shares_instances.get_or_insert(false);
            wishes.replicates = true;
        },
    )
};

pub(super) const AVOID_REPLICATION: Rule = Rule {
    opposes: &["replicate"],
    ..rule(
        "avoid-replication",
        "Each operator runs once, where all branches have met, or as few times as the limits allow.",
        |wishes| {
            wishes.non_blocking.get_or_insert(Stance::Once);
            wishes.shares_instances.get_or_insert(true);
        },
    )
};

pub(super) const SHARE_OPERATORS: Rule = rule(
    "share-operators",
    "The branches of a query meet and use one instance, and equal sub-queries of different queries run once.",
    |wishes| {
        wishes.shares_instances.get_or_insert(true);
        wishes.shares_queries = true;
    },
);

pub(super) const AGGREGATION_TREE: Rule = rule(
    "aggregation-tree",
    "A window that decomposes is split into partial aggregates and merges, which a tree strategy places.",
    |wishes| wishes.builds_trees = true,
);
