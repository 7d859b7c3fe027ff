//! Works out which steps the operators do, where a hand-written plan does not say.
//!
//! A query is a tree, so the step of an input settles that of its reader. One pass toward the sinks
//! finds what each operator could be, and one pass back keeps what its readers can use.

use foldhash::{HashMap, HashSet};
use tributary_model::ViolationKind::WrongOperator;
use tributary_model::query::Operation;
use tributary_model::{Duty, Findings, Job, NodeId, OperatorKind as Kind, Role, Scenario};

use super::StoredPlan;
use super::json_reader::Claim;
use super::stored::Wired;

/// The scenario that a file is read on.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) scenario: &'a Scenario,
    /// The node of each of the file's hosts.
    pub(super) nodes: &'a [NodeId],
}

pub(super) struct Gaps<'a> {
    stored: &'a StoredPlan,
    wired: &'a Wired<'a>,
    jobs: &'a [Job],
    site: Option<Site<'a>>,
    /// Every stream with every node on which it has a source.
    sources: HashSet<(usize, NodeId)>,
    /// By job and step, the step that reads it.
    readers: Vec<Vec<Option<u32>>>,
    /// What each operator could be doing, in order.
    options: Vec<Vec<Duty>>,
    is_partial: Vec<bool>,
}

impl StoredPlan {
    /// The position of the query with this id. A file without queries counts them from 0.
    fn job(&self, id: u64) -> Option<u32> {
        if self.queries.is_empty() { id.try_into().ok() } else { self.job_of.get(&id).copied() }
    }

    /// The duties of a claim that has no gap. Those for an unknown query are beyond every job.
    fn stated(&self, claim: &Claim) -> Option<Vec<Duty>> {
        let duty = |(&id, &step)| Duty { job: self.job(id).unwrap_or(u32::MAX), step };
        let pairs = claim.queries.as_ref()?.iter().zip(claim.steps.as_ref()?);
        let mut duties: Vec<Duty> = pairs.map(duty).collect();
        duties.sort_unstable();
        Some(duties)
    }
}

impl Claim {
    fn role(&self, duties: Vec<Duty>) -> Role {
        let Self { kind, copy, drops_duplicates, part, .. } = *self;
        Role { kind, duties, copy, drops_duplicates, part }
    }
}

impl<'a> Gaps<'a> {
    /// The roles, and each operator's position among them. Returns nothing only after a finding.
    pub(super) fn fill(
        stored: &'a StoredPlan,
        wired: &'a Wired,
        jobs: &'a [Job],
        site: Option<Site<'a>>,
        findings: &mut Findings,
    ) -> Option<(Vec<Role>, Vec<u32>)> {
        let entries = wired.entries;
        let role = |claim: &Claim| Some(claim.role(stored.stated(claim)?));
        if let Some(roles) = entries.claims.iter().map(role).collect() {
            return Some((roles, entries.list.iter().map(|entry| entry.claim).collect()));
        }
        let streams = site.iter().flat_map(|site| site.scenario.streams.iter().enumerate());
        let sources =
            streams.flat_map(|(at, it)| it.sources.iter().map(move |it| (at, it.node))).collect();
        let (count, readers) = (entries.list.len(), jobs.iter().map(readers).collect());
        let (options, is_partial) = (vec![Vec::new(); count], vec![false; count]);
        let mut gaps = Self { stored, wired, jobs, site, sources, readers, options, is_partial };
        gaps.toward_sinks(findings)?;
        gaps.toward_sources();
        gaps.into_roles(findings)
    }

