//! Operators go as near to the sink as there is room.

use super::Rule;
use crate::assignment::{Assignment, Position};
use crate::draft::Draft;
use crate::policy::tactics::RuleEffects;

pub(super) const NON_BLOCKING: Rule = Rule {
    name: "non-blocking-near-sink",
    description: "Filters, projections and unions go on the last node of the route that has room.",
    opposes: &["non-blocking-near-source"],
    effects: RuleEffects { non_blocking: Some(NEAR_SINK), ..RuleEffects::NONE },
    ..Rule::ASSIGNMENT
};

pub(super) const BLOCKING: Rule = Rule {
    name: "blocking-near-sink",
    description: "Windows and joins go on the last node of the route that has room.",
    opposes: &["blocking-near-source"],
    effects: RuleEffects { blocking: Some(NEAR_SINK), ..RuleEffects::NONE },
    ..Rule::ASSIGNMENT
};

pub(crate) const NEAR_SINK: &dyn Position = &NearSink;

#[derive(Debug)]
struct NearSink;

impl Position for NearSink {
    fn reason(&self, _: bool) -> &'static str {
        "It is on the last node of its route that has room"
    }

    fn hold_back(&self, it: &Assignment, draft: &Draft, not_before: &mut [usize]) {
        let (mut index, mut taken) = (it.route.len(), 0);
        for (stage, &template) in it.pipeline.chain.iter().enumerate().rev() {
            while index > 0 {
                let node = it.node_at(draft, index);
                let can_join = taken == 0 && it.can_join(draft, node, template);
                if draft.allows(template, node)
                    && (can_join || draft.usage.free_slots[node as usize] > taken)
                {
                    taken += i32::from(!can_join);
                    break;
                }
                (index, taken) = (index - 1, 0);
            }
            not_before[stage] = index;
        }
    }

    fn is_late(&self) -> bool {
        true
    }
}
