//! `wedge`, and refining other strategies' trees.

use tributary::{
    Effort, Generator, Limits, Metrics, NemoSgdSettings, Node, NodeId, PlaceError, PlaceOptions,
    Regime, Shape, Strategy, Topology, place,
};
use tributary_network::random::draw;

const SINK: NodeId = NodeId::new(0);

fn quick() -> PlaceOptions {
    PlaceOptions::new().effort(Effort::Low).nemo_sgd(NemoSgdSettings::new().trials(2))
}

/// The figures of a valid tree that the strategy's own search found.
fn metrics(topology: &Topology, options: &PlaceOptions) -> Metrics {
    let placement = place(topology, topology.find("sink").unwrap_or(SINK), options).unwrap();
    assert!(placement.report().is_valid(), "{:?}", placement.report().violations());
    assert_eq!(placement.warnings(), [""; 0]);
    placement.metrics().clone()
}

fn uniform(seed: u32, index: usize) -> f64 {
    f64::from(draw(seed, index as u32)) / f64::from(u32::MAX)
}

/// Nodes in a cube with sides of 100 ms.
fn cube(count: usize, dimensions: u32, finish: impl Fn(usize, Node) -> Node) -> Topology {
    let at = |node| (0..dimensions).map(move |axis| 100.0 * uniform(axis, node));
    let node =
        |node: usize| finish(node, Node::new(format!("n{node}")).at(at(node).collect::<Vec<_>>()));
    Topology::new((0..count).map(node)).unwrap()
}

fn generated(nodes: usize, regime: Regime) -> Topology {
    Generator::new(nodes).regime(regime).seed(3).build().unwrap()
}

#[test]
fn it_is_within_one_percent_of_the_optimum_and_refuses_nothing_feasible() {
    let mut gaps = Vec::new();
    for seed in 0..120 {
        let number = |salt: u32, node, end: f64| (end * uniform(8 * seed + salt, node)).floor();
        let node = |node: usize| {
            Node::new(format!("n{node}"))
                .at([number(0, node, 100.0), number(1, node, 100.0)])
                .capacity(number(2, node, 7.0) + if node == 0 { 2.0 } else { 0.0 })
                .weight(number(3, node, 4.0))
        };
        let topology = Topology::new((0..6 + seed as usize % 8).map(node)).unwrap();
        let limits = match seed % 4 {
            0 => Limits::new().max_depth(3),
            1 => Limits::new().max_aggregators(4),
            2 => Limits::new().hop_cost_ms(5.0),
            _ => Limits::new(),
        };
        let options = PlaceOptions::new().limits(limits.no_split(true));
        let exact = options.clone().strategy(Strategy::Optimal).effort(Effort::None);
        match (place(&topology, SINK, &exact), place(&topology, SINK, &options)) {
            (Ok(exact), Ok(ours)) if exact.is_proven_optimal() => {
                let [exact, ours] = [exact, ours].map(|tree| tree.metrics().latency_ms.mean);
                assert!(ours >= exact - 1e-3, "seed {seed}: {ours} beats the optimum {exact}");
                gaps.push((ours - exact) / exact.max(1e-9));
            }
            (Ok(_), Ok(_)) | (Err(PlaceError::Refused(_)), Err(PlaceError::Refused(_))) => {}
            (exact, ours) => panic!("seed {seed}: {:?} against {:?}", ours.err(), exact.err()),
        }
    }
    let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
    println!("{} proven, mean gap {mean}", gaps.len());
    assert!(gaps.len() >= 80 && mean < 0.002, "{mean} over {} instances", gaps.len());
}

#[test]
fn large_trees_come_close_to_direct_transmission() {
    for (regime, most_ms) in
        [(Regime::Even, 0.01), (Regime::Light, 0.02), (Regime::Heavy, 0.1), (Regime::Tight, 0.5)]
    {
        // In a fog only a tenth of the nodes can aggregate.
        for (shape, most_ms) in [(Shape::Blobs, most_ms), (Shape::Fog, 4.0 * most_ms)] {
            let topology = Generator::new(60_000).regime(regime).shape(shape).build().unwrap();
            let delta_ms = metrics(&topology, &quick()).delta_ms.mean;
            assert!(delta_ms < most_ms, "{regime} {shape}: {delta_ms}");
        }
    }
}

