//! The rule that put an operator on its node.

use tributary_model::wording::{amount, counted, quoted};
use tributary_model::{OperatorKind as Kind, Pin};

use super::{Explainer, Explanation, OPTIMAL, RefusedNode};
use crate::Policy;
use crate::policy::rules::near_sink::NEAR_SINK;
use crate::policy::rules::{RULES, Subject};

fn because(
    rule: &'static str,
    reason: impl Into<String>,
    refused: Vec<RefusedNode>,
) -> Explanation {
    Explanation { rule, reason: reason.into(), refused }
}

impl Explainer<'_> {
    /// Why an operator is on its node.
    pub fn operator(&self, operator: usize) -> Explanation {
        let (role, duty) = (self.plan.role(operator), self.plan.role(operator).duties[0]);
        let (job, step) = (&self.jobs[duty.job as usize], duty.step as usize);
        let tactics = self.policy(operator).map(Policy::tactics);
        let subject = Subject { scenario: self.scenario, operator, role, job, step, tactics };
        let mut explanation = match (role.kind, job.pins[step], self.policy(operator)) {
            (Kind::Source, ..) => because("pinned", "The stream arises on this node.", Vec::new()),
            (Kind::Sink, ..) => {
                because("pinned", "The query's result is wanted on this node.", Vec::new())
            }
            (Kind::Forward, _, policy) => {
                let rule = policy.map_or("optimal", |policy| policy.rules()[0].name);
                because(
                    rule,
                    "The route crosses this node, which only passes the stream on.",
                    Vec::new(),
                )
            }
            (Kind::PartialAggregate | Kind::Merge, ..) => self.in_tree(&subject),
            (_, Some(Pin::Node(_)), _) => {
                because("pinned", "The query pins it to this node.", Vec::new())
            }
            (_, _, None) => because("optimal", OPTIMAL, Vec::new()),
            (_, _, Some(policy)) => self.by_position(&subject, policy),
        };
        for remark in RULES.iter().rev().filter_map(|rule| (rule.remark)(&subject)) {
            explanation.reason.extend([" ", &remark]);
        }
        if role.drops_duplicates {
            explanation.reason += " It reads both copies, and drops duplicates.";
        }
        explanation
    }

    fn in_tree(&self, subject: &Subject) -> Explanation {
        let inputs = self.plan.inputs(subject.operator);
        let read: f64 = inputs.iter().map(|&input| self.flows.rate[input as usize]).sum();
        let [read, emitted] =
            [read, self.flows.rate[subject.operator]].map(|rate| amount(rate as f32 as f64));
        let (verb, refused) = match subject.role.kind {
            Kind::Merge => ("merges", Vec::new()),
            _ => (
                "aggregates",
                self.refusals(
                    subject,
                    self.before(subject.operator),
                    "aggregating there would not shrink the stream",
                ),
            ),
        };
        let streams = counted(inputs.len(), "stream");
        because(
            "aggregation-tree",
            format!("It {verb} {streams} on the way, from {read} rows/s to at most {emitted}."),
            refused,
        )
    }

    fn by_position(&self, subject: &Subject, policy: &Policy) -> Explanation {
        let (tactics, operator) = (policy.tactics(), subject.operator);
        let (is_blocking, measure) =
            (subject.job.query.steps[subject.step].is_blocking(), tactics.objective.measure());
        let position = if is_blocking { tactics.blocking } else { Some(tactics.non_blocking) };
        let mut reason = match position {
            Some(position) => format!("{}.", position.reason(is_blocking)),
            None => format!(
                "It needs all its inputs, and of the nodes that they reach this one was found best for {measure}."
            ),
        };
        let position = position.unwrap_or(NEAR_SINK);
        let preferred =
            if position.is_late() { self.after(operator) } else { self.before(operator) };
        if let Some(Pin::Tier(tier)) = subject.job.pins[subject.step] {
            reason += &format!(
                " It is pinned to the tier {}.",
                quoted(&self.scenario.tiers.kinds[usize::from(tier)].name)
            );
        }
        let refused = self.refusals(subject, preferred, &position.refusal(measure));
        because(policy.rule_for(is_blocking).name, reason, refused)
    }
}
