//! Turns each job's finished draft into the plan's operators.

use foldhash::HashMap;
use tributary_model::{Duty, Job, NodeId, Operator, OperatorKind as Kind, Plan, Role};
use tributary_network::buckets;

use super::layout::Origin;
use super::sharing::{Instance, Offer, SharedOutput, Sharing};
use super::{Draft, NONE, OperatorInstance};
use crate::graph::Usage;

/// The plan of the jobs that are placed so far.
pub(crate) struct Assembly<'a> {
    jobs: &'a [Job],
    pub(crate) plan: Plan,
    pub(crate) sharing: Sharing<'a>,
    /// By job and step, the roles that serve it, and whether they only forward the step's output.
    pub(super) roles_of: Vec<Vec<Vec<(u32, bool)>>>,
}

/// Kind, step, copy, whether it drops duplicates, and whether it forwards partial aggregates.
type RoleKey = (Kind, usize, u8, bool, bool);

/// Adds the operators of one job's draft to the plan.
struct Emitter<'a, 'b> {
    assembly: &'a mut Assembly<'b>,
    job: usize,
    draft: &'a Draft<'a>,
    offers: &'a [Offer],
    /// The instances by the one that they send to.
    feeders: (Vec<u32>, Vec<u32>),
    operator_of: Vec<u32>,
    /// By pipeline, each source's operator.
    sources: Vec<Vec<u32>>,
    /// Each role, and how many instances it has.
    roles: HashMap<RoleKey, (u32, u32)>,
    released: Vec<u32>,
}

impl<'a> Assembly<'a> {
    pub(crate) fn new(jobs: &'a [Job], sharing: Sharing<'a>) -> Self {
        let roles_of = jobs.iter().map(|job| vec![Vec::new(); job.query.steps.len()]).collect();
        Self { jobs, plan: Plan::default(), sharing, roles_of }
    }

    /// Adds a job's draft to the plan. Returns the network's usage, with that job included.
    pub(crate) fn add(&mut self, job: usize, mut draft: Draft, offers: &[Offer]) -> Usage {
        draft.finish();
        let count = draft.instances.len();
        let end = count as u32;
        let next = |it: &OperatorInstance| if it.node == NONE { end } else { it.next.min(end) };
        let keys: Vec<u32> = draft.instances.iter().map(next).collect();
        let mut emitter = Emitter {
            assembly: self,
            job,
            draft: &draft,
            offers,
            feeders: buckets::sort(&keys, count + 1),
            operator_of: keys,
            sources: vec![Vec::new(); draft.layout.pipelines.len()],
            roles: HashMap::default(),
            released: Vec::new(),
        };
        emitter.operator_of.fill(NONE);
        emitter.adopt_offers();
        emitter.emit_all();
        emitter.store_outputs();
        let released = emitter.released;
        released.into_iter().for_each(|node| draft.usage.free_slots[node as usize] += 1);
        draft.usage
    }

    /// Makes all that serves another job's step, and the steps below, serve this job's too.
    fn adopt(&mut self, (job, step): (usize, usize), owner: (usize, usize), with_forwarders: bool) {
        let mut roles = self.roles_of[owner.0][owner.1].clone();
        roles.retain(|&(_, forwards)| with_forwarders || !forwards);
        for &(role, _) in &roles {
            let duties = &mut self.plan.roles[role as usize].duties;
            let duty = Duty { job: job as u32, step: step as u32 };
            duties.insert(duties.partition_point(|other| *other < duty), duty);
        }
        self.roles_of[job][step].extend(roles);
        let inputs = |(job, step): (usize, usize)| &self.jobs[job].query.steps[step].inputs;
        for (&ours, &theirs) in inputs((job, step)).iter().zip(inputs(owner)) {
            self.adopt((job, ours), (owner.0, theirs), true);
        }
    }
}

impl Emitter<'_, '_> {
    fn feeders_of(&self, instance: u32) -> &[u32] {
        let (instances, first) = &self.feeders;
        &instances[first[instance as usize] as usize..first[instance as usize + 1] as usize]
    }

