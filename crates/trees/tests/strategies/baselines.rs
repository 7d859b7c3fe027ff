//! The baselines that need no solver, as the judge sees them.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_formats::{NodeTable, TableOptions};
use tributary_model::{
    Columns, Failure, Limits, Metrics, Node, NodeId, Placed, Request, Space, Topology, Tree,
    ViolationKind, check,
};
use tributary_network::{Generator, Regime, Shape};
use tributary_trees::strategies::{NemoSettings, chain, direct, leach, mst, nemo, nemo_plus};

type Strategy = fn(&Request) -> Result<Placed, Failure>;

const NEMO: Strategy = |request| nemo(request, &NemoSettings::new());
const NEMO_PLUS: Strategy = |request| nemo_plus(request, &NemoSettings::new());
const IGNORE_CAPACITY: [Strategy; 4] = [direct, leach, mst, chain];

fn request(topology: &Topology) -> Request<'_> {
    let sink = topology.find("sink").unwrap_or(NodeId::new(0));
    Request { topology, sink, limits: Limits::new(), seed: 1, progress: &|_| {} }
}

fn generated(nodes: usize, regime: Regime) -> Topology {
    Generator::new(nodes).regime(regime).build().unwrap()
}

/// Nodes on whole coordinates below `side`, each finished by `vary`.
fn scattered(
    count: usize,
    dimensions: usize,
    side: u32,
    vary: impl Fn(Node, &mut Random) -> Node,
) -> Topology {
    let random = &mut Random::seed_from_u64(count as u64);
    let node = |id: usize| {
        let at: Vec<f64> = (0..dimensions).map(|_| random.random_range(0..side).into()).collect();
        vary(Node::new(id.to_string()).at(at), random)
    };
    Topology::new((0..count).map(node)).unwrap()
}

fn on_globe(count: usize) -> Topology {
    let mut columns = Columns::of(&scattered(count, 2, 170, |node, _| node.capacity(9.0))).clone();
    let latitude: Vec<f64> = columns.space.axes[0].iter().map(|at| at - 85.0).collect();
    let longitude: Vec<f64> = columns.space.axes[1].iter().map(|at| 2.1 * at).collect();
    columns.space = Space::on_globe(&latitude, &longitude, 100.0);
    columns.into_topology().unwrap()
}

/// One topology for each kind of geometry.
fn geometries(count: usize) -> [Topology; 7] {
    [
        generated(count, Regime::Even),
        on_globe(count),
        scattered(count, 1, 1 << 20, |node, _| node),
        scattered(count, 2, 9, |node, _| node),
        scattered(count, 2, 999, |node, random| node.height_ms(random.random_range(0.0..80.0))),
        scattered(count, 5, 999, |node, _| node),
        scattered(count, 12, 999, |node, _| node),
    ]
}

fn awkward() -> Vec<Topology> {
    let mixed = |node: Node, random: &mut Random| {
        let node = node.weight([0.0, 0.1, 1.0, 7.3][random.random_range(0..4)]);
        node.capacity(random.random_range(0.0..40.0)).slots(random.random_range(0..3))
    };
    let rare = |node: Node, random: &mut Random| {
        node.capacity(if random.random_bool(0.05) { 90.0 } else { 0.0 })
    };
    let mut topologies = vec![
        scattered(60, 2, 1, |node, _| node.capacity(5.0)),
        scattered(60, 2, 99, |node, _| node),
        scattered(60, 2, 99, |node, _| node.weight(0.0)),
        scattered(60, 2, 99, |node, _| node.slots(0)),
        scattered(60, 2, 99, |node, _| node.capacity(0.0)),
        scattered(60, 64, 99, |node, _| node.weight(std::f64::consts::PI).capacity(20.0)),
        scattered(60, 2, 99, |node, _| node.weight(1e15).capacity(6e15).height_ms(1e12)),
        scattered(99, 2, 99, rare),
        on_globe(60),
        Generator::new(300).shape(Shape::Fog).build().unwrap(),
    ];
    topologies.extend((1..40).map(|count| scattered(count, 1 + count % 3, 50, mixed)));
    topologies
}

fn valid(request: &Request, tree: &Tree) -> Metrics {
    let report = check(request.topology, tree, &request.limits);
    assert!(report.is_valid(), "{:?}", report.violations());
    report.metrics().unwrap().clone()
}

