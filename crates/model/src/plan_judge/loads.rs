//! What each operator emits, what that puts on nodes and links, and whether they can take it.

use foldhash::{HashMap, HashSet};

use super::{Case, Flows, LinkFlow, NONE};
use crate::query::{Operation, Partials, Step};
use crate::wording::{amount, counted};
use crate::{
    BYTES_PER_MEGABIT, Cuts, Duty, Findings, Link, OperatorKind as Kind, Role, TOLERANCE,
    ViolationKind,
};

/// What the network says of a link that the plan uses.
pub(super) struct Used {
    pub(super) latency_ms: f64,
    pub(super) bytes_per_s: f64,
    pub(super) is_estimated: bool,
    exists: bool,
}

pub(super) struct Loads {
    /// Its links are in the order of their first use.
    pub(super) flows: Flows,
    /// In the order of `flows.links`.
    pub(super) links: Vec<Used>,
    /// For every input of every operator, in order: the link that it crosses, or `NONE`.
    pub(super) link_of_input: Vec<u32>,
    pub(super) energy_uw: f64,
    /// Whether each operator emits rows that are not merged from two sources, and those that cross between sites.
    pub(super) is_raw: Vec<bool>,
    pub(super) raw_between_sites: f64,
}

/// Numbers the links that a plan uses.
struct LinkNumbers {
    by_edge: Vec<u32>,
    by_ends: HashMap<(u32, u32), u32>,
}

impl Loads {
    pub(super) fn of(case: &Case, cuts: &Cuts, is_partial: &[bool]) -> Self {
        let (plan, nodes) = (case.plan, case.nodes.ids.len());
        let flows = Flows { received: vec![0.0; nodes], slots: vec![0; nodes], ..Flows::default() };
        let (links, link_of_input, energy_uw, raw_between_sites) = Default::default();
        let is_raw = super::rules::raw_operators(case);
        let mut loads = Self { flows, links, link_of_input, energy_uw, is_raw, raw_between_sites };
        let edges = case.nodes.space.graph.as_ref().map_or(0, |graph| graph.edges().len());
        let mut numbers = LinkNumbers { by_edge: vec![NONE; edges], by_ends: HashMap::default() };
        // For an operator that emits sketches, the rows per second that they stand for.
        let mut summed_up = std::collections::HashMap::<usize, f64>::new();
        let row_bytes: Vec<f64> = plan.roles.iter().map(|role| row_bytes(case, role)).collect();
        // A stream crosses a link once, however many operators read it beyond.
        let mut first_link = vec![NONE; plan.operators().len()];
        let mut further_links = HashSet::default();
        for (number, operator) in plan.operators().iter().enumerate() {
            let (role, node) = (plan.role(number), operator.node.index());
            let mut inflow = 0.0;
            for input in plan.inputs(number).iter().map(|&input| input as usize) {
                let share = cuts.between(input, number).map(|it| it.1);
                inflow += loads.flows.rate[input] * share.unwrap_or(1.0);
                let from = case.node(input);
                let link =
                    if from == node { NONE } else { loads.link(case, &mut numbers, from, node) };
                loads.link_of_input.push(link);
                if let Some(share) = share.filter(|_| link != NONE) {
                    loads.cross(case, (input, share), link);
                } else if link != NONE && first_link[input] == NONE {
                    first_link[input] = link;
                    loads.cross(case, (input, 1.0), link);
                } else if link != NONE
                    && link != first_link[input]
                    && further_links.insert((input, link))
                {
                    loads.cross(case, (input, 1.0), link);
                }
            }
            let step = step_of(case, &role.duties[0]);
            let partials = partials_of(step).filter(|_| is_partial[number]);
            loads.flows.rate.push(match (role.kind, &step.operation, partials) {
                (Kind::Forward, ..) => inflow,
                (_, _, Some(partials)) => inflow.min(partials.most_rate),
                (_, Operation::Sink, _) => 0.0,
                (_, Operation::Source(stream), _) => {
                    case.scenario.streams[*stream].sources[operator.replica as usize].rate
                }
                _ if role.drops_duplicates || step.is_blocking() => step.rate * role.part.share(),
                (_, operation, _) => inflow * operation.selectivity().unwrap_or(1.0),
            });
            let bytes = match (&step.operation, partials) {
                (Operation::Aggregate(aggregate), Some(all)) if aggregate.has_growing_state() => {
                    // A sketch is as large as the rows behind it make it.
                    let behind = |&input: &u32| {
                        let own = loads.flows.rate[input as usize];
                        summed_up.get(&(input as usize)).copied().unwrap_or(own)
                    };
                    let rows: f64 = plan.inputs(number).iter().map(behind).sum();
                    summed_up.insert(number, rows);
                    let bytes = aggregate.partial_bytes(rows / all.most_rate);
                    bytes.map_or(all.row_bytes, |bytes| bytes.min(all.row_bytes))
                }
                (_, Some(partials)) => partials.row_bytes,
                (_, None) => row_bytes[operator.role as usize],
            };
            loads.flows.row_bytes.push(bytes as f32);
            if role.kind.takes_slot() {
                loads.energy_uw += inflow * case.scenario.tiers.prices(node).uj_per_row;
                loads.flows.slots[node] += u32::from(!shares_a_slot(case, number));
            }
        }
        loads
    }

