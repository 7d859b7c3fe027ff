//! Operators go as near to the sources as there is room.

use super::Rule;
use crate::assignment::Position;
use crate::policy::tactics::RuleEffects;

pub(super) const NON_BLOCKING: Rule = Rule {
    name: "non-blocking-near-source",
    description: "Filters, projections and unions go on the first node of the route that has room.",
    opposes: &["non-blocking-near-sink"],
    effects: RuleEffects { non_blocking: Some(NEAR_SOURCE), ..RuleEffects::NONE },
    ..Rule::ASSIGNMENT
};

pub(super) const BLOCKING: Rule = Rule {
    name: "blocking-near-source",
    description: "Windows and joins go on the first node with room at which all their inputs meet.",
    opposes: &["blocking-near-sink"],
    effects: RuleEffects { blocking: Some(NEAR_SOURCE), ..RuleEffects::NONE },
    ..Rule::ASSIGNMENT
};

pub(crate) const NEAR_SOURCE: &dyn Position = &NearSource;

#[derive(Debug)]
struct NearSource;

impl Position for NearSource {
    fn reason(&self, is_blocking: bool) -> &'static str {
        match is_blocking {
            true => "It is on the first node with room at which its inputs meet",
            false => "It is on the first node of its route that has room",
        }
    }
}
