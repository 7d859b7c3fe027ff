//! Follows the streams of a query that is split into parts: does each row reach each instance that
//! owns it exactly once, and how soon? Such a query has no second copy.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Case;
use super::delivery::Deliveries;
use super::failures::{Element, Needs};
use super::loads::Loads;
use crate::query::Operation;
use crate::{Cuts, Findings, Latencies, OperatorKind as Kind, Part, Role, ViolationKind};

/// A walk that takes more steps than this follows routes that fork and meet again and again.
const MOST_STEPS: usize = 200_000_000;

pub(super) struct PartWalk<'a> {
    case: &'a Case<'a>,
    loads: &'a Loads,
    cuts: &'a Cuts<'a>,
    job: usize,
    operators: &'a [u32],
    /// Each with the link that leads there.
    readers: HashMap<u32, Vec<(u32, u32)>>,
}

fn is_junction(role: &Role) -> bool {
    matches!(role.kind, Kind::Join | Kind::Aggregate | Kind::Sink)
}

/// Which rule some parts break, unless they make up a whole without an overlap.
fn misfit(parts: &mut [Part], whole: Part) -> Option<ViolationKind> {
    parts.sort_unstable();
    let overlaps = |at: usize| {
        let later = parts[at + 1..].iter().take_while(|it| it.keys.0 <= parts[at].keys.1);
        later.into_iter().any(|it| it.and(parts[at]).volume() > 0)
    };
    if (0..parts.len()).any(overlaps) {
        return Some(ViolationKind::Duplicate);
    }
    (parts.iter().map(|it| it.volume()).sum::<u128>() < whole.volume())
        .then_some(ViolationKind::MissingSource)
}

fn how_often(misfit: ViolationKind) -> &'static str {
    if misfit == ViolationKind::Duplicate { "more than once" } else { "not at all" }
}

impl<'a> PartWalk<'a> {
    pub(super) fn new(
        case: &'a Case,
        loads: &'a Loads,
        cuts: &'a Cuts,
        job: usize,
        operators: &'a [u32],
    ) -> Self {
        let mut readers: HashMap<u32, Vec<_>> = HashMap::default();
        for &operator in operators {
            let links = &loads.link_of_input[case.plan.input_positions(operator as usize)];
            for (&input, &link) in case.plan.inputs(operator as usize).iter().zip(links) {
                readers.entry(input).or_default().push((operator, link));
            }
        }
        Self { case, loads, cuts, job, operators, readers }
    }

