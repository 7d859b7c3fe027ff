//! The nodes that a rule would have preferred, and why they did not get the operator.

use tributary_model::OperatorKind as Kind;
use tributary_model::wording::{amount, counted};

use super::{Explainer, RefusedNode};
use crate::NONE;
use crate::policy::Subject;

/// How many refused nodes an explanation lists.
const LISTED: usize = 8;

impl Explainer<'_> {
    /// The nodes that an operator's input crossed since the step before, each with whether all of the
    /// input did. Nearest first.
    pub(crate) fn before(&self, operator: usize) -> Vec<(usize, bool)> {
        let (mut nodes, mut due) =
            (Vec::new(), std::collections::VecDeque::from([(operator, true)]));
        while let Some((at, has_all)) = due.pop_front().filter(|_| nodes.len() < LISTED) {
            if self.node(at) != self.node(operator) {
                nodes.push((self.node(at), has_all));
            }
            if at == operator || self.plan.role(at).kind == Kind::Forward {
                let inputs = self.plan.inputs(at);
                let has_all = has_all && inputs.len() == 1;
                due.extend(inputs.iter().take(LISTED).map(|&it| (it as usize, has_all)));
            }
        }
        nodes
    }

    /// The nodes that an operator's output crosses up to the next step.
    pub(crate) fn after(&self, operator: usize) -> Vec<(usize, bool)> {
        let next = |&at: &usize| {
            let goes_on = at == operator || self.plan.role(at).kind == Kind::Forward;
            let reader = self.readers[at][0];
            (goes_on && reader != NONE).then_some(reader as usize)
        };
        let nodes = std::iter::successors(Some(operator), next).map(|at| self.node(at));
        let others = nodes.filter(|&node| node != self.node(operator));
        others.take(LISTED).map(|node| (node, true)).collect()
    }

    pub(crate) fn refusals(
        &self,
        subject: &Subject,
        nodes: Vec<(usize, bool)>,
        otherwise: &str,
    ) -> Vec<RefusedNode> {
        let inputs = self.plan.inputs(subject.operator);
        let read: f64 = inputs.iter().map(|&input| self.flows.rate[input as usize]).sum();
        let needs_all = matches!(subject.role.kind, Kind::Union | Kind::Join | Kind::Aggregate);
        let pin =
            subject.job.pins[subject.step].filter(|_| subject.role.kind != Kind::PartialAggregate);
        let refuse = |(node, has_all): (usize, bool)| {
            let slots = self.nodes.slots.get(node).copied().unwrap_or(u32::MAX);
            let capacity = self.nodes.capacity[node];
            let why = if pin.is_some_and(|pin| !pin.allows(&self.scenario.tiers, node)) {
                "it is not of the pinned tier".to_owned()
            } else if slots == 0 {
                "it has no slot".to_owned()
            } else if needs_all && !has_all {
                "not all the inputs cross it".to_owned()
            } else if self.flows.slots[node] >= slots {
                format!("it has {}, and none is free", counted(slots as usize, "slot"))
            } else if has_all && read > capacity && self.flows.received[node] < read {
                format!("its capacity of {} rows/s is too small for the input", amount(capacity))
            } else {
                otherwise.to_owned()
            };
            RefusedNode { node: self.nodes.ids.get(node).to_owned(), reason: why }
        };
        let mut refused: Vec<RefusedNode> = nodes.into_iter().map(refuse).collect();
        refused.dedup();
        refused
    }
}