fn length_ms(topology: &Topology, strategy: Strategy) -> f64 {
    let tree = strategy(&request(topology)).unwrap().tree;
    assert_eq!(
        check(topology, &tree, &Limits::new()).metrics().unwrap().nodes,
        tree.links().len() + 1
    );
    tree.links().iter().map(|link| topology.latency_ms(link.node, link.parent)).sum()
}

#[test]
fn those_that_ignore_capacity_break_no_other_rule() {
    for topology in &awkward() {
        for strategy in IGNORE_CAPACITY {
            let report =
                check(topology, &strategy(&request(topology)).unwrap().tree, &Limits::new());
            let faults = report.violations();
            assert!(faults.iter().all(|fault| fault.kind == ViolationKind::Overload), "{faults:?}");
        }
    }
}

#[test]
fn nemo_keeps_every_limit_or_refuses() {
    let limits = [
        Limits::new(),
        Limits::new().no_split(true),
        Limits::new().max_depth(2),
        Limits::new().max_aggregators(7),
        Limits::new().headroom(0.3).hop_cost_ms(2.0),
    ];
    for topology in &awkward() {
        for (limits, strategy) in limits.into_iter().flat_map(|it| [(it, NEMO), (it, NEMO_PLUS)]) {
            let request = Request { limits, ..request(topology) };
            match strategy(&request) {
                Ok(placed) => drop(valid(&request, &placed.tree)),
                Err(Failure::Refused(why)) => assert!(why.proven || limits != Limits::new()),
                Err(other) => panic!("{other}"),
            }
        }
    }
}

#[test]
fn nemo_needs_no_packing_and_only_nemo_plus_splits() {
    for regime in [Regime::Even, Regime::Light, Regime::Heavy, Regime::Tight] {
        for topology in [generated(800, regime), generated(25_000, regime)] {
            let request = request(&topology);
            for (strategy, splits) in [(NEMO, false), (NEMO_PLUS, regime == Regime::Heavy)] {
                let placed = strategy(&request).unwrap();
                assert_eq!(placed.warnings, [], "{regime:?}");
                assert_eq!(valid(&request, &placed.tree).split_streams > 0, splits, "{regime:?}");
            }
        }
    }
}

#[test]
fn the_sweep_keeps_the_best_of_its_settings() {
    let topology = generated(400, Regime::Light);
    let request = request(&topology);
    let p90 =
        |settings| valid(&request, &nemo_plus(&request, &settings).unwrap().tree).latency_ms.p90;
    let each = [0.1, 0.3, 0.5, 0.7, 0.9].map(|step| p90(NemoSettings::new().pull(step)));
    assert!((each.into_iter().fold(f64::MAX, f64::min) - p90(NemoSettings::new())).abs() < 1e-4);
}

#[test]
fn nemo_fills_the_node_at_the_rest_point() {
    let relay = |at: f64| Node::new(format!("relay {at}")).at([at, 0.0]).weight(0.0);
    let source = |at: f64| Node::new(format!("source {at}")).at([100.0, at]).capacity(0.0);
    let nodes = [relay(0.0).capacity(1.0), relay(30.0), relay(70.0), source(-5.0), source(5.0)];
    let topology = Topology::new(nodes).unwrap();
    for (step, relay) in [(0.7, 1), (0.3, 2)] {
        let placed = nemo(&request(&topology), &NemoSettings::new().groups(1).pull(step)).unwrap();
        assert_eq!(placed.tree.links_from(NodeId::new(3))[0].parent, NodeId::new(relay));
    }
}

#[test]
fn settings_and_sizes_out_of_range_are_unsuitable() {
    let unsuitable = |outcome| matches!(outcome, Err(Failure::Unsuitable(_)));
    let (small, base) = (generated(9, Regime::Even), NemoSettings::new());
    for settings in [base.groups(0), base.pull(f32::NAN), base.merge_factor(1.5)] {
        assert!(unsuitable(nemo(&request(&small), &settings)));
        assert!(unsuitable(nemo_plus(&request(&small), &settings)));
    }
    let wide = scattered(10_001, 9, 99, |node, _| node);
    assert!([leach, mst, chain, NEMO, NEMO_PLUS].iter().all(|it| unsuitable(it(&request(&wide)))));
}

#[test]
fn leach_joins_the_nearest_of_a_tenth_of_the_nodes() {
    for topology in &geometries(501) {
        let tree = leach(&request(topology)).unwrap().tree;
        let (heads, members): (Vec<_>, Vec<_>) =
            tree.links().iter().copied().partition(|link| link.parent == tree.sink());
        assert_eq!((heads.len(), members.len()), (50, 450));
        for link in members {
            let chosen_ms = topology.latency_ms(link.node, link.parent);
            assert!(
                heads
                    .iter()
                    .all(|head| chosen_ms <= topology.latency_ms(link.node, head.node) + 1e-3)
            );
        }
    }
}