    fn offer(&self, pipeline: usize) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.step == self.draft.layout.pipelines[pipeline].step)
    }

    fn adopt_offers(&mut self) {
        for (number, pipeline) in self.draft.layout.pipelines.iter().enumerate() {
            if let Some(offer) = self.offer(number).filter(|_| pipeline.origin == Origin::Shared) {
                let is_delivered = self.draft.delivered.iter().any(|it| it.0 == number);
                let owner = (offer.output.job, offer.output.step);
                self.assembly.adopt((self.job, pipeline.step), owner, is_delivered);
            }
        }
    }

    /// The instance of this job that a tap reads.
    fn tapped(&self, tap: u32) -> Option<u32> {
        let branch = &self.draft.branches[self.draft.instance(tap).sibling as usize];
        match self.draft.layout.pipeline(branch).origin {
            _ if branch.taps[1] == tap && branch.fork != NONE => Some(branch.fork),
            Origin::SingletonStep(_) => Some(branch.origin),
            _ => None,
        }
    }

    /// Depth first from the sink, so that inputs come first. Routes may be very long, hence the stack.
    fn emit_all(&mut self) {
        let mut stack = vec![(self.draft.singletons[0][0], false)];
        while let Some((number, is_ready)) = stack.pop() {
            let is_tap =
                self.draft.layout.template(self.draft.instance(number).template).kind.is_none();
            if is_ready {
                self.operator_of[number as usize] =
                    if is_tap { self.origin(number) } else { self.emit(number) };
            } else if self.operator_of[number as usize] == NONE {
                stack.push((number, true));
                stack.extend(is_tap.then(|| self.tapped(number)).flatten().map(|it| (it, false)));
                stack.extend(self.feeders_of(number).iter().rev().map(|&it| (it, false)));
            }
        }
    }

    fn origin(&mut self, tap: u32) -> u32 {
        if let Some(instance) = self.tapped(tap) {
            return self.operator_of[instance as usize];
        }
        let branch = self.draft.branches[self.draft.instance(tap).sibling as usize];
        let (pipeline, replica) = (usize::from(branch.pipeline), branch.origin as usize);
        let Origin::Stream(stream) = self.draft.layout.pipelines[pipeline].origin else {
            return branch.origin;
        };
        self.sources[pipeline]
            .resize(self.draft.network.scenario.streams[stream].sources.len(), NONE);
        if self.sources[pipeline][replica] == NONE {
            let step = self.draft.layout.pipelines[pipeline].step;
            let (role, _) = self.role((Kind::Source, step, 0, false, false));
            let source = Operator { role, node: NodeId::new(branch.node), replica: branch.origin };
            self.sources[pipeline][replica] = self.assembly.plan.push(source, []);
        }
        self.sources[pipeline][replica]
    }

    /// A role's number, and the next serial number in it.
    fn role(&mut self, key: RoleKey) -> (u32, u32) {
        let (kind, step, copy, drops_duplicates, is_partial) = key;
        let (role, count) = self.roles.entry(key).or_insert_with(|| {
            let duties = vec![Duty { job: self.job as u32, step: step as u32 }];
            let role = self.assembly.plan.roles.len() as u32;
            self.assembly.plan.roles.push(Role {
                kind,
                duties,
                copy,
                drops_duplicates,
                part: Default::default(),
            });
            self.assembly.roles_of[self.job][step]
                .push((role, kind == Kind::Forward && !is_partial));
            (role, 0)
        });
        *count += 1;
        (*role, *count - 1)
    }

    /// Adds an operator that reads an instance's feeders, as far as `is_read` holds, and `more`.
    fn push(
        &mut self,
        key: RoleKey,
        instance: u32,
        is_read: impl Fn(&OperatorInstance) -> bool,
        more: &[u32],
    ) -> u32 {
        let ((role, replica), draft) = (self.role(key), self.draft);
        let (instances, first) = &self.feeders;
        let feeders =
            &instances[first[instance as usize] as usize..first[instance as usize + 1] as usize];
        let read = feeders.iter().filter(|&&feeder| is_read(draft.instance(feeder)));
        let inputs =
            more.iter().copied().chain(read.map(|&feeder| self.operator_of[feeder as usize]));
        let node = NodeId::new(draft.instance(instance).node);
        self.assembly.plan.push(Operator { role, node, replica }, inputs)
    }

    fn emit(&mut self, number: u32) -> u32 {
        let (draft, instance) = (self.draft, self.draft.instance(number));
        let (template, copy) = (draft.layout.template(instance.template), instance.copy);
        let key = |kind| (kind, template.step, copy, false, template.is_partial);
        let kind = template.kind.unwrap_or(Kind::Forward);
        if instance.next == NONE {
            let is_other_copy = |&feeder: &u32| draft.instance(feeder).copy != copy;
            let drops_duplicates = self.feeders_of(number).iter().any(is_other_copy);
            let delivered = draft.delivered.iter().filter(|it| it.1 == number);
            let outputs = delivered.filter_map(|it| self.offer(it.0)?.output.delivery.as_ref());
            let shared: Vec<u32> = outputs.flat_map(|delivery| &delivery.1).copied().collect();
            let key = (kind, template.step, copy, drops_duplicates, false);
            return self.push(key, number, |_| true, &shared);
        } else if kind != Kind::Merge {
            return self.push(key(kind), number, |_| true, &[]);
        }
        let is_partial =
            |feeder: &OperatorInstance| draft.layout.template(feeder.template).is_partial;
        let partials =
            self.feeders_of(number).iter().filter(|&&it| is_partial(draft.instance(it))).count();
        if partials < self.feeders_of(number).len() {
            let own = self.push(key(Kind::PartialAggregate), number, |it| !is_partial(it), &[]);
            match partials {
                0 => own,
                _ => self.push(key(Kind::Merge), number, is_partial, &[own]),
            }
        } else if instance.inflow > template.most_rate * (1.0 + 1e-9)
            || draft.layout.domains.is_some() && partials > 1
        {
            self.push(key(Kind::Merge), number, is_partial, &[])
        } else {
            self.released.push(instance.node);
            self.push(key(Kind::Forward), number, is_partial, &[])
        }
    }

    /// Stores the outputs of the steps that later jobs have too, so that those can read them.
    fn store_outputs(&mut self) {
        let (draft, layout) = (self.draft, self.draft.layout);
        if draft.instances.iter().any(|instance| instance.copy > 0) {
            return;
        }
        let numbered = || (0..).zip(&draft.instances).filter(|(_, instance)| instance.node != NONE);
        for pipeline in &layout.pipelines {
            let own_tap = (pipeline.origin != Origin::Shared).then_some(pipeline.tap);
            for template in own_tap.into_iter().chain(pipeline.chain.iter().copied()) {
                let step = layout.template(template).step;
                if !self.assembly.sharing.wants(self.job, step) {
                    continue;
                }
                let instance = |(number, it): (usize, &OperatorInstance)| Instance {
                    operator: self.operator_of[number],
                    node: it.node,
                    rate: draft.output(it).rows,
                };
                let mut instances: Vec<_> =
                    numbered().filter(|(_, it)| it.template == template).map(instance).collect();
                instances
                    .sort_by_key(|it| self.assembly.plan.operators()[it.operator as usize].replica);
                let singleton = draft.singletons[pipeline.singleton][0];
                let is_last = pipeline.combiner.is_none()
                    && template == pipeline.chain.last().copied().unwrap_or(pipeline.tap);
                let delivery = is_last.then(|| {
                    let is_ours =
                        |&&it: &&u32| layout.template(draft.instance(it).template).step == step;
                    let ours = self.feeders_of(singleton).iter().filter(is_ours);
                    let operators = ours.map(|&it| self.operator_of[it as usize]);
                    (draft.instance(singleton).node, operators.collect())
                });
                let output = SharedOutput { job: self.job, step, instances, delivery };
                self.assembly.sharing.store(output);
            }
        }
    }
}
