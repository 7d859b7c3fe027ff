//! LEACH, centralised: random cluster heads between the sources and the sink.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::{Failure, Placed, Request};

use super::{box_tree, hosts};
use crate::TreeProblem;

/// One node in this many is a cluster head, as in the paper.
const NODES_PER_HEAD: usize = 10;

/// Draws a tenth of the nodes as heads, which send to the sink. The other sources join the nearest.
pub fn leach(request: &Request) -> Result<Placed, Failure> {
    box_tree::check_size("leach", request)?;
    let problem = TreeProblem::new(request.topology, request.sink);
    let mut candidates = hosts::with_slot(request);
    let count = (problem.node_count() - 1).div_ceil(NODES_PER_HEAD).min(candidates.len());
    let (heads, _) = candidates.partial_shuffle(&mut Random::seed_from_u64(request.seed), count);
    let mut parents = hosts::join_nearest(&problem, heads);
    heads.iter().for_each(|&head| parents[head as usize] = problem.sink);
    Ok(super::placed(request, &parents))
}
