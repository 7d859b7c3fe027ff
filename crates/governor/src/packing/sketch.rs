//! One job's operators while it is packed, and what they have reserved.

use foldhash::HashMap;
use tributary_model::{Duty, NodeId, Operator, OperatorKind as Kind, Part, Plan, Role};

use super::room::{Room, Take};
use crate::graph::Load;

/// What one operator emits.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub(super) operator: u32,
    pub(super) node: u32,
    pub(super) step: usize,
    /// 1 if it is a join's right input.
    pub(super) side: usize,
    pub(super) rate: f64,
    pub(super) row_bytes: f64,
    /// How many sources' latency it decides.
    pub(super) sources: f64,
    pub(super) is_partial: bool,
    /// Whether it comes of an operator that owns a part. Its rows are then not cut again.
    pub(super) is_part: bool,
}

#[derive(Clone)]
pub(super) struct Instance {
    pub(super) kind: Kind,
    pub(super) step: usize,
    pub(super) node: u32,
    pub(super) part: Part,
    /// For a source, its position in its stream.
    pub(super) replica: u32,
    pub(super) inputs: Vec<u32>,
}

/// Each instance comes after its inputs.
#[derive(Clone, Default)]
pub(super) struct Sketch {
    pub(super) instances: Vec<Instance>,
    takes: Vec<Take>,
}

impl Sketch {
    /// What to go back to with [`Self::undo`].
    pub(super) fn mark(&self) -> [usize; 2] {
        [self.instances.len(), self.takes.len()]
    }

    pub(super) fn undo(&mut self, room: &mut Room, [instances, takes]: [usize; 2]) {
        self.instances.truncate(instances);
        self.takes.drain(takes..).for_each(|take| room.book(take, -1));
    }

    /// Reserves all of it, or with a `sign` of -1 frees it.
    pub(super) fn book(&self, room: &mut Room, sign: i32) {
        self.takes.iter().for_each(|&take| room.book(take, sign));
    }

    pub(super) fn take(&mut self, room: &mut Room, take: Take) {
        room.book(take, 1);
        self.takes.push(take);
    }

    pub(super) fn add(
        &mut self,
        kind: Kind,
        step: usize,
        (node, part): (u32, Part),
        inputs: Vec<u32>,
    ) -> u32 {
        self.instances.push(Instance { kind, step, node, part, replica: 0, inputs });
        self.instances.len() as u32 - 1
    }

    /// Reserves a route for the part of a stream that an instance on some node owns, and adds its
    /// forwarders. Returns what that instance reads.
    pub(super) fn send(
        &mut self,
        room: &mut Room,
        stream: Stream,
        (to, part): (u32, Part),
    ) -> Option<Stream> {
        let part = part.of_input(stream.side);
        let load = Load::of(stream.rate * part.share(), stream.row_bytes);
        let mut operator = stream.operator;
        for hop in room.route(stream.node, to, load)? {
            self.take(room, Take::Hop(hop, load));
            if hop.to != to {
                operator = self.add(Kind::Forward, stream.step, (hop.to, part), vec![operator]);
            }
        }
        Some(Stream { operator, node: to, rate: load.rows, ..stream })
    }

    /// The sum of its sources' latencies, each along its slowest route.
    pub(super) fn latency_ms(&self, room: &Room) -> f64 {
        let (mut onward, mut sum) = (vec![0.0_f64; self.instances.len()], 0.0);
        for (at, instance) in self.instances.iter().enumerate().rev() {
            for input in instance.inputs.iter().map(|&it| it as usize) {
                let from = self.instances[input].node;
                let hop = room.network.hop(from, instance.node).filter(|_| from != instance.node);
                let ms = hop.map_or(0.0, |hop| room.network.latency_ms(from, hop));
                onward[input] = onward[input].max(onward[at] + ms);
            }
            sum += if instance.kind == Kind::Source { onward[at] } else { 0.0 };
        }
        sum
    }

    pub(super) fn add_to(&self, plan: &mut Plan, job: usize) {
        let (first, mut roles) = (plan.operators().len() as u32, HashMap::default());
        let mut serials: HashMap<(Kind, usize), u32> = HashMap::default();
        for &Instance { kind, step, node, part, replica, ref inputs } in &self.instances {
            let role = *roles.entry((kind, step, part)).or_insert_with(|| {
                let duties = vec![Duty { job: job as u32, step: step as u32 }];
                plan.roles.push(Role { kind, duties, copy: 0, drops_duplicates: false, part });
                plan.roles.len() as u32 - 1
            });
            let serial = serials.entry((kind, step)).and_modify(|it| *it += 1).or_default();
            let replica = if kind == Kind::Source { replica } else { *serial };
            let operator = Operator { role, node: NodeId::new(node), replica };
            plan.push(operator, inputs.iter().map(|input| first + input));
        }
    }
}