    fn link(&mut self, case: &Case, numbers: &mut LinkNumbers, from: usize, to: usize) -> u32 {
        let (space, ends) = (&case.nodes.space, (from as u32, to as u32));
        let edge = space.graph.as_ref().and_then(|graph| {
            graph.find(ends.0, ends.1).map(|at| (at as usize, graph.edges()[at as usize]))
        });
        let number = match edge {
            Some((at, _)) => &mut numbers.by_edge[at],
            None => numbers.by_ends.entry(ends).or_insert(NONE),
        };
        if *number == NONE {
            *number = self.links.len() as u32;
            let link = space.link(from, to);
            self.links.push(Used {
                latency_ms: space.latency_ms(from, to),
                bytes_per_s: edge.map_or(f64::INFINITY, |(_, edge)| edge.bytes_per_s()),
                is_estimated: matches!(link, Link::Estimated(_) | Link::Distrusted(_)),
                exists: link != Link::Unusable,
            });
            let (from, to) = ends;
            self.flows.links.push(LinkFlow { from, to, rate: 0.0, bytes_per_s: 0.0 });
        }
        *number
    }

    fn cross(&mut self, case: &Case, (sender, share): (usize, f64), link: u32) {
        let (rate, flow) = (self.flows.rate[sender] * share, &mut self.flows.links[link as usize]);
        let bytes_per_s = rate * f64::from(self.flows.row_bytes[sender]);
        flow.rate += rate;
        let leaves_site =
            || case.sites.is_none_or(|it| it.differ(flow.from as usize, flow.to as usize));
        self.raw_between_sites += if self.is_raw[sender] && leaves_site() { rate } else { 0.0 };
        flow.bytes_per_s += bytes_per_s;
        self.flows.received[flow.to as usize] += rate;
        self.energy_uw += bytes_per_s * case.scenario.tiers.prices(flow.from as usize).uj_per_byte;
    }

    pub(super) fn check(&self, case: &Case, findings: &mut Findings) {
        let id = |node: usize| case.nodes.ids.get(node);
        // The rule that a load breaks, and the most that it may be.
        let excess = |load: f64, limit: f64, over: ViolationKind| {
            let kept = limit * (1.0 - case.limits.headroom);
            let bounds = [(over, limit, ""), (ViolationKind::Headroom, kept, "with its headroom ")];
            bounds.into_iter().find(|bound| load > bound.1 * (1.0 + TOLERANCE))
        };
        for (node, (&load, &taken)) in self.flows.received.iter().zip(&self.flows.slots).enumerate()
        {
            let limit = case.nodes.capacity[node];
            if let Some((kind, most, words)) = excess(load, limit, ViolationKind::Overload) {
                findings.add(kind, || {
                    let [load, most] = [load, most].map(amount);
                    format!("{:?} receives {load} rows/s and {words}may take {most}", id(node))
                });
            }
            if let Some(&slots) = case.nodes.slots.get(node).filter(|&&slots| taken > slots) {
                findings.add(ViolationKind::NoSlot, || {
                    let taken = counted(taken as usize, "slot");
                    format!("the operators on {:?} take {taken}, and it has {slots}", id(node))
                });
            }
        }
        for (flow, link) in self.flows.links.iter().zip(&self.links) {
            let name =
                || format!("from {:?} to {:?}", id(flow.from as usize), id(flow.to as usize));
            if !link.exists {
                findings.add(ViolationKind::UnusableLink, || {
                    format!("there is no usable link {}", name())
                });
            }
            let over = excess(flow.bytes_per_s, link.bytes_per_s, ViolationKind::Bandwidth);
            if let Some((kind, most, words)) = over {
                findings.add(kind, || {
                    let [load, most] =
                        [flow.bytes_per_s, most].map(|it| amount(it / BYTES_PER_MEGABIT));
                    format!("the link {} carries {load} Mbit/s and {words}may carry {most}", name())
                });
            }
        }
    }
}

fn step_of<'a>(case: &Case<'a>, duty: &Duty) -> &'a Step {
    &case.jobs[duty.job as usize].query.steps[duty.step as usize]
}

fn partials_of(step: &Step) -> Option<Partials> {
    match &step.operation {
        Operation::Aggregate(aggregate) => aggregate.partials,
        _ => None,
    }
}

/// A shared stream has the columns that any of its queries needs.
fn row_bytes(case: &Case, role: &Role) -> f64 {
    let steps = || role.duties.iter().map(|duty| step_of(case, duty));
    step_of(case, &role.duties[0]).bytes_of(|column| steps().any(|step| step.needed[column]))
}

/// Whether an operator reads a partial aggregate on its own node, which has taken the slot for both.
fn shares_a_slot(case: &Case, operator: usize) -> bool {
    let is_own_partial = |&input: &u32| {
        let read = case.plan.role(input as usize);
        read.kind == Kind::PartialAggregate && case.node(input as usize) == case.node(operator)
    };
    case.plan.inputs(operator).iter().any(is_own_partial)
}
