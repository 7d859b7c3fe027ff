//! Operators go where many routes cross.

use super::Rule;
use crate::assignment::{Assignment, Position};
use crate::draft::Draft;
use crate::policy::tactics::RuleEffects;

pub(super) const RULE: Rule = Rule {
    name: "shared-nodes",
    description: "Each copy's operators go on the nodes that most of its routes cross.",
    effects: RuleEffects { non_blocking: Some(&SharedNodes), ..RuleEffects::NONE },
    ..Rule::ASSIGNMENT
};

#[derive(Debug)]
struct SharedNodes;

impl Position for SharedNodes {
    fn reason(&self, _: bool) -> &'static str {
        "It is on the node with room that most routes of its copy cross"
    }

    /// Of equally crossed inner nodes with room, it takes the first.
    fn hold_back(&self, it: &Assignment, draft: &Draft, not_before: &mut [usize]) {
        let Some(&template) = it.pipeline.chain.get(it.start.stage) else { return };
        let has_room = |&index: &usize| {
            let node = it.node_at(draft, index);
            draft.usage.free_slots[node as usize] > 0 || it.can_join(draft, node, template)
        };
        let inner = (1..it.route.len()).rev().filter(has_room);
        let best = inner.max_by_key(|&index| (it.crossings)(it.node_at(draft, index)));
        not_before.fill(best.unwrap_or(0));
    }

    fn is_optional(&self) -> bool {
        true
    }

    fn refusal(&self, _: &str) -> String {
        "no more routes cross it".to_owned()
    }
}
