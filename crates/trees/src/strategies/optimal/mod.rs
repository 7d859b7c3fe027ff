//! The tree of whole streams with the least mean latency, by integer programming.

mod network;
mod program;

use std::time::{Duration, Instant};

use microlp::Solution;
use tributary_model::wording::count;
use tributary_model::{Failure, Refusal, Request, Setting, advice_of, check, refusal, with_proof};

use self::network::{Hop, Network};
use self::program::Program;
use super::wedge;
use crate::problem::{Solved, largest_parents, out_of_time};
use crate::{Effort, NO_PARENT, tree_of};

/// The program grows with the cube of the nodes. Beyond this, even its relaxation is slow.
const MAX_NODES: usize = 60;
/// The solver looks at the clock every 1,000 pivots, which take about this long per flow in the
/// program. It is told to stop that much early.
const BLIND_PER_FLOW: Duration = Duration::from_micros(30);
/// Narrow programs come first, with the routes that cost at most these shares of the gap.
const NARROW_SHARES: [f64; 3] = [1.0 / 64.0, 1.0 / 16.0, 1.0 / 4.0];
/// Sums of latencies within this share of each other are equal.
const PRECISION: f64 = 1e-7;

/// Searches for the tree of whole streams with the least mean latency, for at most `time_limit`.
///
/// `start` holds each node's parent in a known tree. The better it is, the smaller the program, and
/// the result is never worse. A `start` that is no valid tree is ignored.
pub fn optimal(
    request: &Request,
    time_limit: Duration,
    start: Option<&[u32]>,
) -> Result<Solved, Failure> {
    let began = Instant::now();
    if request.topology.node_count() > MAX_NODES {
        let nodes = count(request.topology.node_count());
        let problem = format!("optimal handles at most {MAX_NODES} nodes, not {nodes}; use wedge");
        return Err(Failure::Unsuitable(problem));
    }
    let known = start.filter(|parents| is_valid(request, parents));
    let best = match known.map_or_else(|| first_tree(request), |parents| Ok(parents.to_vec())) {
        Ok(parents) => Ok(parents),
        Err(Failure::Refused(refusal)) if !refusal.proven => Err(refusal),
        Err(failure) => return Err(failure),
    };
    let network = &Network::of(request);
    let mut search = Search { request, network, began, time_limit, best };
    let ending = search.run();
    let proven = ending.is_ok();
    let parents = search.best.map_err(|refusal| with_proof(refusal, proven))?;
    let mut placed = super::placed(request, &parents);
    placed.warnings.extend(ending.err().map(|cut| match cut {
        Cut::Time => out_of_time(),
        Cut::Numerics => {
            "the solver ran into numerical trouble, so the tree is not proven optimal".into()
        }
    }));
    Ok(Solved { placed, proven })
}

fn is_valid(request: &Request, parents: &[u32]) -> bool {
    let Request { topology, sink, limits, .. } = request;
    parents.len() == topology.node_count()
        && parents.iter().all(|&parent| parent == NO_PARENT || (parent as usize) < parents.len())
        && check(topology, &tree_of(topology, *sink, parents), limits).is_valid()
}

/// Any tree of whole streams, or why there seems to be none.
fn first_tree(request: &Request) -> Result<Vec<u32>, Failure> {
    let whole = Request { limits: request.limits.no_split(true), ..*request };
    let placed = wedge::place(&whole, Effort::None).map_err(|failure| match failure {
        // This strategy never splits streams, so allowing that would not help.
        Failure::Refused(it) if advice_of(&it).names(Setting::NoSplit) => {
            let remedy = "Raise capacities or limits, or use a strategy that may split streams, such as wedge.";
            refusal(it.proven, it.reason, it.short_by, remedy).into()
        }
        other => other,
    })?;
    if let Some(refusal) = request.unusable_links(&placed.tree) {
        return Err(Failure::Refused(refusal));
    }
    Ok(largest_parents(&placed.tree, request.topology.node_count()))
}

/// Why a search ended without a proof.
#[derive(Debug)]
enum Cut {
    Time,
    Numerics,
}

struct Search<'a> {
    request: &'a Request<'a>,
    network: &'a Network,
    began: Instant,
    time_limit: Duration,
    /// The best valid tree so far, or why none was found.
    best: Result<Vec<u32>, Refusal>,
}

