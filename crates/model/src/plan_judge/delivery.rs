//! Follows every stream to the sink: does it arrive exactly once, and how soon?
//!
//! A *junction* is an operator that must see all of its input: a join, an aggregation, a sink, or one
//! that drops duplicates. An *origin* is a source or a junction. A *trip* goes from an origin to the
//! next junction. An origin has one trip, or two if the plan has a redundant copy.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::failures::{Element, Fatal, Needs};
use super::loads::Loads;
use super::{Case, NONE};
use crate::query::Operation;
use crate::wording::counted;
use crate::{Findings, Job, Latencies, OperatorKind as Kind, Role, ViolationKind};

pub(super) struct Deliveries {
    /// For each source of each job.
    pub(super) latency_ms: Vec<f64>,
    pub(super) job_latency_ms: Vec<Latencies>,
    pub(super) depth: u32,
    pub(super) is_aggregator: Vec<bool>,
    pub(super) fatal: Fatal,
}

/// Who reads an operator, and over which link.
#[derive(Clone, Copy)]
struct Reader {
    operator: u32,
    link: u32,
}

const NOBODY: Reader = Reader { operator: NONE, link: NONE };

#[derive(Clone, Default)]
struct Trip {
    junction: u32,
    latency_ms: f64,
    links: u32,
    crossed: Vec<Element>,
}

/// What has arrived at a junction.
#[derive(Default)]
struct Arrivals {
    /// By source step, the sources.
    sources: BTreeMap<usize, Vec<u32>>,
    /// By the step of an earlier junction, what each trip from there needs.
    results: BTreeMap<usize, Vec<Needs>>,
    needs: Needs,
}

/// The walk through one job after another.
struct Walk<'a> {
    case: &'a Case<'a>,
    loads: &'a Loads,
    findings: &'a mut Findings,
    readers: Vec<[Reader; 2]>,
    trips: [Trip; 2],
    found: Deliveries,
}

impl Deliveries {
    pub(super) fn follow(case: &Case, loads: &Loads, findings: &mut Findings) -> Self {
        let count = case.plan.operators().len();
        let mut of_job = vec![Vec::new(); case.jobs.len()];
        for operator in 0..count {
            let duties = case.plan.role(operator).duties.iter();
            duties.for_each(|duty| of_job[duty.job as usize].push(operator as u32));
        }
        let found = Self {
            latency_ms: Vec::new(),
            job_latency_ms: Vec::new(),
            depth: 0,
            is_aggregator: vec![false; case.nodes.ids.len()],
            fatal: Fatal::new(case, loads),
        };
        let (readers, trips) = (vec![[NOBODY; 2]; count], Default::default());
        let mut walk = Walk { case, loads, findings, readers, trips, found };
        for (job, operators) in of_job.iter().enumerate() {
            if walk.find_readers(job, operators) {
                walk.job(job, operators);
            }
        }
        walk.found
    }
}

fn is_junction(role: &Role) -> bool {
    match role.kind {
        Kind::Join | Kind::Aggregate | Kind::Sink => true,
        Kind::Filter | Kind::Project | Kind::Union => role.drops_duplicates,
        _ => false,
    }
}

