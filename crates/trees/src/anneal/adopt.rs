//! Refines a tree that another strategy made, which may split streams or break limits.

use tributary_model::{Failure, Placed, Request, Tree, check};

use super::Refiner;
use crate::effort::Effort;
use crate::on_links::OnLinks;
use crate::problem::{largest_parents, split_streams};
use crate::{TreeProblem, feasibility};

/// Returns a valid tree of lower mean latency, or a valid one for one that is not. If it finds
/// neither, it returns what it was given, with a warning where that is a surprise.
pub fn refine(request: &Request, effort: Effort, mut placed: Placed) -> Placed {
    let mean_ms = |tree: &Tree| {
        let report = check(request.topology, tree, &request.limits);
        report.metrics().filter(|_| report.is_valid()).map(|metrics| metrics.latency_ms.mean)
    };
    let before = mean_ms(&placed.tree);
    let refiner = Refiner::new(request, effort);
    let search = Adoption { request, refiner, tree: &placed.tree, is_valid: before.is_some() };
    let refined = match OnLinks::of(request) {
        Some(links) => links.refined(&placed.tree, effort),
        None => feasibility::place(request, &search),
    };
    match refined {
        Ok(refined) if before.is_none() || mean_ms(&refined.tree) < before => return refined,
        Err(failure) if before.is_none() => {
            placed.warnings.push(format!("the tree was not refined: {failure}").into());
        }
        _ => {}
    }
    placed
}

/// A search that starts from another strategy's tree.
struct Adoption<'a> {
    request: &'a Request<'a>,
    refiner: Refiner<'a>,
    tree: &'a Tree,
    is_valid: bool,
}

impl feasibility::Search for Adoption<'_> {
    fn build(&self, problem: &TreeProblem) -> Result<Option<Vec<u32>>, Failure> {
        let wanted = largest_parents(self.tree, problem.node_count());
        let is_whole = split_streams(self.tree) == 0;
        let mut parents = match self.is_valid && is_whole {
            true => Some(wanted),
            false => feasibility::mend(self.request, problem, &wanted),
        };
        parents.iter_mut().for_each(|parents| self.improve(problem, parents));
        Ok(parents)
    }

    fn uses_measurements(&self) -> bool {
        true
    }

    fn improve(&self, problem: &TreeProblem, parents: &mut Vec<u32>) {
        self.refiner.tree(problem, parents);
    }
}