    fn role(&self, operator: u32) -> &'a Role {
        self.case.plan.role(operator as usize)
    }

    fn step(&self, operator: u32) -> usize {
        self.role(operator).step_in(self.job as u32).unwrap_or(0)
    }

    fn readers(&self, operator: u32) -> &[(u32, u32)] {
        self.readers.get(&operator).map_or(&[], Vec::as_slice)
    }

    pub(super) fn check(&self, findings: &mut Findings) {
        let (case, name) = (self.case, &self.case.jobs[self.job].name);
        // By step, the sources or the instances of a join, an aggregation or the sink.
        let mut origins: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        for &operator in self.operators {
            let role = self.role(operator);
            let who = || case.name(operator as usize);
            if let Some(fault) = self.fault(operator) {
                return findings.add(ViolationKind::WrongOperator, || format!("{} {fault}", who()));
            } else if role.kind != Kind::Sink && self.readers(operator).is_empty() {
                let unread = || format!("nothing reads {} for the query {name:?}", who());
                return findings.add(ViolationKind::MissingSource, unread);
            } else if role.kind == Kind::Source || is_junction(role) {
                origins.entry(self.step(operator)).or_default().push(operator);
            }
        }
        let steps = &case.jobs[self.job].query.steps;
        let mut steps_left = MOST_STEPS;
        for (at, step) in steps.iter().enumerate() {
            let own = origins.get(&at).map_or(&[][..], Vec::as_slice);
            let fault = match step.operation {
                Operation::Source(stream) => {
                    let mut replicas: Vec<_> =
                        own.iter().map(|&it| case.plan.operators()[it as usize].replica).collect();
                    replicas.sort_unstable();
                    let is_doubled = replicas.windows(2).any(|it| it[0] == it[1]);
                    let is_short = own.len() < case.scenario.streams[stream].sources.len();
                    is_doubled
                        .then_some(ViolationKind::Duplicate)
                        .or(is_short.then_some(ViolationKind::MissingSource))
                }
                Operation::Join(_) | Operation::Aggregate(_) | Operation::Sink => {
                    let mut parts: Vec<_> = own.iter().map(|&it| self.role(it).part).collect();
                    misfit(&mut parts, Part::default())
                }
                _ => None,
            };
            if let Some(kind) = fault {
                return findings.add(kind, || {
                    let (what, often) = (step.operation.kind().name(), how_often(kind));
                    format!("in the query {name:?}, the instances of step {at} ({what}) cover some rows {often}")
                });
            }
            let reader = |&at: &usize| steps.iter().position(|it| it.inputs.contains(&at));
            let mut above = std::iter::successors(reader(&at), reader);
            let next = above.find(|&it| steps[it].is_blocking() || it == steps.len() - 1);
            for &origin in own.iter().filter(|_| next.is_some()) {
                let junctions = next.and_then(|it| origins.get(&it)).map_or(&[][..], Vec::as_slice);
                if let Some((kind, junction)) = self.follow(origin, junctions, &mut steps_left) {
                    return findings.add(kind, || {
                        let [from, to] = [origin, junction].map(|it| case.name(it as usize));
                        format!("some rows of {from} reach {to} {}", how_often(kind))
                    });
                }
            }
        }
    }

    /// Why an operator may not own its part.
    fn fault(&self, operator: u32) -> Option<&'static str> {
        let (role, steps) = (self.role(operator), &self.case.jobs[self.job].query.steps);
        let Part { keys, rows, right_rows } = role.part;
        let join = match &steps[self.step(operator)].operation {
            Operation::Join(join) if role.kind == Kind::Join => Some(join),
            _ => None,
        };
        // A step that works row by row goes by the key of the next window, and so does a forwarder of results.
        let reader = |&at: &usize| steps.iter().position(|it| it.inputs.contains(&at));
        let above = std::iter::successors(Some(self.step(operator)), reader)
            .skip(usize::from(role.kind == Kind::Forward));
        let has_keys =
            match above.map(|at| &steps[at]).find(|it| it.is_blocking()).map(|it| &it.operation) {
                Some(Operation::Aggregate(aggregate)) => !aggregate.keys.is_empty(),
                Some(Operation::Join(join)) => !join.keys.is_empty(),
                _ => false,
            };
        if role.copy > 0 || role.drops_duplicates {
            Some("is part of a second copy, which a query that is split cannot have")
        } else if role.part.is_whole() {
            None
        } else if self.case.limits.no_split {
            Some("owns a part of a stream, and streams must stay whole")
        } else if role.part.volume() == 0 {
            Some("owns an empty range")
        } else if matches!(role.kind, Kind::Source | Kind::Sink | Kind::Merge) {
            Some("cannot own a part")
        } else if !keys.is_whole() && !has_keys {
            Some("has no key to be split by")
        } else if role.kind == Kind::Aggregate && !rows.is_whole()
            || join.is_none() && !right_rows.is_whole()
        {
            Some("cannot be split by those rows")
        } else {
            // A row is without a partner only if it has met all rows of the other input.
            let lacks_partners = |it: &crate::query::Join| {
                it.kind.keeps(0) && !right_rows.is_whole() || it.kind.keeps(1) && !rows.is_whole()
            };
            join.is_some_and(lacks_partners)
                .then_some("is an outer join, and lacks some rows of the other input")
        }
    }

    /// The first of the next step's instances that does not get exactly its part of an origin's rows.
    fn follow(
        &self,
        origin: u32,
        junctions: &[u32],
        steps_left: &mut usize,
    ) -> Option<(ViolationKind, u32)> {
        let mut arrived: HashMap<u32, (Part, Vec<Part>)> = HashMap::default();
        let mut due = vec![(origin, Part::default(), false)];
        while let Some((sender, rows, is_partial)) = due.pop() {
            for &(reader, _) in self.readers(sender) {
                let (role, taken) =
                    (self.role(reader), self.cuts.taken(reader as usize, sender as usize));
                let passing = rows.and(taken);
                *steps_left = steps_left.saturating_sub(1);
                // Partial aggregates have mixed their rows, so they cannot be cut.
                if *steps_left == 0 || is_partial && passing != rows {
                    return Some((ViolationKind::Duplicate, reader));
                } else if is_junction(role) {
                    arrived.entry(reader).or_insert((taken, Vec::new())).1.push(passing);
                } else if passing.volume() > 0 {
                    due.push((reader, passing, is_partial || role.kind == Kind::PartialAggregate));
                }
            }
        }
        junctions.iter().find_map(|&junction| {
            let (wanted, mut parts) = arrived.remove(&junction).unwrap_or_default();
            Some((misfit(&mut parts, wanted)?, junction))
        })
    }

    /// A window waits for all its parts, so a source's slowest route counts.
    pub(super) fn measure(&self, found: &mut Deliveries) {
        let (case, mut needs) = (self.case, Vec::<Element>::new());
        let mut onward: HashMap<u32, (f64, u32)> = HashMap::default();
        let mut latencies = Vec::new();
        for &operator in self.operators.iter().rev() {
            let mut slowest = (0.0_f64, 0);
            for &(reader, link) in self.readers(operator) {
                let (mut ms, mut links) = onward[&reader];
                if let Some(used) = self.loads.links.get(link as usize) {
                    let node = case.node(reader as usize);
                    let aggregates =
                        matches!(self.role(reader).kind, Kind::PartialAggregate | Kind::Merge);
                    found.is_aggregator[node] |= aggregates;
                    ms += used.latency_ms + if aggregates { case.limits.hop_cost_ms } else { 0.0 };
                    links += 1;
                    needs.extend([found.fatal.link(link), node as Element]);
                }
                slowest = (slowest.0.max(ms), slowest.1.max(links));
            }
            onward.insert(operator, slowest);
            if self.role(operator).kind == Kind::Source {
                latencies.push(slowest.0);
                found.depth = found.depth.max(slowest.1);
            }
        }
        found.fatal.settle(case, &case.jobs[self.job], Needs::of(needs));
        found.latency_ms.extend_from_slice(&latencies);
        found.job_latency_ms.push(Latencies::of(latencies));
    }
}