impl Walk<'_> {
    /// Returns whether the job has one sink, and every other operator one or two readers.
    fn find_readers(&mut self, job: usize, operators: &[u32]) -> bool {
        let (case, mut is_sound, mut sinks) = (self.case, true, 0);
        operators.iter().for_each(|&operator| self.readers[operator as usize] = [NOBODY; 2]);
        for &operator in operators {
            let links = &self.loads.link_of_input[case.plan.input_positions(operator as usize)];
            for (&input, &link) in case.plan.inputs(operator as usize).iter().zip(links) {
                match self.readers[input as usize].iter_mut().find(|it| it.operator == NONE) {
                    Some(free) => *free = Reader { operator, link },
                    None => is_sound = self.too_often(input),
                }
            }
        }
        let name = &case.jobs[job].name;
        for operator in operators.iter().map(|&operator| operator as usize) {
            if case.plan.role(operator).kind == Kind::Sink {
                sinks += 1;
            } else if self.readers[operator][0].operator == NONE {
                is_sound = false;
                self.findings.add(ViolationKind::MissingSource, || {
                    format!("nothing reads {} for the query {name:?}", case.name(operator))
                });
            }
        }
        if sinks != 1 {
            self.findings.add(ViolationKind::WrongOperator, || {
                format!("the query {name:?} has {}", counted(sinks, "sink"))
            });
        }
        is_sound && sinks == 1
    }

    /// Always false, for the caller to pass on.
    fn too_often(&mut self, operator: u32) -> bool {
        self.findings.add(ViolationKind::Duplicate, || {
            format!("the rows of {} arrive more than once", self.case.name(operator as usize))
        });
        false
    }

    fn job(&mut self, job: usize, operators: &[u32]) {
        let plan = self.case.plan;
        let of_kind = |wanted: fn(&Role) -> bool| {
            operators.iter().copied().filter(move |&operator| wanted(plan.role(operator as usize)))
        };
        // From each junction on: the latency along the faster copy, and the links along the longer.
        let mut onward: HashMap<u32, (f64, u32)> = HashMap::default();
        for junction in of_kind(is_junction).rev() {
            let trips = self.travel(junction);
            onward.insert(junction, self.to_sink(&self.trips[..trips], &onward));
        }
        let mut arrivals: HashMap<u32, Arrivals> = HashMap::default();
        let mut by_copy = [Vec::new(), Vec::new()];
        for source in of_kind(|role| role.kind == Kind::Source) {
            let trips = self.travel(source);
            self.deliver_source((job, source), trips, &mut arrivals);
            let trips = &self.trips[..trips];
            let (fastest_ms, links) = self.to_sink(trips, &onward);
            self.found.depth = self.found.depth.max(links);
            by_copy.iter_mut().for_each(|latencies| latencies.push(fastest_ms));
            if trips.len() == 2 && trips[0].junction != trips[1].junction {
                for trip in trips {
                    let copy =
                        &mut by_copy[usize::from(plan.role(trip.junction as usize).copy > 0)];
                    copy.pop();
                    copy.push(self.to_sink(std::slice::from_ref(trip), &onward).0);
                }
            }
        }
        for junction in of_kind(is_junction) {
            let arrived = arrivals.remove(&junction).unwrap_or_default();
            self.finish((job, junction), arrived, &mut arrivals);
        }
        // A window's result comes from one copy, so its sources cannot each pick their faster one.
        let [first, second] = by_copy;
        let faster = if second.iter().sum::<f64>() < first.iter().sum() { second } else { first };
        self.found.latency_ms.extend_from_slice(&faster);
        self.found.job_latency_ms.push(Latencies::of(faster));
    }

    fn to_sink(&self, trips: &[Trip], onward: &HashMap<u32, (f64, u32)>) -> (f64, u32) {
        let whole = |trip: &Trip| {
            let (latency_ms, links) = onward[&trip.junction];
            (trip.latency_ms + latency_ms, trip.links + links)
        };
        trips.iter().map(whole).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }

    /// Fills `trips` with those of an origin, and returns how many there are.
    fn travel(&mut self, origin: u32) -> usize {
        let (plan, [first, second]) = (self.case.plan, self.readers[origin as usize]);
        if first.operator == NONE {
            return 0;
        }
        let start = self.case.node(origin as usize);
        let crossed = std::mem::take(&mut self.trips[0].crossed);
        self.trips[0] = Trip { crossed, ..Trip::default() };
        self.trips[0].crossed.clear();
        let (mut count, mut fork) = (1, None);
        let (mut at, mut readers, mut charged) = (0, [first, second], start);
        loop {
            if readers[1].operator != NONE && count == 2 {
                self.too_often(origin);
            } else if readers[1].operator != NONE {
                let [trip, other] = &mut self.trips;
                other.crossed.clone_from(&trip.crossed);
                (other.latency_ms, other.links) = (trip.latency_ms, trip.links);
                (count, fork) = (2, Some((readers[1], charged)));
            }
            let (Reader { operator, link }, trip) = (readers[0], &mut self.trips[at]);
            let (role, node) = (plan.role(operator as usize), self.case.node(operator as usize));
            if link != NONE {
                trip.latency_ms += self.loads.links[link as usize].latency_ms;
                trip.links += 1;
                trip.crossed.extend([self.found.fatal.link(link), node as Element]);
            }
            if matches!(role.kind, Kind::PartialAggregate | Kind::Merge) && node != charged {
                trip.latency_ms += self.case.limits.hop_cost_ms;
                (self.found.is_aggregator[node], charged) = (true, node);
            }
            readers = self.readers[operator as usize];
            if is_junction(role) {
                trip.junction = operator;
                let Some((reader, charged_at_fork)) = fork.take() else { return count };
                (at, readers, charged) = (1, [reader, NOBODY], charged_at_fork);
            }
        }
    }

    fn deliver_source(
        &mut self,
        (job, source): (usize, u32),
        trips: usize,
        arrivals: &mut HashMap<u32, Arrivals>,
    ) {
        let plan = self.case.plan;
        let step = plan.role(source as usize).step_in(job as u32).unwrap_or(0);
        let is_doubled = trips == 2 && self.trips[0].junction == self.trips[1].junction;
        if is_doubled {
            let [first, second] = &mut self.trips;
            second.crossed.sort_unstable();
            first.crossed.retain(|element| second.crossed.binary_search(element).is_ok());
            if !plan.role(first.junction as usize).drops_duplicates {
                self.too_often(source);
            }
        }
        for trip in &self.trips[..trips - usize::from(is_doubled)] {
            let arrived = arrivals.entry(trip.junction).or_default();
            let replica = plan.operators()[source as usize].replica;
            arrived.sources.entry(step).or_default().push(replica);
            self.found.fatal.add(&mut arrived.needs, trip.junction, &trip.crossed);
        }
    }

    /// Checks that all has arrived at a junction, and sends its result on.
    fn finish(
        &mut self,
        (job, junction): (usize, u32),
        mut arrived: Arrivals,
        arrivals: &mut HashMap<u32, Arrivals>,
    ) {
        let (case, role) = (self.case, self.case.plan.role(junction as usize));
        let (step, query) = (role.step_in(job as u32).unwrap_or(0), &case.jobs[job]);
        let mut due = query.query.steps[step].inputs.clone();
        while let Some(input) = due.pop() {
            let logical = &query.query.steps[input];
            if let Some(copies) = arrived.results.remove(&input) {
                if copies.len() > 1 + usize::from(role.drops_duplicates) {
                    self.too_often(junction);
                }
                arrived.needs.extend(copies.into_iter().reduce(Needs::common).unwrap_or_default());
            } else if let Operation::Source(stream) = logical.operation {
                let sources = arrived.sources.remove(&input).unwrap_or_default();
                self.check_sources((query, junction), stream, sources);
            } else {
                due.extend(&logical.inputs);
            }
        }
        if !arrived.sources.is_empty() || !arrived.results.is_empty() {
            self.too_often(junction);
        }
        arrived.needs.extend(Needs::of(&[case.node(junction as usize) as Element]));
        let trips = self.travel(junction);
        for trip in &self.trips[..trips] {
            let mut needs = arrived.needs.clone();
            needs.extend(Needs::of(&trip.crossed));
            arrivals.entry(trip.junction).or_default().results.entry(step).or_default().push(needs);
        }
        if role.kind == Kind::Sink {
            self.found.fatal.settle(case, query, arrived.needs);
        }
    }

    fn check_sources(&mut self, (job, junction): (&Job, u32), stream: usize, mut seen: Vec<u32>) {
        let (case, stream, count) = (self.case, &self.case.scenario.streams[stream], seen.len());
        seen.sort_unstable();
        seen.dedup();
        if seen.len() < count {
            self.too_often(junction);
        }
        if seen.len() < stream.sources.len() {
            let first = (0..).find(|&at| seen.get(at) != Some(&(at as u32))).unwrap_or(0);
            self.findings.add(ViolationKind::MissingSource, || {
                format!(
                    "{} lacks {} of {:?} for the query {:?}, such as the one on {:?}",
                    case.name(junction as usize),
                    counted(stream.sources.len() - seen.len(), "source"),
                    stream.name,
                    job.name,
                    case.scenario.topology.id(stream.sources[first].node),
                )
            });
        }
    }
}