    fn claim(&self, position: usize) -> &'a Claim {
        let entries = self.wired.entries;
        &entries.claims[entries.list[position].claim as usize]
    }

    fn toward_sinks(&mut self, findings: &mut Findings) -> Option<()> {
        for position in self.wired.order.iter().map(|&position| position as usize) {
            let (claim, inputs) = (self.claim(position), self.wired.inputs(position));
            self.is_partial[position] = match claim.kind {
                Kind::Forward => inputs.first().is_some_and(|&it| self.is_partial[it as usize]),
                kind => matches!(kind, Kind::PartialAggregate | Kind::Merge),
            };
            let options = self.stored.stated(claim).unwrap_or_else(|| self.possible(position));
            if options.is_empty() {
                findings.add(WrongOperator, || {
                    let name = self.wired.name(position);
                    format!("{name} fits no step of a query, on that node and with those inputs")
                });
                return None;
            }
            self.options[position] = options;
        }
        Some(())
    }

    /// The steps that an operator could do, going by its inputs and what the file says of it.
    fn possible(&self, position: usize) -> Vec<Duty> {
        let claim = self.claim(position);
        let after = |&input: &u32| {
            let options = self.options[input as usize].iter();
            let mut next: Vec<Duty> =
                options.filter_map(|&duty| self.next(input as usize, duty, claim.kind)).collect();
            next.sort_unstable();
            next.dedup();
            next
        };
        let shared = self.wired.inputs(position).iter().map(after).reduce(|mut all, one| {
            all.retain(|duty| one.binary_search(duty).is_ok());
            all
        });
        let every = || {
            let steps = |(job, query): (u32, &Job)| {
                (0..query.query.steps.len() as u32).map(move |step| Duty { job, step })
            };
            (0..).zip(self.jobs).flat_map(steps).collect()
        };
        let mut options = shared.unwrap_or_else(every);
        options.retain(|&duty| {
            let is_served = |id: &u64| self.stored.job(*id) == Some(duty.job);
            claim.queries.as_ref().is_none_or(|queries| queries.iter().any(is_served))
                && claim.steps.as_ref().is_none_or(|steps| steps.contains(&duty.step))
                && self.suits(position, duty)
        });
        options
    }

    /// What a reader of this kind does, if the operator at `input` does `duty`.
    fn next(&self, input: usize, duty: Duty, reader: Kind) -> Option<Duty> {
        if reader == Kind::Forward || self.is_partial[input] {
            return Some(duty);
        }
        let readers = self.readers.get(duty.job as usize)?;
        let step = (*readers.get(duty.step as usize)?)?;
        let operation = &self.jobs[duty.job as usize].query.steps[step as usize].operation;
        // An aggregation may do the work of a union below it.
        let skips = *operation == Operation::Union
            && matches!(reader, Kind::PartialAggregate | Kind::Aggregate);
        Some(Duty { step: if skips { readers[step as usize]? } else { step }, ..duty })
    }

    fn suits(&self, position: usize, duty: Duty) -> bool {
        let Some(job) = self.jobs.get(duty.job as usize) else { return false };
        let Some(step) = job.query.steps.get(duty.step as usize) else { return false };
        let host = self.wired.entries.list[position].host as usize;
        let node = self.site.map(|site| site.nodes[host]);
        match (self.claim(position).kind, &step.operation) {
            (Kind::Source, Operation::Source(stream)) => {
                node.is_none_or(|node| self.sources.contains(&(*stream, node)))
            }
            (Kind::Sink, Operation::Sink) => node.is_none_or(|node| node == job.sink),
            (Kind::Forward, _)
            | (Kind::PartialAggregate | Kind::Merge, Operation::Aggregate(_)) => true,
            (kind, operation) => kind == operation.kind(),
        }
    }

    fn toward_sources(&mut self) {
        let mut wanted: Vec<Vec<Duty>> = vec![Vec::new(); self.options.len()];
        for position in self.wired.order.iter().rev().map(|&position| position as usize) {
            let (claim, mut own) = (self.claim(position), std::mem::take(&mut wanted[position]));
            // One that nothing reads keeps its options, and the judge says what is wrong with it.
            if !own.is_empty() && self.stored.stated(claim).is_none() {
                own.sort_unstable();
                own.dedup();
                self.options[position] = own;
            }
            for input in self.wired.inputs(position).iter().map(|&input| input as usize) {
                let is_of_use = |&&duty: &&Duty| {
                    let next = self.next(input, duty, claim.kind);
                    next.is_some_and(|next| self.options[position].binary_search(&next).is_ok())
                };
                wanted[input].extend(self.options[input].iter().filter(is_of_use));
            }
        }
    }

    fn into_roles(mut self, findings: &mut Findings) -> Option<(Vec<Role>, Vec<u32>)> {
        let (mut roles, mut numbers, mut role_of) = (Vec::new(), HashMap::default(), Vec::new());
        for position in 0..self.options.len() {
            let (claim, duties) =
                (self.claim(position), std::mem::take(&mut self.options[position]));
            let is_open = |pair: &&[Duty]| pair[0].job == pair[1].job || claim.kind == Kind::Sink;
            if let Some([one, other]) = duties.windows(2).find(is_open) {
                findings.add(WrongOperator, || {
                    let name = self.wired.name(position);
                    let [one, other] =
                        [one, other].map(|it| format!("step {} of query {}", it.step, it.job));
                    format!("{name} could do {one} or {other}; give its \"queries\" and \"steps\"")
                });
                continue;
            }
            role_of.push(*numbers.entry(claim.role(duties)).or_insert_with_key(|role: &Role| {
                roles.push(role.clone());
                roles.len() as u32 - 1
            }));
        }
        (role_of.len() == self.options.len()).then_some((roles, role_of))
    }
}

fn readers(job: &Job) -> Vec<Option<u32>> {
    let mut readers = vec![None; job.query.steps.len()];
    for (step, reader) in job.query.steps.iter().zip(0..) {
        step.inputs.iter().for_each(|&input| readers[input] = Some(reader));
    }
    readers
}
