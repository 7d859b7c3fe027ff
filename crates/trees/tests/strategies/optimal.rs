//! `optimal` against a search that tries every tree.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::{Columns, Failure, Limits, Node, NodeId, Request, Topology, check};
use tributary_network::{Generator, Regime};
use tributary_trees::strategies::optimal;
use tributary_trees::{NO_PARENT, Solved, tree_of};

fn sink() -> NodeId {
    NodeId::new(0)
}

fn solve(
    topology: &Topology,
    limits: Limits,
    time_limit: Duration,
    start: Option<&[u32]>,
) -> Result<Solved, Failure> {
    optimal(
        &Request { topology, sink: sink(), limits, seed: 0, progress: &|_| {} },
        time_limit,
        start,
    )
}

/// Up to 8 nodes with relays, nodes without a slot, heights, shared points and every limit.
fn instance(seed: u64) -> (Topology, Limits) {
    let random = &mut Random::seed_from_u64(seed);
    let count = random.random_range(1..=12).min(8);
    let (dimensions, side) = (random.random_range(1..=3), [3, 1000, 1000][seed as usize % 3]);
    let (heaviest, unit) = (random.random_range(1..=4), [1.0, 1.0, 0.3, 1e3][seed as usize % 4]);
    let height = if random.random_bool(0.3) { f64::from(side) / 10.0 } else { 0.0 };
    let node = |id: usize| {
        let at: Vec<f64> = (0..dimensions).map(|_| random.random_range(0..side).into()).collect();
        let weight = if random.random_bool(0.2) { 0 } else { random.random_range(1..=heaviest) };
        let capacity = random.random_range(if id == 0 { heaviest } else { 0 }..=2 * heaviest + 1);
        let unlimited = id > 0 && random.random_bool(0.1);
        Node::new(id.to_string())
            .at(at)
            .height_ms(height * random.random::<f64>())
            .weight(f64::from(weight) * unit)
            .capacity(if unlimited { f64::INFINITY } else { f64::from(capacity) * unit })
            .slots(u32::from(random.random_bool(0.85)))
    };
    let topology = Topology::new((0..count).map(node)).unwrap();
    let mut limits = Limits::new();
    limits.max_depth = random.random_bool(0.35).then(|| random.random_range(1..=4));
    limits.max_aggregators = random.random_bool(0.35).then(|| random.random_range(0..=4));
    limits.hop_cost_ms = if random.random_bool(0.3) { f64::from(side) / 7.0 } else { 0.0 };
    limits.headroom = if random.random_bool(0.2) { 0.25 } else { 0.0 };
    (topology, limits)
}

/// Gives each node every parent that has room, and asks the judge about each tree.
struct Exhaustive<'a> {
    topology: &'a Topology,
    limits: Limits,
    parents: Vec<u32>,
    /// Valid trees and their mean latencies, each better than the one before.
    records: Vec<(f64, Vec<u32>)>,
}

impl Exhaustive<'_> {
    fn records(topology: &Topology, limits: Limits) -> Vec<(f64, Vec<u32>)> {
        let parents = vec![NO_PARENT; topology.node_count()];
        let mut search = Exhaustive { topology, limits, parents, records: Vec::new() };
        search.choose(1);
        search.records
    }

    fn choose(&mut self, node: usize) {
        let nodes = Columns::of(self.topology);
        if node == self.parents.len() {
            return self.judge();
        }
        for parent in 0..self.parents.len() as u32 {
            let above = |&at: &u32| Some(self.parents[at as usize]).filter(|&up| up != NO_PARENT);
            let cycle = std::iter::successors(Some(parent), above).any(|at| at as usize == node);
            let siblings = (1..node).filter(|&other| self.parents[other] == parent);
            let load: f64 = siblings.chain([node]).map(|child| nodes.sends(child)).sum();
            if !cycle && load <= nodes.capacity[parent as usize] * 1.001 {
                self.parents[node] = parent;
                self.choose(node + 1);
                self.parents[node] = NO_PARENT;
            }
        }
        if nodes.weight[node] == 0.0 {
            self.choose(node + 1);
        }
    }

    fn judge(&mut self) {
        let sources = self.topology.nodes().skip(1).filter(|&at| self.topology.weight(at) > 0.0);
        let (mut sum, mut count) = (0.0, 0);
        for mut node in sources {
            count += 1;
            while node != sink() {
                let parent = self.parents[node.index()];
                if parent == NO_PARENT {
                    return;
                }
                sum += self.topology.latency_ms(node, NodeId::new(parent));
                node = NodeId::new(parent);
                sum += if node == sink() { 0.0 } else { self.limits.hop_cost_ms };
            }
        }
        let mean = sum / f64::from(count.max(1));
        let tree = || tree_of(self.topology, sink(), &self.parents);
        if self.records.last().is_none_or(|(best, _)| mean < *best)
            && check(self.topology, &tree(), &self.limits).is_valid()
        {
            self.records.push((mean, self.parents.clone()));
        }
    }
}

