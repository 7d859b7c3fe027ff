//! Packs jobs onto any nodes that have room, and splits the steps that fit none.
//!
//! It is for what the rules cannot place, and for many queries that compete for room without links. It aims at
//! latency, whatever the policy, and makes no second copy and shares nothing. `steps` packs one job, and
//! `parts` splits one step.

mod parts;
mod room;
mod sketch;
mod steps;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::wording::{counted, quoted};
use tributary_model::{Message, OperatorKind as Kind, Plan};
use tributary_network::kd_tree::KdTree;
use tributary_network::points::Points;

use self::room::Room;
use self::sketch::Sketch;
use self::steps::{Manner, Packer, result_of};
use crate::graph::{Budget, Network, Usage};
use crate::objectives::path_cache::PathCache;
use crate::{NONE, PlanningTask};

/// Up to here, all nodes are rated as hosts.
const FEW_NODES: usize = 2000;
/// The steps that packing may take, beside so many for each job, and those for improving on it.
const STEPS: [usize; 3] = [60_000_000, 20_000, 20_000_000];
/// So often it starts over with the job that found no room.
const ROUNDS: usize = 40;
/// With fewer, chance alone is likely to give some part a tenth more than its share.
const FEW_KEYS_A_PART: usize = 100;
const MOVES_PER_JOB: usize = 300;

/// Some jobs, packed.
pub(crate) struct Packed {
    /// With their numbers.
    sketches: Vec<(usize, Sketch)>,
}

struct Packing<'a> {
    task: &'a PlanningTask<'a>,
    room: Room<'a>,
    /// By job, its steps with their nodes in the plan under repair.
    old: Vec<Vec<(usize, u32)>>,
    random: Random,
}

/// Packs some of a task's jobs onto what `usage` leaves free.
pub(crate) fn pack(
    task: &PlanningTask,
    (network, path_cache): (&Network, &PathCache),
    usage: Usage,
    jobs: &[usize],
) -> Option<Packed> {
    let count = network.graph.node_count();
    let has_index =
        network.is_complete && network.nodes.space.measured.is_none() && count > FEW_NODES;
    let points = has_index.then(|| Points::centred(&network.nodes.space, 0));
    let index = points.as_ref().map(|points| KdTree::new(points, 0..count as u32));
    let budget = Budget::of(STEPS[0] + STEPS[1] * jobs.len());
    let room = Room::new((network, path_cache), usage, index, &budget);
    let mut packing =
        Packing { task, room, old: old_hosts(task), random: Random::seed_from_u64(task.seed) };
    let mut sketches = packing.until_all_fit(jobs)?;
    if task.prior.is_none() && jobs.len() > 1 {
        packing.improve(&mut sketches, (budget.spent() + STEPS[2]).min(budget.total));
    }
    sketches.sort_by_key(|it| it.0);
    Some(Packed { sketches })
}

fn old_hosts(task: &PlanningTask) -> Vec<Vec<(usize, u32)>> {
    let Some(prior) = task.prior else { return vec![Vec::new(); task.jobs.len()] };
    let of_job = |(job, operators): (u32, Vec<u32>)| {
        let host = |operator: u32| {
            let role = prior.plan.role(operator as usize);
            let is_whole_step = !matches!(
                role.kind,
                Kind::Forward | Kind::PartialAggregate | Kind::Merge | Kind::Source
            );
            Some((role.step_in(job)?, prior.node(operator)))
                .filter(|it| is_whole_step && it.1 != NONE)
        };
        let mut hosts: Vec<_> = operators.into_iter().filter_map(host).collect();
        hosts.sort_unstable();
        hosts
    };
    prior.by_job(task.jobs.len()).into_iter().map(|it| it.map(of_job).unwrap_or_default()).collect()
}

