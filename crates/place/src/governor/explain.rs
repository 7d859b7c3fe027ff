//! Why an operator is where it is, and why a stream takes its route.
//!
//! All of it is worked out from the finished plan, on request, and so costs planning nothing. What it
//! says of a node's slots and capacity is true of the finished plan.

use serde::Serialize;
use tributary_model::query::Operation;
use tributary_model::text::{amount, counted, quoted};
use tributary_model::{Columns, Flows, Job, OperatorKind as Kind, Pin, Plan, Scenario};

use super::cost::Goal;
use super::layout::{sources_below, tree_for};
use super::rules::{Stance, Tactics};
use super::{NONE, Policy};

/// How many refused nodes an explanation lists.
const LISTED: usize = 8;

/// Why an operator is on its node.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The rule that decided, or `pinned`, or `optimal`.
    pub rule: &'static str,
    /// What it decided, in a sentence.
    pub reason: String,
    /// The nodes that the rule would have preferred.
    pub refused: Vec<Refused>,
}

/// A node that did not get an operator.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Refused {
    /// Its id.
    pub node: String,
    /// Why not.
    pub why: String,
}

/// The way of one copy of a source's stream.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RouteExplanation {
    /// The path rule, or `optimal`.
    pub rule: &'static str,
    /// What it decided, in a sentence.
    pub reason: String,
    /// The ids of the nodes from the source to the sink.
    pub nodes: Vec<String>,
    /// The sum over its links.
    pub latency_ms: f64,
}

/// Answers questions about one judged plan.
pub struct Explainer<'a> {
    scenario: &'a Scenario,
    nodes: &'a Columns,
    jobs: &'a [Job],
    policies: &'a [&'a Policy],
    plan: &'a Plan,
    flows: &'a Flows,
    /// Each operator's readers in its first job.
    readers: Vec<[u32; 2]>,
}

/// Prepares to explain a plan. `policies` has one for each job, or none if `optimal` made the plan.
pub fn explain<'a>(
    scenario: &'a Scenario,
    jobs: &'a [Job],
    policies: &'a [&'a Policy],
    plan: &'a Plan,
    flows: &'a Flows,
) -> Explainer<'a> {
    let mut readers = vec![[NONE; 2]; plan.operators().len()];
    for reader in 0..readers.len() {
        for &input in plan.inputs(reader) {
            let job = plan.role(input as usize).duties[0].job;
            let free = readers[input as usize].iter_mut().find(|it| **it == NONE);
            if let Some(free) = free.filter(|_| plan.role(reader).step_in(job).is_some()) {
                *free = reader as u32;
            }
        }
    }
    Explainer {
        scenario,
        nodes: Columns::of(&scenario.topology),
        jobs,
        policies,
        plan,
        flows,
        readers,
    }
}

/// What an operator is for.
struct Subject<'a> {
    operator: usize,
    kind: Kind,
    job: &'a Job,
    step: usize,
}

fn because(rule: &'static str, reason: impl Into<String>, refused: Vec<Refused>) -> Explanation {
    Explanation { rule, reason: reason.into(), refused }
}

/// What a goal minimises, for a sentence.
fn measure(goal: Goal) -> &'static str {
    match goal {
        Goal::Latency | Goal::Hops => "the latency",
        Goal::Survival => "what both copies depend on, and then the latency",
        Goal::Throughput => "the load on the fullest link",
        Goal::Resources => "the slots and nodes used",
        Goal::Energy => "the energy",
    }
}

impl<'a> Explainer<'a> {
    fn node(&self, operator: usize) -> usize {
        self.plan.operators()[operator].node.index()
    }