impl Search<'_> {
    /// Succeeds if it proves that nothing beats `best`.
    fn run(&mut self) -> Result<(), Cut> {
        let network = self.network;
        if self.best.is_ok() && self.excess_ms() <= self.noise_ms() {
            return Ok(());
        }
        let (detour, most_ms) = (|hop| network.detour_ms(hop), self.excess_ms() + self.noise_ms());
        let hops = network.on_routes_within(&network.all_hops(), detour, most_ms);
        // The solver's tolerances are absolute, and suit costs of up to about a thousand.
        let unit_ms = hops.iter().map(|&hop| detour(hop)).fold(1e-30, f64::max) / 1000.0;
        (self.request.progress)(&"solving the relaxation");
        self.time_for(hops.len())?;
        let relaxation = Program::new(network, &hops, unit_ms, false);
        let Some(relaxed) = self.solve(&relaxation)? else { return Ok(()) };
        let surcharge = |hop| relaxation.surcharge(&relaxed, hop) * unit_ms;
        let within = |gap_ms| network.on_routes_within(&hops, surcharge, gap_ms);
        self.close_gap(relaxed.objective() * unit_ms, unit_ms, within)
    }

    /// Solves ever wider programs. `within(gap)` has the hops of every tree that costs at most
    /// `bound_ms + gap`, so the best tree among those hops is optimal if it costs no more than that.
    ///
    /// A narrow program is quick, and each better tree that it finds narrows the last one.
    fn close_gap(
        &mut self,
        bound_ms: f64,
        unit_ms: f64,
        within: impl Fn(f64) -> Vec<Hop>,
    ) -> Result<(), Cut> {
        let (first_gap_ms, noise_ms) = (self.excess_ms() - bound_ms, self.noise_ms());
        let mut searched_ms = noise_ms;
        for share in NARROW_SHARES.into_iter().chain([1.0]) {
            let gap_ms = self.excess_ms() - bound_ms;
            if gap_ms <= searched_ms {
                break;
            }
            let width_ms = gap_ms.min(share * first_gap_ms);
            let mut hops = within(width_ms + noise_ms);
            if width_ms < gap_ms && 3 * hops.len() >= within(gap_ms).len() {
                continue;
            }
            hops.extend(self.best.iter().flat_map(|parents| self.network.hops_of(parents)));
            hops.sort_unstable();
            hops.dedup();
            (self.request.progress)(&format_args!("branching on {} flows", count(hops.len())));
            self.time_for(hops.len())?;
            let program = Program::new(self.network, &hops, unit_ms, true);
            match self.solve(&program)? {
                Some(solution) if !is_valid(self.request, &program.parents(&solution)) => {
                    return Err(Cut::Numerics);
                }
                _ => searched_ms = width_ms,
            }
        }
        Ok(())
    }

    /// How long the solver may work on a program of this many flows.
    fn time_for(&self, flows: usize) -> Result<Duration, Cut> {
        let spent = self.began.elapsed() + BLIND_PER_FLOW * flows as u32;
        self.time_limit.checked_sub(spent).ok_or(Cut::Time)
    }

    fn noise_ms(&self) -> f64 {
        PRECISION * self.network.shortest_ms
    }

    /// What the best tree costs above the shortest paths.
    fn excess_ms(&self) -> f64 {
        self.best.as_ref().map_or(f64::MAX, |parents| self.network.excess_ms(parents))
    }

    /// The program's optimum, or nothing if it has no solution. Keeps any better tree that turns up.
    fn solve(&mut self, program: &Program) -> Result<Option<Solution>, Cut> {
        let left = self.time_for(program.flow_count())?;
        let outcome = match program.solve(left, self.best.as_deref().ok()) {
            Ok(outcome) => outcome,
            Err(microlp::Error::Infeasible) if self.best.is_err() => return Ok(None),
            Err(_) => return Err(Cut::Numerics),
        };
        let is_optimal = outcome.is_optimal();
        let solution = outcome.into_solution().map_err(|_| Cut::Time)?;
        let parents = program.parents(&solution);
        if is_valid(self.request, &parents) && self.network.excess_ms(&parents) < self.excess_ms() {
            self.best = Ok(parents);
        }
        if is_optimal { Ok(Some(solution)) } else { Err(Cut::Time) }
    }
}

#[cfg(test)]
mod tests {
    use tributary_model::{Limits, Node, NodeId, Topology};

    use super::*;

    /// Whether the program alone, with no tree to start from, fits these weights into two relays.
    fn fits(weights: &[f64]) -> bool {
        let node = |id: usize| Node::new(id.to_string()).at([id as f64]);
        let relays =
            (0..3).map(|id| node(id).weight(0.0).capacity(if id == 0 { 2.0 } else { 6.0 }));
        let sources = (3..).zip(weights).map(|(id, &weight)| node(id).weight(weight).slots(0));
        let topology = &Topology::new(relays.chain(sources)).unwrap();
        let (sink, limits) = (NodeId::new(0), Limits::new());
        let request = &Request { topology, sink, limits, seed: 0, progress: &|_| {} };
        let (reason, remedy) = (String::new(), String::new());
        let best = Err(refusal(false, reason, 0.0, remedy));
        let (network, began) = (&Network::of(request), Instant::now());
        let mut search = Search { request, network, began, time_limit: Duration::MAX, best };
        search.run().unwrap();
        search.best.is_ok()
    }

    #[test]
    fn the_program_decides_feasibility_by_itself() {
        assert!(fits(&[3.5, 3.5, 2.5, 2.5]));
        assert!(!fits(&[4.0, 3.0, 2.5, 2.5]));
    }
}