#[test]
fn it_beats_nemo_sgd_in_any_number_of_dimensions_and_with_heights() {
    for (count, dimensions, height) in [
        (600, 1, 0.0),
        (600, 8, 0.0),
        (6000, 3, 0.0),
        (6000, 8, 0.0),
        (600, 2, 9.0),
        (6000, 2, 9.0),
    ] {
        let topology = cube(count, dimensions, |index, node| {
            node.capacity(20.0).height_ms(height * uniform(99, index))
        });
        let [ours, theirs] = [Strategy::Wedge, Strategy::NemoSgd]
            .map(|strategy| metrics(&topology, &quick().strategy(strategy)).delta_ms.mean);
        assert!(ours <= theirs + 1e-3, "{count} in {dimensions}-D: {ours} against {theirs}");
    }
}

#[test]
fn nodes_on_a_few_points_get_a_shallow_tree_without_detours() {
    for count in [2000, 50_000] {
        let node = |node: usize| {
            let site = node % 20;
            let at = [100.0 * uniform(1, site), 100.0 * uniform(2, site)];
            Node::new(format!("n{node}")).at(at).capacity(30.0)
        };
        let tree = metrics(&Topology::new((0..count).map(node)).unwrap(), &quick());
        assert!(tree.delta_ms.mean < 0.01 && tree.depth <= 6, "{tree:?}");
    }
}

#[test]
fn capacity_that_lies_in_one_direction_serves_all_the_others() {
    let node = |node: usize| match node {
        0 => Node::new("sink").at([0.0, 0.0]).capacity(20.0),
        1..2000 => {
            Node::new(format!("s{node}")).at([10.0, uniform(1, node)]).capacity(30.0).weight(0.0)
        }
        _ => Node::new(format!("n{node}"))
            .at([-50.0 * uniform(1, node), uniform(2, node)])
            .capacity(0.0),
    };
    let tree = metrics(&Topology::new((0..20_000).map(node)).unwrap(), &quick());
    assert!(tree.delta_ms.mean < 20.2, "there and back is 20 ms, not {}", tree.delta_ms.mean);
}

#[test]
fn limits_cost_latency_and_are_kept() {
    for (nodes, aggregators) in [(1500, 100), (12_000, 700)] {
        let topology = generated(nodes, Regime::Heavy);
        let with = |limits| metrics(&topology, &quick().limits(limits));
        let free = with(Limits::new());
        assert!(free.depth > 3 && free.aggregators > aggregators, "{free:?}");
        let shallow = with(Limits::new().max_depth(3));
        let few = with(Limits::new().max_aggregators(aggregators as u32));
        assert!(shallow.depth == 3 && few.aggregators <= aggregators);
        assert!(shallow.delta_ms.mean.max(few.delta_ms.mean) < 1.0, "{shallow:?} {few:?}");
        assert!(with(Limits::new().headroom(0.3)).peak_utilisation <= 0.7 + 1e-9);
        assert!(with(Limits::new().hop_cost_ms(5.0)).delta_ms.mean < 2.5 * 5.0);
    }
}

#[test]
fn more_effort_gives_a_better_tree() {
    let topology = generated(500, Regime::Tight);
    let [none, low, medium] = [Effort::None, Effort::Low, Effort::Medium]
        .map(|effort| metrics(&topology, &quick().effort(effort)).delta_ms.mean);
    assert!(low < none / 2.0 && medium <= low, "{none} {low} {medium}");
}

#[test]
fn refining_makes_every_other_tree_valid_and_better() {
    for nodes in [400, 6000] {
        let topology = generated(nodes, Regime::Heavy);
        let sink = topology.find("sink").unwrap();
        let skipped = [Strategy::Wedge, Strategy::Optimal];
        for &strategy in Strategy::ALL.iter().filter(|strategy| !skipped.contains(strategy)) {
            let before = place(&topology, sink, &quick().strategy(strategy)).unwrap();
            assert_eq!(before.report().is_valid(), strategy.keeps_limits(), "{strategy}");
            let after = place(&topology, sink, &quick().strategy(strategy).refine(true)).unwrap();
            assert!(after.report().is_valid(), "{strategy}");
            let [before, after] = [before, after].map(|tree| tree.metrics().delta_ms.mean);
            println!("{strategy} on {nodes}: {before} to {after}");
            assert!(
                after < before || strategy == Strategy::Direct,
                "{strategy}: {before} to {after}"
            );
            assert!(after < 2.0, "{strategy} on {nodes}: {after}");
        }
    }
}