    fn policy(&self, operator: usize) -> Option<&'a Policy> {
        self.policies.get(self.plan.role(operator).duties[0].job as usize).copied()
    }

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
            None => Some(" It has no tree, because merging would reduce nothing."),
            Some(_) => None,
        }
    }

    /// The nodes that an operator's input crossed since the step before, each with whether all of the
    /// input did. Nearest first.
    fn before(&self, operator: usize) -> Vec<(usize, bool)> {
        let (mut nodes, mut due) =
            (Vec::new(), std::collections::VecDeque::from([(operator, true)]));
        while let Some((at, has_all)) = due.pop_front().filter(|_| nodes.len() < LISTED) {
            if self.node(at) != self.node(operator) {
                nodes.push((self.node(at), has_all));
            }
            if at == operator || self.plan.role(at).kind == Kind::Forward {
                let inputs = self.plan.inputs(at);
                due.extend(
                    inputs
                        .iter()
                        .take(LISTED)
                        .map(|&it| (it as usize, has_all && inputs.len() == 1)),
                );
            }
        }
        nodes
    }

    /// The nodes that an operator's output crosses up to the next step.
    fn after(&self, operator: usize) -> Vec<(usize, bool)> {
        let next = |&at: &usize| {
            let goes_on = at == operator || self.plan.role(at).kind == Kind::Forward;
            Some(self.readers[at][0])
                .filter(|&reader| goes_on && reader != NONE)
                .map(|it| it as usize)
        };
        let nodes = std::iter::successors(Some(operator), next).map(|at| self.node(at));
        nodes
            .filter(|&node| node != self.node(operator))
            .take(LISTED)
            .map(|node| (node, true))
            .collect()
    }

    fn refusals(
        &self,
        subject: &Subject,
        nodes: Vec<(usize, bool)>,
        otherwise: &str,
    ) -> Vec<Refused> {
        let inputs = self.plan.inputs(subject.operator);
        let read: f64 = inputs.iter().map(|&input| self.flows.rate[input as usize]).sum();
        let needs_all = matches!(subject.kind, Kind::Union | Kind::Join | Kind::Aggregate);
        let pin = subject.job.pins[subject.step].filter(|_| subject.kind != Kind::PartialAggregate);
        let refuse = |(node, has_all): (usize, bool)| {
            let (slots, capacity) = (
                self.nodes.slots.get(node).copied().unwrap_or(u32::MAX),
                self.nodes.capacity[node],
            );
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
            Refused { node: self.nodes.ids.get(node).to_owned(), why }
        };
        let mut refused: Vec<Refused> = nodes.into_iter().map(refuse).collect();
        refused.dedup();
        refused
    }

    /// The way of a source's stream to the sink of its first query, and that of its copy if it has one.
    pub fn route(&self, source: usize) -> Vec<RouteExplanation> {
        let way = |side: usize| {
            let next = |&at: &usize| {
                let readers = self.readers[at];
                [readers[side], readers[0]].into_iter().find(|&it| it != NONE).map(|it| it as usize)
            };
            let mut nodes: Vec<usize> =
                std::iter::successors(Some(source), next).map(|at| self.node(at)).collect();
            nodes.dedup();
            nodes
        };
        let mut ways = vec![way(0), way(1)];
        ways.dedup();
        let policy = self.policy(source);
        let (rule, reason) = match policy
            .map(|policy| (policy.rules()[0].name, policy.tactics().goal))
        {
            None => (
                "optimal",
                "It is part of the plan of least mean latency that the solver found.".to_owned(),
            ),
            Some((rule, Goal::Survival)) if ways.len() == 1 => (
                rule,
                "It has no copy: there is no independent route, or no room on one.".to_owned(),
            ),
            Some((rule, goal)) => (
                rule,
                format!(
                    "Of the routes that fit the limits, it was chosen to lower {}.",
                    measure(goal)
                ),
            ),
        };
        let explain = |nodes: Vec<usize>| RouteExplanation {
            rule,
            reason: reason.clone(),
            latency_ms: nodes
                .windows(2)
                .map(|two| self.nodes.space.latency_ms(two[0], two[1]))
                .fold(0.0, |a, b| a + b),
            nodes: nodes.into_iter().map(|node| self.nodes.ids.get(node).to_owned()).collect(),
        };
        ways.into_iter().map(explain).collect()
    }
}
