//! The rule that put an operator on its node.

use tributary_model::query::Operation;
use tributary_model::text::{amount, counted, quoted};
use tributary_model::{OperatorKind as Kind, Pin};

use super::{Explainer, Explanation, RefusedNode, Subject, measure};
use crate::governor::Policy;
use crate::governor::layout::{sources_below, tree_for};
use crate::governor::rules::{Stance, Tactics};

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
        let subject = Subject { operator, kind: role.kind, job, step };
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
            (_, _, None) => because(
                "optimal",
                "It is part of the plan of least mean latency that the solver found.",
                Vec::new(),
            ),
            (_, _, Some(policy)) => self.by_stance(&subject, policy),
        };
        if role.duties.len() > 1 {
            explanation.reason +=
                &format!(" By share-operators it serves {} queries.", role.duties.len());
        }
        if role.copy > 0 {
            explanation.reason +=
                " It belongs to the second copy, which replicate makes under all-paths.";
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
        let (verb, refused) = match subject.kind {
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

    fn by_stance(&self, subject: &Subject, policy: &Policy) -> Explanation {
        let (tactics, step): (Tactics, _) =
            (policy.tactics(), &subject.job.query.steps[subject.step]);
        let stance = if step.is_blocking() { tactics.blocking } else { Some(tactics.non_blocking) };
        let (rule, reason, is_early) = match (stance, step.is_blocking()) {
            (Some(Stance::NearSource), false) => (
                "non-blocking-near-source",
                "It is on the first node of its route that has room",
                true,
            ),
            (Some(Stance::NearSource), true) => (
                "blocking-near-source",
                "It is on the first node with room at which its inputs meet",
                true,
            ),
            (Some(Stance::NearSink), false) => (
                "non-blocking-near-sink",
                "It is on the last node of its route that has room",
                false,
            ),
            (Some(Stance::NearSink), true) => {
                ("blocking-near-sink", "It is on the last node of its route that has room", false)
            }
            (Some(Stance::Once), _) if policy.has("avoid-replication") => {
                ("avoid-replication", "It runs as few times as fit, where branches have met", false)
            }
            (Some(Stance::Once), _) => {
                ("share-operators", "It runs as few times as fit, where branches have met", false)
            }
            (Some(Stance::SharedNodes), _) => (
                "shared-nodes",
                "It is on the node with room that most routes of its copy cross",
                true,
            ),
            (None, _) => (
                "",
                "It needs all its inputs, and of the nodes that they reach this one was found best",
                false,
            ),
        };
        let rule = if policy.has(rule) { rule } else { policy.rules()[0].name };
        let goal = measure(tactics.goal);
        let otherwise = match stance {
            Some(Stance::SharedNodes) => "no more routes cross it".to_owned(),
            _ => format!("it would not fit the limits further on, or not lower {goal}"),
        };
        let closer =
            if is_early { self.before(subject.operator) } else { self.after(subject.operator) };
        let mut reason =
            if stance.is_some() { format!("{reason}.") } else { format!("{reason} for {goal}.") };
        if let Some(Pin::Tier(tier)) = subject.job.pins[subject.step] {
            reason += &format!(
                " It is pinned to the tier {}.",
                quoted(&self.scenario.tiers.kinds[usize::from(tier)].name)
            );
        }
        reason += self.why_no_tree(subject).filter(|_| tactics.builds_trees).unwrap_or("");
        because(rule, reason, self.refusals(subject, closer, &otherwise))
    }

    fn why_no_tree(&self, Subject { job, step, .. }: &Subject) -> Option<&'static str> {
        let Operation::Aggregate(aggregate) = &job.query.steps[*step].operation else {
            return None;
        };
        match tree_for(job, *step, sources_below(self.scenario, job)[*step]) {
            _ if aggregate.partials.is_none() => {
                Some(" It has no tree, because a median cannot be computed in parts.")
            }
            None if aggregate.has_growing_state() => {
                Some(" It has no tree, because its sketches would be no smaller than the rows.")
            }
            None => Some(" It has no tree, because merging would reduce nothing."),
            Some(_) => None,
        }
    }
}
