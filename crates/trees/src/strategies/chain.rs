//! One short path through the nodes that ends at the sink, by simulated annealing.

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;
use tributary_model::wording::count;
use tributary_model::{Failure, Placed, Request};
use tributary_network::points::{Points, gather};

use super::box_tree::{self, BoxTree, Origin};
use super::hosts;
use super::vacancies::Vacancies;
use crate::{NO_PARENT, TreeProblem};

/// Beyond this, the budget would leave too few moves per node to be called annealing.
const MAX_NODES: usize = 2_000_000;
/// A move links a node to one of this many nearest others.
const NEIGHBOURS: usize = 8;
const MOVES_PER_NODE: usize = 10_000;
const MAX_MOVES: usize = 100_000_000;
/// Shifting this many nodes in the path takes as long as trying a move, and counts as one.
const SHIFTS_PER_MOVE: usize = 32;
/// The longest stretch that is carried elsewhere whole.
const MAX_CARRIED: usize = 8;
/// The temperature falls to 0 in this many steps.
const STAGES: usize = 100;
/// The first temperature on a full budget, as a share of the spacing of the nodes around a move.
const HEAT: f32 = 0.4;
/// For each node that it shifts, a move must gain this share of the spacing, divided by the moves
/// per node. Otherwise far moves that gain next to nothing would use up a short budget.
const TOLL: f32 = 0.001;

/// Links the sources into one short path. A source without a slot joins the nearest node with one.
pub fn chain(request: &Request) -> Result<Placed, Failure> {
    box_tree::check_size("chain", request)?;
    if request.topology.node_count() > MAX_NODES {
        let (most, nodes) = (count(MAX_NODES), count(request.topology.node_count()));
        let problem = format!("chain handles at most {most} nodes, not {nodes}; use mst or wedge");
        return Err(Failure::Unsuitable(problem));
    }
    let problem = TreeProblem::new(request.topology, request.sink);
    let mut members = hosts::with_slot(request);
    members.push(problem.sink);
    let mut parents = hosts::join_nearest(&problem, &members);
    let mut carries = problem.is_source.clone();
    for &host in parents.iter().filter(|&&host| host != NO_PARENT).chain([&problem.sink]) {
        carries[host as usize] = true;
    }
    members.retain(|&node| carries[node as usize]);
    let tree = BoxTree::new(&problem.points, &members);
    let sink = tree.nodes.iter().position(|&node| node == problem.sink).unwrap_or(0);
    let order = anneal(&tree, nearest_neighbour_path(&tree, sink), request);
    gather(&tree.nodes, &order).windows(2).for_each(|link| parents[link[1] as usize] = link[0]);
    Ok(super::placed(request, &parents))
}

/// From the sink, always on to the nearest entry that the path has not visited.
fn nearest_neighbour_path(tree: &BoxTree, sink: usize) -> Vec<u32> {
    let mut unvisited = Vacancies::new(tree, vec![1; tree.nodes.len()]);
    let next = |&last: &usize| {
        unvisited.set_room(last, 0);
        let origin = Origin::of(&tree.points, last);
        unvisited.nearest(&origin, 1, |entry| tree.points.latency(entry, last))
    };
    std::iter::successors(Some(sink), next).map(|entry| entry as u32).collect()
}

/// An entry's nearest others.
struct Neighbourhood {
    entries: [u32; NEIGHBOURS],
    /// Their mean latency.
    spacing_ms: f32,
}

impl Neighbourhood {
    /// Where there are too few others, the entry itself fills the list.
    fn of(tree: &BoxTree, from: usize) -> Self {
        let mut found = [(f32::INFINITY, from as u32); NEIGHBOURS];
        let meet = |to: usize| {
            let latency_ms = tree.points.latency(from, to);
            if to != from && latency_ms < found[NEIGHBOURS - 1].0 {
                let rank = found.partition_point(|&(other_ms, _)| other_ms <= latency_ms);
                found[rank..].rotate_right(1);
                found[rank] = (latency_ms, to as u32);
            }
            found[NEIGHBOURS - 1].0
        };
        tree.search(&Origin::of(&tree.points, from), f32::INFINITY, |_| true, meet);
        let total_ms: f32 = found.iter().map(|&(ms, _)| ms).filter(|ms| ms.is_finite()).sum();
        Self { entries: found.map(|(_, entry)| entry), spacing_ms: total_ms / NEIGHBOURS as f32 }
    }
}

