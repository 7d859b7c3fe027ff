//! The rules of the path selection phase. Each names the [`Goal`] that prices a route.

use super::{Goal, Phase, Rule, Wishes};

const fn rule(name: &'static str, description: &'static str, apply: fn(&mut Wishes)) -> Rule {
    Rule { name, phase: Phase::Paths, description, opposes: &[], apply }
}

pub(super) const LOWEST_LATENCY: Rule =
    rule("lowest-latency", "Each source takes its own fastest route.", |wishes| {
        wishes.goal = Some(Goal::Latency);
    });

pub(super) const ALL_PATHS: Rule = rule(
    "all-paths",
    "Every route from the sources to the sink is in play. With replicate, two copies of the plan take routes that share no node, wherever the network has them.",
    |wishes| wishes.goal = Some(Goal::Survival),
);

pub(super) const WIDEST: Rule = rule(
    "widest",
    "Each source takes the route with the most bandwidth left, so that no link fills before the others.",
    |wishes| wishes.goal = Some(Goal::Throughput),
);

pub(super) const COMMON_PATH: Rule = rule(
    "common-path",
    "Routes merge onto as few nodes as they can. With non-blocking-near-source, they merge onto the routes that take the least energy.",
    |wishes| wishes.goal = Some(Goal::Resources),
);
