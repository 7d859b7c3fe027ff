//! Follows every stream to the sink: does it arrive exactly once, and how soon?
//!
//! A *junction* is an operator that must see all of its input: a join, an aggregation, a sink, or one
//! that drops duplicates. An *origin* is a source or a junction. A *trip* goes from an origin to the
//! next junction. An origin has one trip, or two if the plan has a redundant copy.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::failures::{Element, Fatal, Needs};
use super::loads::Loads;
use super::parts::PartWalk;
use super::trail::{Step, Trail};
use super::{Case, NONE};
use crate::query::Operation;
use crate::wording::counted;
use crate::{Cuts, Findings, Job, Latencies, OperatorKind as Kind, Role, ViolationKind};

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

#[derive(Clone, Copy, Default)]
struct Trip {
    junction: u32,
    latency_ms: f64,
    links: u32,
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
    /// Those of the latest trips, and the new steps of the next.
    trails: [Trail; 2],
    steps: [Vec<Step>; 2],
    found: Deliveries,
}

impl Deliveries {
    pub(super) fn follow(
        case: &Case,
        loads: &Loads,
        (cuts, of_job): (&Cuts, &[Vec<u32>]),
        findings: &mut Findings,
    ) -> Self {
        let count = case.plan.operators().len();

        let found = Self {
            latency_ms: Vec::new(),
            job_latency_ms: Vec::new(),
            depth: 0,
            is_aggregator: vec![false; case.nodes.ids.len()],
            fatal: Fatal::new(case, loads),
        };
        let (readers, (trips, steps)) = (vec![[NOBODY; 2]; count], Default::default());
        let trails = [(); 2].map(|()| Trail::new(count, case.nodes.ids.len() + loads.links.len()));
        let mut walk = Walk { case, loads, findings, readers, trips, trails, steps, found };
        let has_parts = case.plan.has_parts();
        for (job, operators) in of_job.iter().enumerate() {
            if has_parts && operators.iter().any(|&it| !case.plan.role(it as usize).part.is_whole())
            {
                let parts = PartWalk::new(case, loads, cuts, job, operators);
                parts.check(walk.findings);
                parts.measure(&mut walk.found);
            } else if walk.find_readers(job, operators) {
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
        self.trails.iter_mut().for_each(|trail| trail.cut(0));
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
        if self.readers[origin as usize][0].operator == NONE {
            return 0;
        }
        self.steps.iter_mut().for_each(Vec::clear);
        let fork = self.walk(origin, 0, (origin, 0));
        if let Some(fork) = fork {
            let [first, second] = &mut self.steps;
            second.extend(first.iter().take_while(|step| step.sender != fork));
            self.walk(origin, 1, (fork, 1));
        }
        let (start, count) =
            (self.case.node(origin as usize) as u32, 1 + usize::from(fork.is_some()));
        for (at, trail) in self.trails.iter_mut().enumerate().take(count) {
            let (hop_cost_ms, is_aggregator) =
                (self.case.limits.hop_cost_ms, &mut self.found.is_aggregator);
            let (latency_ms, links) =
                trail.lead_from(start, &self.steps[at], hop_cost_ms, is_aggregator);
            self.trips[at] = Trip { junction: trail.junction, latency_ms, links };
        }
        count
    }

    /// Adds steps from one of a sender's readers on, until they reach a trail or a junction. Returns
    /// the operator at which the first trip forks.
    fn walk(
        &mut self,
        origin: u32,
        trip: usize,
        (mut sender, mut reader): (u32, usize),
    ) -> Option<u32> {
        let mut fork = None;
        loop {
            if let Some(kept) = self.trails[trip].joins_at(sender) {
                self.trails[trip].cut(kept);
                return fork;
            }
            let readers = self.readers[sender as usize];
            let (Reader { operator, link }, forks) = (readers[reader], readers[1].operator != NONE);
            if forks && reader == 0 && (trip == 1 || *fork.get_or_insert(sender) != sender) {
                self.too_often(origin);
            }
            let (role, node) =
                (self.case.plan.role(operator as usize), self.case.node(operator as usize) as u32);
            let crossed = (link != NONE).then(|| [self.found.fatal.link(link), node]);
            let latency_ms =
                self.loads.links.get(link as usize).map_or(0.0, |link| link.latency_ms);
            let aggregator =
                if matches!(role.kind, Kind::PartialAggregate | Kind::Merge) { node } else { NONE };
            self.steps[trip].push(Step { sender, crossed, latency_ms, aggregator, forks });
            if is_junction(role) {
                self.trails[trip].cut(0);
                self.trails[trip].junction = operator;
                return fork;
            }
            (sender, reader) = (operator, 0);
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
        if is_doubled && !plan.role(self.trips[0].junction as usize).drops_duplicates {
            self.too_often(source);
        }
        for (at, trip) in self.trips[..trips - usize::from(is_doubled)].iter().enumerate() {
            let arrived = arrivals.entry(trip.junction).or_default();
            let replica = plan.operators()[source as usize].replica;
            arrived.sources.entry(step).or_default().push(replica);
            let (fatal, needs) = (&mut self.found.fatal, &mut arrived.needs);
            match is_doubled {
                true => fatal.add(needs, trip.junction, Trail::newly_common(&mut self.trails)),
                false => fatal.add(needs, trip.junction, self.trails[at].newly_crossed()),
            }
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
        arrived.needs.extend(Needs::of([case.node(junction as usize) as Element]));
        let trips = self.travel(junction);
        for (trip, trail) in self.trips[..trips].iter().zip(&self.trails) {
            let mut needs = arrived.needs.clone();
            needs.extend(Needs::of(trail.crossed(0)));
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