impl Packing<'_> {
    /// Tries one manner after another, first without splitting anything.
    fn pack_one(&mut self, job: usize, noise: f64, is_thrifty: bool) -> Option<Sketch> {
        let prefers_tree = self.task.policies[job].tactics().builds_trees;
        let first = Manner { is_early: true, is_thrifty, prefers_tree, spares_sink: true, noise };
        let manners = [
            first,
            Manner { is_early: false, is_thrifty: true, ..first },
            Manner {
                is_thrifty: !is_thrifty,
                spares_sink: false,
                prefers_tree: !prefers_tree,
                ..first
            },
            Manner { is_early: false, spares_sink: false, ..first },
        ];
        let splits = [false, true].into_iter().take(if self.task.limits.no_split { 1 } else { 2 });
        splits.flat_map(|may_split| manners.map(|it| (it, may_split))).find_map(
            |(manner, may_split)| {
                let (room, random, old) = (&mut self.room, &mut self.random, &self.old[job]);
                let (job, sketch) = (&self.task.jobs[job], Sketch::default());
                Packer { room, job, sketch, manner, may_split, old, random }.pack()
            },
        )
    }

    /// In a repair the jobs that had a place go first, and else the heaviest.
    fn until_all_fit(&mut self, jobs: &[usize]) -> Option<Vec<(usize, Sketch)>> {
        let rate =
            |job: usize| self.task.jobs[job].query.steps.iter().map(|it| it.rate).sum::<f64>();
        let mut queue = jobs.to_vec();
        queue.sort_by_cached_key(|&job| {
            (self.old[job].is_empty(), std::cmp::Reverse(rate(job).to_bits()))
        });
        for round in 0..ROUNDS {
            match self.in_turn(&queue, round) {
                Ok(sketches) => return Some(sketches),
                Err(_) if !self.room.budget.affords(0) => break,
                Err(stuck) => queue[..=stuck].rotate_right(1),
            }
        }
        None
    }

    /// Each sink keeps room for the results that are still to come, so that the first jobs do not fill it.
    /// The error is the turn of the job that found no room.
    fn in_turn(&mut self, queue: &[usize], round: usize) -> Result<Vec<(usize, Sketch)>, usize> {
        let (jobs, promise) = (self.task.jobs, i32::from(round % 4 != 3));
        let noise = if round < 4 { 0.0 } else { round as f64 / 4.0 };
        queue.iter().for_each(|&job| self.room.book(result_of(&jobs[job]), promise));
        let mut sketches = Vec::new();
        for (turn, &job) in queue.iter().enumerate() {
            self.room.book(result_of(&jobs[job]), -promise);
            let Some(sketch) = self.pack_one(job, noise, round % 2 == 1) else {
                queue[turn + 1..]
                    .iter()
                    .for_each(|&job| self.room.book(result_of(&jobs[job]), -promise));
                sketches.iter().for_each(|it: &(usize, Sketch)| it.1.book(&mut self.room, -1));
                return Err(turn);
            };
            sketches.push((job, sketch));
        }
        Ok(sketches)
    }

    /// Takes a few jobs out and packs them again in another order, and keeps what lowers the latency.
    fn improve(&mut self, sketches: &mut [(usize, Sketch)], until_steps: usize) {
        let mut latencies: Vec<f64> =
            sketches.iter().map(|it| it.1.latency_ms(&self.room)).collect();
        for _ in 0..MOVES_PER_JOB * sketches.len() {
            if self.room.budget.spent() > until_steps {
                break;
            }
            let count = self.random.random_range(2..=3).min(sketches.len());
            let chosen =
                rand::seq::index::sample(&mut self.random, sketches.len(), count).into_vec();
            chosen.iter().for_each(|&at| sketches[at].1.book(&mut self.room, -1));
            let others = chosen.iter().map_while(|&at| self.pack_one(sketches[at].0, 0.0, false));
            let others: Vec<Sketch> = others.collect();
            let after: Vec<f64> = others.iter().map(|it| it.latency_ms(&self.room)).collect();
            if others.len() == count
                && after.iter().sum::<f64>() <= chosen.iter().map(|&at| latencies[at]).sum()
            {
                for ((&at, other), ms) in chosen.iter().zip(others).zip(after) {
                    (sketches[at].1, latencies[at]) = (other, ms);
                }
            } else {
                others.iter().for_each(|it| it.book(&mut self.room, -1));
                chosen.iter().for_each(|&at| sketches[at].1.book(&mut self.room, 1));
            }
        }
    }
}

impl Packed {
    pub(crate) fn add_to(&self, plan: &mut Plan) {
        self.sketches.iter().for_each(|(job, sketch)| sketch.add_to(plan, *job));
    }

    /// Says which steps are split, in one sentence.
    pub(crate) fn splits(&self, task: &PlanningTask) -> Option<Message> {
        let owners = |sketch: &'_ Sketch| -> Vec<(Kind, usize)> {
            let owners = sketch
                .instances
                .iter()
                .filter(|it| it.kind != Kind::Forward && !it.part.is_whole());
            owners.map(|it| (it.kind, it.step)).collect()
        };
        let mut split =
            self.sketches.iter().map(|(job, it)| (job, owners(it))).filter(|it| !it.1.is_empty());
        let (&job, owners) = split.next()?;
        let count = owners.iter().filter(|it| **it == owners[0]).count();
        let (mut parts, keys) =
            (counted(count, "part"), task.jobs[job].query.key_values(owners[0].1));
        if 1.0 < keys && keys < (FEW_KEYS_A_PART * count) as f64 {
            parts +=
                &format!(", among which its {} may fall unevenly", counted(keys as usize, "key"));
        }
        let what = if matches!(owners[0].0, Kind::Join | Kind::Aggregate) {
            format!("the {}", owners[0].0.name())
        } else {
            "a stream".into()
        };
        let query = quoted(&task.jobs[job].name);
        let others = match split.count() {
            0 => String::new(),
            count => format!("; so are steps of {}", counted(count, "other")),
        };
        Some(
            format!(
                "{what} of the query {query} fits no one node, so it is split into {parts}{others}"
            )
            .into(),
        )
    }
}
