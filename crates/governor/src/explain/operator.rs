//! The rule that put an operator on its node.

use tributary_model::wording::{amount, counted, quoted};
use tributary_model::{OperatorKind as Kind, Pin};

use super::{Explainer, Explanation, OPTIMAL};
use crate::Policy;
use crate::policy::{NEAR_SINK, RULES, Subject};

/// An explanation that lists no refused nodes.
fn because(rule: &'static str, reason: &str) -> Explanation {
    Explanation { rule, reason: reason.to_owned(), refused: Vec::new() }
}

impl Explainer<'_> {
    /// Why an operator is on its node.
    pub fn operator(&self, operator: usize) -> Explanation {
        let (role, duty) = (self.plan.role(operator), self.plan.role(operator).duties[0]);
        let (job, step) = (&self.jobs[duty.job as usize], duty.step as usize);
        let tactics = self.policy(operator).map(Policy::tactics);
        let is_its_partial = |it: &tributary_model::Role| {
            it.kind == Kind::PartialAggregate
                && it.duties.iter().any(|it| (it.job, it.step) == (duty.job, duty.step))
        };
        let reads_partials =
            role.kind == Kind::Aggregate && self.plan.roles.iter().any(is_its_partial);
        let subject =
            Subject { scenario: self.scenario, operator, role, job, step, tactics, reads_partials };
        let mut explanation = match (role.kind, job.pins[step], self.policy(operator)) {
            (Kind::Source, ..) => because("pinned", "The stream arises on this node."),
            (Kind::Sink, ..) => because("pinned", "The query's result is wanted on this node."),
            (Kind::Forward, _, policy) => {
                let rule = policy.map_or("optimal", |policy| policy.rules()[0].name);
                because(rule, "The route crosses this node, which only passes the stream on.")
            }
            _ if !role.part.is_whole() => {
                let part = role.part.describe(role.kind);
                because(
                    "partition",
                    &format!(
                        "No one node has room for all that the step reads, so this instance takes {part}."
                    ),
                )
            }
            (Kind::PartialAggregate | Kind::Merge, ..) => self.in_tree(&subject),
            (_, Some(Pin::Node(_)), _) => because("pinned", "The query pins it to this node."),
            (_, _, None) => because("optimal", OPTIMAL),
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
        let no_gain = "aggregating there would not shrink the stream";
        let (verb, refused) = match subject.role.kind {
            Kind::Merge => ("merges", Vec::new()),
            _ => ("aggregates", self.refusals(subject, self.before(subject.operator), no_gain)),
        };
        let streams = counted(inputs.len(), "stream");
        let reason =
            format!("It {verb} {streams} on the way, from {read} rows/s to at most {emitted}.");
        Explanation { rule: "aggregation-tree", reason, refused }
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
            let tier = quoted(&self.scenario.tiers.kinds[usize::from(tier)].name);
            reason += &format!(" It is pinned to the tier {tier}.");
        }
        let refused = self.refusals(subject, preferred, &position.refusal(measure));
        Explanation { rule: policy.rule_for(is_blocking).name, reason, refused }
    }
}
