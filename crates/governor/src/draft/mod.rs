//! One job's placement while it is being made.
//!
//! Each [`OperatorInstance`] sends to one other, so the branches of a singleton step form a tree.
//! Reserving a branch adds its instances, and adds its load to the links between them.

pub(crate) mod assembly;
pub(crate) mod failure_points;
pub(crate) mod layout;
pub(crate) mod measures;
pub(crate) mod opening;
pub(crate) mod rules;
pub(crate) mod running;
pub(crate) mod sharing;

use foldhash::HashMap;
use tributary_model::OperatorKind as Kind;

pub(crate) use self::assembly::Assembly;
pub(crate) use self::failure_points::FailurePoints;
pub(crate) use self::layout::{
    Cut, Layout, Origin, Pipeline, SingletonStep, sources_below, tree_for,
};
pub(crate) use self::measures::{latency, shape};
pub(crate) use self::sharing::{Offer, Sharing};
use crate::NONE;
use crate::graph::{Excess, Hop, Load, Network, Usage};

/// How many of a node's instances of one template a branch considers joining.
const JOINABLE: usize = 6;

/// One instance of an operator template, on a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OperatorInstance {
    /// `NONE` once it is closed.
    pub(crate) node: u32,
    /// `NONE` for a singleton step.
    pub(crate) next: u32,
    /// The link to `next`, if that is on another node.
    pub(crate) link: u32,
    pub(crate) feeders: u32,
    /// The next older instance of its template and copy on its node. For a tap, its branch.
    pub(crate) sibling: u32,
    pub(crate) template: u16,
    pub(crate) copy: u8,
    pub(crate) inflow: f64,
}

/// A stream from one origin to a singleton step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub(crate) pipeline: u16,
    /// The first copy of the plan that it is part of.
    pub(crate) copy: u8,
    pub(crate) node: u32,
    /// A source's position in its stream, a singleton step's instance, or another job's operator.
    pub(crate) origin: u32,
    /// The sources that it stands for.
    pub(crate) sources: f32,
    pub(crate) rate: f64,
    /// Its tap, and that of its redundant twin; `NONE` where there is none.
    pub(crate) taps: [u32; 2],
    /// The instance that the twin leaves from, if not from the origin.
    pub(crate) fork: u32,
}

impl Branch {
    /// The taps of its routes that are reserved: none, one or two.
    pub(crate) fn reserved(&self) -> impl Iterator<Item = &u32> {
        self.taps.iter().filter(|&&tap| tap != NONE)
    }
}

/// One step of a branch's route: over a link, or into a new operator on the same node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Move {
    Hop(Hop),
    /// A new instance of the chain's next operator.
    Run,
    /// A new combiner.
    Combine,
}

/// Where a route starts: at a branch's origin, or for a twin at a later stage on the same node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub(crate) branch: usize,
    /// 1 for the twin.
    pub(crate) twin: usize,
    pub(crate) stage: usize,
}

