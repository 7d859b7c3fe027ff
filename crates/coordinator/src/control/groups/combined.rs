//! The plan of a group's queries, as the plan of one query that has all their steps and a sink for each.

use std::collections::BTreeMap;

use tributary_engine::sharing::operators_of;
use tributary_formats::PlanOutput;
use tributary_model::query::{Operation, Reading};
use tributary_model::{Duty, Flows, Job, NodeId, Operator, OperatorKind as Kind, Plan, Role};

pub(in crate::control) struct Combined {
    pub(in crate::control) job: Job,
    pub(in crate::control) plan: Plan,
    pub(in crate::control) flows: Flows,
    /// Whether the sources go by windows that cover the queries'.
    pub(in crate::control) has_cover: bool,
    /// For each of the queries.
    pub(in crate::control) shares: Vec<Share>,
}

/// What one query has of a combined plan.
pub(crate) struct Share {
    /// The number that each of its steps has there.
    pub(crate) steps: Vec<u32>,
    /// The same for the operators of its own plan. The last is its tap.
    pub(crate) operators: Vec<u32>,
    /// Those, and the forwarders that only the combined plan has.
    pub(super) needed: Vec<u32>,
}

impl Combined {
    /// Of the plan's queries at some positions, in ascending order. Nothing unless they can run together.
    pub(in crate::control) fn of(view: PlanOutput, positions: &[usize]) -> Option<Self> {
        let jobs: Vec<&Job> = positions.iter().map(|&at| &view.jobs[at]).collect();
        let (shared, kept) = operators_of(view.plan, positions);
        let steps = number_steps(&jobs, &shared);
        let reading = Reading::of_all(jobs.iter().map(|job| &job.query)).unwrap_or_default();
        let numbered: Vec<_> = jobs.iter().zip(&steps).map(|it| (&it.0.query, &it.1[..])).collect();
        let query = reading.combine(&numbered)?;
        let job = Job {
            name: String::new(),
            pins: vec![None; query.steps.len()],
            query,
            sink: jobs[0].sink,
            requirements: Vec::new(),
        };

        let (plan, origin, number_now) = with_fan_outs(&shared, &steps);
        let rate = origin.iter().map(|&it| view.flows.rate[kept[it as usize] as usize]).collect();
        let flows = Flows { rate, links: view.flows.links.clone(), ..Flows::default() };
        let share = |(steps, job): (Vec<u32>, u32)| {
            let is_own = |&it: &usize| shared.role(it).step_in(job).is_some();
            let operators: Vec<u32> =
                (0..kept.len()).filter(is_own).map(|it| number_now[it]).collect();
            let read = operators.iter().flat_map(|&it| plan.inputs(it as usize));
            Share { steps, needed: read.chain(&operators).copied().collect(), operators }
        };
        let shares = steps.into_iter().zip(0..).map(share).collect();
        Some(Self { job, plan, flows, has_cover: reading.window.is_some(), shares })
    }
}

/// For each job and step, a number that is the same where one role serves both. Inputs come before their
/// readers, and each stream's first source step keeps its number whatever the queries are.
fn number_steps(jobs: &[&Job], plan: &Plan) -> Vec<Vec<u32>> {
    let mut first = BTreeMap::new();
    for role in &plan.roles {
        let owner = *first.get(&role.duties[0]).unwrap_or(&role.duties[0]);
        for duty in &role.duties[1..] {
            first.entry(*duty).and_modify(|it: &mut Duty| *it = owner.min(*it)).or_insert(owner);
        }
    }
    let owner = |duty: Duty| {
        std::iter::successors(Some(duty), |it| first.get(it).copied()).last().unwrap_or(duty)
    };
    let duties = |job: u32| {
        (0..jobs[job as usize].query.steps.len() as u32).map(move |step| Duty { job, step })
    };
    let (mut order, mut read) = (Vec::new(), BTreeMap::<usize, u32>::new());
    for duty in (0..jobs.len() as u32).flat_map(duties).filter(|it| !first.contains_key(it)) {
        let rank = match jobs[duty.job as usize].query.steps[duty.step as usize].operation {
            Operation::Source(stream) => {
                (*read.entry(stream).and_modify(|it| *it += 1).or_default(), stream)
            }
            _ => (u32::MAX, 0),
        };
        order.push((rank, duty));
    }
    order.sort_unstable();
    let numbers: BTreeMap<Duty, u32> = order.into_iter().map(|it| it.1).zip(0..).collect();
    (0..jobs.len() as u32).map(|job| duties(job).map(|it| numbers[&owner(it)]).collect()).collect()
}

/// A stream crosses a link once: where several operators read it beyond, a forwarder there takes it for them.
///
/// Also returns the old operator whose rows each new one emits, and each old one's new number.
fn with_fan_outs(shared: &Plan, steps: &[Vec<u32>]) -> (Plan, Vec<u32>, Vec<u32>) {
    let mut plan = Plan::default();
    for role in &shared.roles {
        let Duty { job, step } = role.duties[0];
        let own = Role {
            duties: vec![Duty { job: 0, step: steps[job as usize][step as usize] }],
            ..*role
        };
        plan.roles.extend([own.clone(), Role { kind: Kind::Forward, ..own }]);
    }
    let mut readers = BTreeMap::<(u32, NodeId), usize>::new();
    for (number, operator) in shared.operators().iter().enumerate() {
        shared
            .inputs(number)
            .iter()
            .for_each(|&it| *readers.entry((it, operator.node)).or_default() += 1);
    }
    let (mut origin, mut number_now, mut forwarders) =
        (Vec::new(), Vec::<u32>::new(), BTreeMap::new());
    for (operator, number) in shared.operators().iter().zip(0..) {
        let mut inputs = Vec::new();
        for &input in shared.inputs(number as usize) {
            let (sender, node) = (shared.operators()[input as usize], operator.node);
            let forwarder = || {
                origin.push(input);
                plan.push(
                    Operator { role: 2 * sender.role + 1, node, replica: 0 },
                    [number_now[input as usize]],
                )
            };
            inputs.push(match sender.node != node && readers[&(input, node)] > 1 {
                true => *forwarders.entry((input, node)).or_insert_with(forwarder),
                false => number_now[input as usize],
            });
        }
        origin.push(number);
        number_now.push(plan.push(Operator { role: 2 * operator.role, ..*operator }, inputs));
    }
    (plan, origin, number_now)
}