/// Shortens a path of entries, whose first stays in place.
///
/// The temperature follows the local spacing: a single one would melt the dense clusters or freeze
/// the sparse land between them.
fn anneal(tree: &BoxTree, order: Vec<u32>, request: &Request) -> Vec<u32> {
    let count = order.len();
    if count < 3 {
        return order;
    }
    let around: Vec<_> =
        (0..count).into_par_iter().map(|entry| Neighbourhood::of(tree, entry)).collect();
    let budget = (MOVES_PER_NODE * count).min(MAX_MOVES);
    // A short budget could not repair what a hot start breaks.
    let heat = HEAT * (budget as f32 / (MOVES_PER_NODE * count) as f32).powf(0.25);
    let toll_per_shift = TOLL * count as f32 / budget as f32;
    let mut random = Random::seed_from_u64(request.seed);
    let mut path = Path::new(&tree.points, order);
    let mut best = (path.length_ms(), path.order.clone());
    let mut entries = (0..count).cycle();
    for stage in 1..=STAGES {
        (request.progress)(&format_args!("annealing the chain: step {stage} of {STAGES}"));
        let share = heat * (1.0 - stage as f32 / (0.95 * STAGES as f32)).max(0.0);
        while let Some(entry) = entries.next().filter(|_| path.moves < budget / STAGES * stage) {
            // The odd partner from anywhere lets a path leave a cluster larger than the lists.
            let partner = match around[entry].entries.get(random.random_range(0..=NEIGHBOURS)) {
                Some(&neighbour) => neighbour as usize,
                None => random.random_range(0..count),
            };
            // Metropolis: a loss passes with probability exp(−loss / temperature).
            let spacing_ms = around[entry].spacing_ms.min(around[partner].spacing_ms);
            let toll = toll_per_shift * path.place[entry].abs_diff(path.place[partner]) as f32;
            let allowed_ms = spacing_ms * (share * random.sample::<f32, _>(Exp1) - toll);
            path.try_link(entry, partner, allowed_ms, &mut random);
        }
        let length_ms = path.length_ms();
        if length_ms < best.0 {
            best = (length_ms, path.order.clone());
        }
    }
    best.1
}

/// A path from the sink, at place 0, outward. Data flows the other way.
struct Path<'a> {
    points: &'a Points,
    order: Vec<u32>,
    /// Where each entry is in `order`.
    place: Vec<u32>,
    /// The budget spent.
    moves: usize,
}

impl<'a> Path<'a> {
    fn new(points: &'a Points, order: Vec<u32>) -> Self {
        let mut path = Self { points, place: vec![0; order.len()], order, moves: 0 };
        path.renumber(0, path.order.len() - 1);
        path
    }

    /// The latency of a link between two places. Beyond the far end there is nothing to link.
    fn link_ms(&self, parent: usize, child: usize) -> f32 {
        match (self.order.get(child), self.order.get(parent)) {
            (Some(&from), Some(&to)) => self.points.latency(from as usize, to as usize),
            _ => 0.0,
        }
    }

    fn length_ms(&self) -> f64 {
        (1..self.order.len()).map(|place| f64::from(self.link_ms(place - 1, place))).sum()
    }

    /// Tries a random move that makes two entries adjacent, and keeps it if it loses less than allowed.
    fn try_link(&mut self, entry: usize, partner: usize, allowed_ms: f32, random: &mut Random) {
        self.moves += 1;
        let (at, to) = (self.place[entry] as usize, self.place[partner] as usize);
        let (low, high) = (at.min(to), at.max(to));
        let more = random.random_range(0..MAX_CARRIED).min(random.random_range(0..MAX_CARRIED));
        let before = to.wrapping_sub(1);
        match random.random_range(0..8) {
            0 | 1 => self.try_reverse(low + 1, high, allowed_ms),
            2 | 3 => self.try_reverse(low, high.saturating_sub(1), allowed_ms),
            4 => self.try_carry([at, at + more], to, allowed_ms),
            5 => self.try_carry([at, at.saturating_sub(more)], to, allowed_ms),
            6 => self.try_carry([at + more, at], before, allowed_ms),
            _ => self.try_carry([at.saturating_sub(more), at], before, allowed_ms),
        }
    }

    /// 2-opt: turns a stretch round. The price takes its inner links to be alike both ways.
    fn try_reverse(&mut self, first: usize, last: usize, allowed_ms: f32) {
        if first == 0 || first >= last {
            return;
        }
        let added_ms = self.link_ms(first - 1, last) + self.link_ms(first, last + 1);
        let removed_ms = self.link_ms(first - 1, first) + self.link_ms(last, last + 1);
        if added_ms - removed_ms < allowed_ms {
            self.order[first..=last].reverse();
            self.renumber(first, last);
        }
    }

    /// Or-opt: moves the stretch between two places, `head` foremost, to just after place `gap`.
    fn try_carry(&mut self, [head, tail]: [usize; 2], gap: usize, allowed_ms: f32) {
        let (first, last) = (head.min(tail), head.max(tail));
        if first == 0 || last.max(gap) >= self.order.len() || (first - 1..=last).contains(&gap) {
            return;
        }
        let ms = |parent, child| self.link_ms(parent, child);
        let added_ms = ms(first - 1, last + 1) + ms(gap, head) + ms(tail, gap + 1);
        let removed_ms = ms(first - 1, first) + ms(last, last + 1) + ms(gap, gap + 1);
        if added_ms - removed_ms >= allowed_ms {
            return;
        }
        if head > tail {
            self.order[first..=last].reverse();
        }
        if gap > last {
            self.order[first..=gap].rotate_left(last + 1 - first);
            self.renumber(first, gap);
        } else {
            self.order[gap + 1..=last].rotate_right(last + 1 - first);
            self.renumber(gap + 1, last);
        }
    }

    fn renumber(&mut self, first: usize, last: usize) {
        for (place, &entry) in (first as u32..).zip(&self.order[first..=last]) {
            self.place[entry as usize] = place;
        }
        self.moves += (last - first) / SHIFTS_PER_MOVE;
    }
}