fn mean_ms(topology: &Topology, limits: Limits, solved: &Solved) -> f64 {
    let report = check(topology, &solved.placed.tree, &limits.no_split(true));
    assert!(report.is_valid(), "{:?}", report.violations());
    report.metrics().unwrap().latency_ms.mean
}

#[test]
fn it_equals_exhaustive_search() {
    // The judge is asked very often, and waking other threads would cost more than its work.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(compare_with_exhaustive_search);
}

fn compare_with_exhaustive_search() {
    let (mut feasible, mut infeasible) = (0, 0);
    for seed in 0..400 {
        let (topology, limits) = instance(seed);
        let records = Exhaustive::records(&topology, limits);
        let Some((least_ms, best)) = records.last() else {
            let outcome = solve(&topology, limits, Duration::MAX, None);
            assert!(
                matches!(&outcome, Err(Failure::Refused(why)) if why.proven),
                "{seed}: {outcome:?}"
            );
            infeasible += 1;
            continue;
        };
        feasible += 1;
        let runner_up = &records[records.len().saturating_sub(2)].1;
        for start in [None, Some(&runner_up[..]), Some(&best[..])] {
            let solved = solve(&topology, limits, Duration::MAX, start).unwrap();
            let found_ms = mean_ms(&topology, limits, &solved);
            assert!(solved.proven, "{seed}: {:?}", solved.placed.warnings);
            assert!(
                (found_ms - least_ms).abs() <= 1e-6 * least_ms,
                "{seed}: {found_ms}, not {least_ms}"
            );
        }
    }
    assert!(feasible > 200 && infeasible > 30, "{feasible} and {infeasible}");
}

fn zigzag() -> Topology {
    let node = |id: u32| Node::new(id.to_string()).at([id.into(), (id * id % 7).into()]);
    Topology::new((0..9).map(|id| node(id).capacity(2.0))).unwrap()
}

#[test]
fn without_time_the_start_comes_back_unproven() {
    let (topology, start) = (zigzag(), [NO_PARENT, 0, 1, 2, 3, 4, 5, 6, 7]);
    let solved = solve(&topology, Limits::new(), Duration::ZERO, Some(&start)).unwrap();
    assert!(!solved.proven && solved.placed.warnings[0].names(tributary_model::Setting::TimeLimit));
    assert_eq!(solved.placed.tree, tree_of(&topology, sink(), &start));
}

#[test]
fn a_start_that_is_no_valid_tree_is_ignored() {
    let (topology, limits) = (zigzag(), Limits::new());
    let expected = solve(&topology, limits, Duration::MAX, None).unwrap().placed.tree;
    let overloaded = [NO_PARENT, 0, 0, 0, 0, 0, 0, 0, 0];
    for start in [&[][..], &[77; 9], &[NO_PARENT, 2, 1, 0, 3, 4, 5, 6, 7], &overloaded] {
        assert_eq!(
            solve(&topology, limits, Duration::MAX, Some(start)).unwrap().placed.tree,
            expected
        );
    }
}

/// A start prunes the program, so a fault in the pruning shows as a different optimum.
#[test]
fn the_start_does_not_change_the_optimum() {
    for seed in 0..12 {
        let random = &mut Random::seed_from_u64(seed);
        let node = |id: u32| {
            let node = Node::new(id.to_string()).at([random.random(), random.random()]);
            node.weight(random.random_range(1..4).into()).capacity(random.random_range(4..9).into())
        };
        let (topology, limits) = (Topology::new((0..15).map(node)).unwrap(), Limits::new());
        let line: Vec<u32> = [NO_PARENT].into_iter().chain(0..14).collect();
        let [own, from_line] = [None, Some(&line[..])].map(|start| {
            let solved = solve(&topology, limits, Duration::MAX, start).unwrap();
            assert!(solved.proven);
            mean_ms(&topology, limits, &solved)
        });
        assert!((own / from_line - 1.0).abs() < 1e-6, "{seed}: {own} and {from_line}");
    }
}

#[test]
fn a_large_topology_is_unsuitable() {
    let topology = Generator::new(1000).regime(Regime::Tight).build().unwrap();
    let outcome = solve(&topology, Limits::new(), Duration::MAX, None);
    assert!(matches!(outcome, Err(Failure::Unsuitable(why)) if why.contains("use wedge")));
}
