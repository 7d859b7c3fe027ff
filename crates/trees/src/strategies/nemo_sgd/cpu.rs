//! The CPU back end: levels upon levels until the sink can take what is left.

use rayon::prelude::*;
use tributary_model::Progress;

use super::grid::Grid;
use super::level::Level;
use super::{Backend, MAX_CENTRE_VALUES, MAX_GROUPS, Outcome, Outcomes, Trial, Tuning, draw};
use crate::{NO_PARENT, TreeProblem};

/// A trial that needs more levels than this gives up.
pub const MAX_LEVELS: u32 = 64;
/// A level that keeps more than this share of its load has stalled.
pub const STALLED: f32 = 0.8;
/// A trial gives up after this many stalled levels in a row.
pub const MAX_STALLS: u32 = 8;

/// Runs NEMO-SGD on all cores.
#[derive(Clone, Copy, Debug)]
pub struct Cpu;

impl Backend for Cpu {
    fn run(&self, problem: &TreeProblem, trials: &[Trial], progress: Progress) -> Outcomes {
        let grid = Grid::new(problem);
        Ok(trials.par_iter().map(|trial| run_trial(&grid, trial, progress)).collect())
    }
}

/// How many groups a level forms. Each stall halves them, so that groups gather more load.
pub fn group_count(tuning: &Tuning, stalls: u32, streams: usize, dimensions: usize) -> usize {
    let wanted = if tuning.groups > 0 {
        tuning.groups as usize
    } else {
        (tuning.spread * (streams as f32).sqrt()).ceil() as usize
    };
    (wanted >> stalls).min(streams / 2).min(MAX_GROUPS).min(MAX_CENTRE_VALUES / dimensions).max(1)
}

fn run_trial(grid: &Grid, trial: &Trial, progress: Progress) -> Outcome {
    let (problem, sink) = (&grid.problem, grid.problem.sink as usize);
    let mut parents = vec![NO_PARENT; problem.node_count()];
    let mut free = problem.capacity.clone();
    let sink_capacity = std::mem::take(&mut free[sink]);
    let mut in_tree = problem.is_source.clone();
    let mut carried: Vec<f32> = in_tree.iter().map(|&source| f32::from(source)).collect();
    let mut outcome = Outcome::default();
    let (mut stalls, mut previous_load) = (0, f32::INFINITY);
    for depth in 0..=MAX_LEVELS {
        let waiting = |&node: &u32| in_tree[node as usize] && parents[node as usize] == NO_PARENT;
        let streams: Vec<u32> = (0..parents.len() as u32).filter(waiting).collect();
        let load: u32 = streams.iter().map(|&node| problem.send[node as usize]).sum();
        if load <= sink_capacity {
            streams.iter().for_each(|&node| parents[node as usize] = sink as u32);
            outcome.parents = Some(in_original_numbers(grid, &parents));
            break;
        }
        stalls = if load as f32 > STALLED * previous_load { stalls + 1 } else { 0 };
        if stalls == MAX_STALLS || depth == MAX_LEVELS {
            break;
        }
        previous_load = load as f32;
        progress(&format_args!("level {}: grouping {} streams", depth + 1, streams.len()));
        let tuning = trial.tuning(depth);
        let level = Level {
            grid,
            tuning,
            within_group: trial.within_group,
            seed: draw(tuning.seed, depth),
            free: &free,
            carried: &carried,
            stalls,
            roomy: Default::default(),
        };
        let count = group_count(tuning, stalls, streams.len(), problem.dimensions());
        let groups = level.place_virtually(&streams, count);
        if depth == 0 {
            outcome.first_positions =
                groups.iter().flat_map(|group| &group.position).copied().collect();
        }
        for (member, replica) in level.map(&groups).into_iter().flatten() {
            let (member, replica) = (member as usize, replica as usize);
            parents[member] = replica as u32;
            free[replica] -= problem.send[member];
            in_tree[replica] = true;
            carried[replica] += carried[member];
            // A replica leaves its old parent and waits for the next level, so no cycle can form.
            let old_parent = std::mem::replace(&mut parents[replica], NO_PARENT);
            if old_parent != NO_PARENT {
                free[old_parent as usize] += problem.send[replica];
            }
        }
    }
    outcome
}

fn in_original_numbers(grid: &Grid, parents: &[u32]) -> Vec<u32> {
    let mut renumbered = vec![NO_PARENT; parents.len()];
    let links = grid.original.iter().zip(parents);
    for (&node, &parent) in links.filter(|(_, parent)| **parent != NO_PARENT) {
        renumbered[node as usize] = grid.original[parent as usize];
    }
    renumbered
}