/// The least total length, by adding the node nearest to the tree.
fn least_spanning_ms(topology: &Topology) -> f64 {
    let mut outside: Vec<_> = topology.nodes().map(|node| (f64::INFINITY, node)).collect();
    let (mut total_ms, mut newest) = (0.0, outside.pop().unwrap().1);
    while !outside.is_empty() {
        outside.iter_mut().for_each(|(ms, node)| *ms = ms.min(topology.latency_ms(*node, newest)));
        let nearest = (0..outside.len()).min_by_key(|&at| outside[at].0.to_bits()).unwrap();
        total_ms += outside[nearest].0;
        newest = outside.swap_remove(nearest).1;
    }
    total_ms
}

#[test]
fn mst_is_exact() {
    for topology in geometries(200).iter().chain(&geometries(1500)) {
        let (found_ms, least_ms) = (length_ms(topology, mst), least_spanning_ms(topology));
        assert!((found_ms / least_ms - 1.0).abs() < 1e-6, "{found_ms}, not {least_ms}");
    }
}

#[test]
fn chain_is_one_path_and_nearly_the_shortest() {
    let node = |id: u32| Node::new(id.to_string()).at([f64::from(id * 7 % 15), f64::from(id / 15)]);
    let grid = Topology::new((0..225).map(node)).unwrap();
    assert!(length_ms(&grid, chain) <= 1.01 * 224.0);
    // No path is shorter than the spanning tree, and in the plane the best is about a tenth longer.
    let uniform = scattered(400, 2, 9999, |node, _| node);
    assert!(length_ms(&uniform, chain) <= 1.17 * least_spanning_ms(&uniform));
    assert_eq!(valid(&request(&uniform), &chain(&request(&uniform)).unwrap().tree).depth, 399);
}

#[test]
fn many_nodes_on_one_point_are_no_trouble() {
    let topology = scattered(100_000, 2, 1, |node, _| node.capacity(50.0));
    for strategy in [leach, mst, NEMO, NEMO_PLUS] {
        assert_eq!(length_ms(&topology, strategy), 0.0);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    for (strategy, nodes) in [
        (leach as Strategy, 20_000),
        (mst, 20_000),
        (chain, 150),
        (NEMO, 3000),
        (NEMO_PLUS, 30_000),
    ] {
        let topology = generated(nodes, Regime::Heavy);
        let [one, five] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| strategy(&request(&topology)).unwrap().tree)
        });
        assert!(one == five);
    }
}

/// The geometric means of our p90 delta and mean delta over those of the authors' NEMO+.
fn over_reference(folder: &str) -> [f64; 2] {
    let data = std::env::var_os("TRIBUTARY_DATA").expect("TRIBUTARY_DATA names the data folder");
    let read = |name: &str| {
        std::fs::read(std::path::Path::new(&data).join(folder).join(format!("{name}.csv"))).unwrap()
    };
    let reference = String::from_utf8(read("reference")).unwrap();
    assert!(reference.starts_with("instance,nemo_p90_delta,nemo_mean_delta,"));
    let mut ratios = Vec::new();
    for row in reference.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
        let table = NodeTable::parse(row[0], read(row[0]), &TableOptions::default()).unwrap();
        let request = request(table.topology());
        let placed = NEMO_PLUS(&request).unwrap();
        assert_eq!(placed.warnings, [], "{}", row[0]);
        let delta = valid(&request, &placed.tree).delta_ms;
        println!(
            "{}: p90 {:.4} against {}, mean {:.4} against {}",
            row[0], delta.p90, row[1], delta.mean, row[2]
        );
        let ratio =
            |ours: f64, theirs: &str| ours.max(0.01) / theirs.parse::<f64>().unwrap().max(0.01);
        ratios.push([ratio(delta.p90, row[1]), ratio(delta.mean, row[2])]);
    }
    [0, 1].map(|at| (ratios.iter().map(|it| it[at].ln()).sum::<f64>() / ratios.len() as f64).exp())
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn nemo_plus_lands_near_the_authors_implementation() {
    for folder in ["bench", "large"] {
        let ratios = over_reference(folder);
        println!("{folder}: {ratios:.2?}");
        assert!(ratios.iter().all(|ratio| (0.5..=2.0).contains(ratio)), "{folder}: {ratios:?}");
    }
}