/// A partial placement of one job, with the usage of the network that results from it.
#[derive(Clone)]
pub(crate) struct Draft<'a> {
    pub(crate) network: &'a Network<'a>,
    pub(crate) layout: &'a Layout,
    pub(crate) usage: Usage,
    pub(crate) instances: Vec<OperatorInstance>,
    pub(crate) branches: Vec<Branch>,
    /// For each singleton step, its instance in each copy, or `NONE`.
    pub(crate) singletons: Vec<[u32; 2]>,
    /// Pipelines whose stream another job brings to the singleton step's node already, each with that instance.
    pub(crate) delivered: Vec<(usize, u32)>,
    /// Whether an operator with the same node and reader as an earlier one becomes that one.
    pub(crate) merges_equals: bool,
    /// While loads are added in bulk: the taps whose rows have not been sent, with their rates.
    pub(crate) unsent: Option<Vec<(u32, f64)>>,
    newest: HashMap<(u32, u16, u8), u32>,
    closed: Vec<u32>,
    pending: Vec<(u32, u16, u32)>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(network: &'a Network<'a>, layout: &'a Layout, usage: Usage) -> Self {
        Self {
            network,
            layout,
            usage,
            instances: Vec::new(),
            branches: Vec::new(),
            singletons: vec![[NONE; 2]; layout.singletons.len()],
            delivered: Vec::new(),
            merges_equals: false,
            unsent: None,
            newest: HashMap::default(),
            closed: Vec::new(),
            pending: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn instance(&self, instance: u32) -> &OperatorInstance {
        &self.instances[instance as usize]
    }

    /// Whether an operator may run on a node, as far as pins go.
    #[inline]
    pub(crate) fn allows(&self, template: u16, node: u32) -> bool {
        self.layout.template(template).may_run_on(self.network, node)
    }

    /// The open instances.
    pub(crate) fn open(&self) -> impl Iterator<Item = &OperatorInstance> {
        self.instances.iter().filter(|instance| instance.node != NONE)
    }

    /// An instance and all after it, up to its singleton step.
    #[inline]
    pub(crate) fn onward(&self, instance: u32) -> impl Iterator<Item = &OperatorInstance> {
        let next = |instance: &&OperatorInstance| self.instances.get(instance.next as usize);
        std::iter::successors(self.instances.get(instance as usize), next)
    }

    /// The hop by which an instance's output leaves its node, if it does.
    #[inline]
    pub(crate) fn hop_of(&self, instance: &OperatorInstance) -> Option<Hop> {
        let to = self.instances.get(instance.next as usize)?.node;
        (to != instance.node).then_some(Hop { to, link: instance.link })
    }

    /// The hops from an instance to its singleton step.
    #[inline]
    pub(crate) fn hops(&self, instance: u32) -> impl Iterator<Item = Hop> {
        self.onward(instance).filter_map(|instance| self.hop_of(instance))
    }

    /// The stage at which a branch's twin starts. What runs for the branch alone on its origin's node
    /// is not copied, since that node's failure loses the stream anyway.
    pub(crate) fn fork(&mut self, branch: usize, latest: usize) -> usize {
        let Branch { node, taps: [mut last, _], .. } = self.branches[branch];
        let is_own = |it: &OperatorInstance| it.node == node && it.feeders == 1 && it.next != NONE;
        let mut stage = 0;
        while let Some(next) = self.instances.get(last as usize).map(|instance| instance.next) {
            let instance = self.instance(next);
            let is_partial = self.layout.template(instance.template).is_partial;
            if stage == latest || !is_own(instance) || is_partial {
                break;
            }
            (last, stage) = (next, stage + 1);
        }
        self.branches[branch].fork = if stage > 0 { last } else { NONE };
        stage
    }

    /// Where a branch, or its twin, is to start.
    pub(crate) fn start(&mut self, branch: usize, twin: usize) -> Start {
        Start { branch, twin, stage: if twin == 1 { self.fork(branch, usize::MAX) } else { 0 } }
    }

    /// What an instance emits.
    pub(crate) fn output(&self, instance: &OperatorInstance) -> Load {
        let template = self.layout.template(instance.template);
        Load::of(template.passes(0.0, instance.inflow.max(0.0)), template.row_bytes)
    }

    #[inline]
    pub(crate) fn copy_of(&self, start: Start) -> u8 {
        self.branches[start.branch].copy + start.twin as u8
    }

    /// The instance of the singleton step that a branch leads to.
    #[inline]
    pub(crate) fn target(&self, branch: usize) -> u32 {
        let branch = &self.branches[branch];
        self.singletons[self.layout.pipeline(branch).singleton][usize::from(branch.copy)]
    }

    /// The node of the singleton step that a branch leads to.
    #[inline]
    pub(crate) fn target_node(&self, branch: usize) -> u32 {
        self.instance(self.target(branch)).node
    }

    #[inline]
    pub(crate) fn pipeline(&self, branch: usize) -> &'a Pipeline {
        self.layout.pipeline(&self.branches[branch])
    }

    /// The newest few instances of a template on a node.
    #[inline]
    pub(crate) fn instances(
        &self,
        node: u32,
        template: u16,
        copy: u8,
    ) -> impl Iterator<Item = u32> {
        let is_empty = self.usage.tenants[node as usize] == 0;
        let newest =
            if is_empty { None } else { self.newest.get(&(node, template, copy)).copied() };
        let older =
            |&instance: &u32| Some(self.instance(instance).sibling).filter(|&it| it != NONE);
        std::iter::successors(newest, older).take(JOINABLE)
    }

    /// Frees the index that is needed only while branches are being reserved.
    pub(crate) fn finish(&mut self) {
        self.newest = HashMap::default();
    }

    /// Opens a singleton step on a node, which may overdraw its slots.
    pub(crate) fn open_singleton(&mut self, singleton: usize, copy: u8, node: u32) {
        let instance =
            self.add(node, self.layout.singletons[singleton].template, copy, (NONE, NONE));
        self.singletons[singleton][usize::from(copy)] = instance;
    }

    fn add(&mut self, node: u32, template: u16, copy: u8, (next, link): (u32, u32)) -> u32 {
        let number = self.closed.pop().unwrap_or(self.instances.len() as u32);
        let sibling = match self.layout.template(template).kind {
            Some(_) => self.newest.insert((node, template, copy), number).unwrap_or(NONE),
            None => NONE,
        };
        let instance =
            OperatorInstance { node, next, link, feeders: 0, sibling, template, copy, inflow: 0.0 };
        match self.instances.get_mut(number as usize) {
            Some(place) => *place = instance,
            None => self.instances.push(instance),
        }
        if let Some(next) = self.instances.get_mut(next as usize) {
            next.feeders += 1;
        }
        self.usage.tenants[node as usize] += 1;
        self.usage.free_slots[node as usize] -=
            i32::from(self.layout.template(template).takes_slot());
        number
    }

    /// Keeps other branches from joining an instance.
    fn withdraw(&mut self, number: u32) {
        let OperatorInstance { node, template, copy, sibling, .. } = *self.instance(number);
        let Some(&newest) = self.newest.get(&(node, template, copy)) else { return };
        if newest == number {
            match sibling {
                NONE => self.newest.remove(&(node, template, copy)),
                older => self.newest.insert((node, template, copy), older),
            };
            return;
        }
        let mut at = newest;
        while let Some(instance) = self.instances.get_mut(at as usize) {
            at = instance.sibling;
            if at == number {
                instance.sibling = sibling;
                return;
            }
        }
    }

    /// Reserves the route that `moves` describe, which ends at the instance `end`. If that would pass a
    /// limit, it reserves nothing.
    pub(crate) fn reserve(&mut self, start: Start, moves: &[Move], end: u32) -> Result<(), Excess> {
        let (layout, branch) = (self.layout, self.branches[start.branch]);
        let (pipeline, copy) = (layout.pipeline(&branch), self.copy_of(start));
        let tap = if start.stage == 0 { pipeline.tap } else { pipeline.forks[start.stage - 1] };
        let mut pending = std::mem::take(&mut self.pending);
        let (mut node, mut stage) = (branch.node, start.stage);
        let mut last = (node, tap, NONE);
        for &step in moves {
            let template = match step {
                Move::Hop(hop) => {
                    if last.0 != node {
                        pending.push(last);
                        last = (node, pipeline.carriers[stage], NONE);
                    }
                    if layout.bars(pipeline.carriers[stage], node, hop.to) {
                        return Err(Excess::Border { node: hop.to });
                    }
                    (last.2, node) = (hop.link, hop.to);
                    continue;
                }
                Move::Run => pipeline.chain[stage],
                Move::Combine => pipeline.combiner.unwrap_or(tap),
            };
            stage = (stage + 1).min(pipeline.carriers.len() - 1);
            pending.push(std::mem::replace(&mut last, (node, template, NONE)));
        }
        pending.push(last);
        let (mut next, mut is_new, mut excess) = (end, false, None);
        for (node, template, link) in pending.drain(..).rev() {
            let may_merge =
                self.merges_equals || layout.template(template).kind == Some(Kind::Forward);
            let is_equal = |&other: &u32| self.instance(other).next == next;
            let equal =
                (may_merge && !is_new).then(|| self.instances(node, template, copy).find(is_equal));
            (next, is_new) = match equal.flatten() {
                Some(equal) => (equal, false),
                None => (self.add(node, template, copy, (next, link)), true),
            };
            if let free @ ..0 = self.usage.free_slots[node as usize] {
                excess = Some(Excess::Slots { node, by: free.unsigned_abs() });
            }
        }
        self.pending = pending;
        self.instances[next as usize].sibling = start.branch as u32;
        self.branches[start.branch].taps[start.twin] = next;
        let rate = layout.rate_at(pipeline, branch.rate, start.stage);
        let overload = if self.unsent.is_none() { self.flow(next, rate) } else { None };
        if let Some(excess) = excess.or(overload) {
            self.release(start.branch, start.twin);
            return Err(excess);
        }
        self.unsent.iter_mut().for_each(|unsent| unsent.push((next, rate)));
        self.withdraw_before_fork(start);
        Ok(())
    }

    /// A branch that joined the operators that a twin leaves from would travel with that twin too.
    fn withdraw_before_fork(&mut self, start: Start) {
        let mut instance = self.branches[start.branch].taps[0];
        for _ in 0..start.stage {
            instance = self.instance(instance).next;
            self.withdraw(instance);
        }
    }

    /// Takes a branch, or its twin, out again.
    pub(crate) fn release(&mut self, branch: usize, twin: usize) {
        let mut number = std::mem::replace(&mut self.branches[branch].taps[twin], NONE);
        if number == NONE {
            return;
        }
        self.flow(number, -self.instance(number).inflow);
        loop {
            let OperatorInstance { node, next, template, feeders, .. } = *self.instance(number);
            if feeders > 0 || next == NONE {
                return;
            }
            self.withdraw(number);
            self.instances[number as usize].node = NONE;
            self.closed.push(number);
            self.usage.tenants[node as usize] -= 1;
            self.usage.free_slots[node as usize] +=
                i32::from(self.layout.template(template).takes_slot());
            self.instances[next as usize].feeders -= 1;
            number = next;
        }
    }

    /// Sends more rows, or fewer, into an instance. Returns the first limit that this passes.
    fn flow(&mut self, mut number: u32, mut rows: f64) -> Option<Excess> {
        let mut excess = None;
        while number != NONE && rows != 0.0 {
            (number, rows) = self.pass_on(number, rows, &mut excess);
        }
        excess
    }

    /// Sends the unsent rows, through each instance once. Returns whether all limits are kept.
    pub(crate) fn send_unsent(&mut self) -> bool {
        let (mut rows, mut excess) = (vec![0.0; self.instances.len()], None);
        self.unsent
            .iter_mut()
            .flat_map(|it| it.drain(..))
            .for_each(|(tap, rate)| rows[tap as usize] += rate);
        let mut waiting: Vec<u32> =
            self.instances.iter().map(|instance| instance.feeders).collect();
        let is_first =
            |&number: &u32| self.instance(number).node != NONE && waiting[number as usize] == 0;
        let mut ready: Vec<u32> = (0..rows.len() as u32).filter(is_first).collect();
        while let Some(number) = ready.pop() {
            let (next, output) = self.pass_on(number, rows[number as usize], &mut excess);
            if next != NONE {
                rows[next as usize] += output;
                waiting[next as usize] -= 1;
                ready.extend((waiting[next as usize] == 0).then_some(next));
            }
        }
        excess.is_none()
    }

    /// Adds rows to one instance and its link. Returns the next instance, and the rows that it gets.
    #[inline]
    fn pass_on(&mut self, number: u32, rows: f64, excess: &mut Option<Excess>) -> (u32, f64) {
        let instance = *self.instance(number);
        self.instances[number as usize].inflow += rows;
        let template = self.layout.template(instance.template);
        let rows = template.passes(instance.inflow, rows);
        if let Some(hop) = self.hop_of(&instance) {
            let load = Load::of(rows, template.row_bytes);
            *excess = excess.or(self.usage.excess(self.network, hop, load));
            self.usage.carry(hop, load);
        }
        (instance.next, rows)
    }
}
