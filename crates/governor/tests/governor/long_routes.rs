//! Jobs whose routes are too long to be walked one by one.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::{Columns, Edge, Node, NodeId, Scenario, Sink, Source, Tiers};

use super::case::{Case, FILTER, Judged, POLICIES, WINDOW, streams, topology};

/// Node 0 is the sink. `links` go both ways, and `uplinks` only from the first node to the second.
fn case(
    links: &[(u32, u32)],
    uplinks: &[(u32, u32)],
    node: impl Fn(Node, u32) -> Node,
    sql: &str,
) -> Case {
    let mut random = Random::seed_from_u64(1);
    let mut edge = |(from, to)| Edge {
        from,
        to,
        latency_ms: random.random_range(1.0..5.0),
        bandwidth_mbps: 1e3,
    };
    let back = |it: Edge| [it, Edge { from: it.to, to: it.from, ..it }];
    let mut edges: Vec<Edge> = links.iter().copied().map(&mut edge).flat_map(back).collect();
    edges.extend(uplinks.iter().copied().map(edge));
    let count = 1 + edges.iter().map(|it| it.from).max().unwrap();
    let nodes = (0..count).map(|at| node(Node::new(at.to_string()).at([0.0]), at)).collect();
    // Every third node is only a relay, so that its failure counts.
    let sources =
        (1..count).filter(|at| at % 3 > 0).map(|at| Source { node: NodeId::new(at), rate: 100.0 });
    let (streams, sinks) = (
        streams([sources.collect(), Vec::new()]),
        vec![Sink { name: "out".into(), node: NodeId::new(0) }],
    );
    let topology = topology(nodes, Some(edges));
    Case::of(Scenario { topology, tiers: Tiers::default(), streams, sinks, tables: Vec::new() })
        .with(sql)
}

fn ring(nodes: u32) -> Vec<(u32, u32)> {
    (0..nodes).map(|at| (at, (at + 1) % nodes)).collect()
}

fn is_warned(judged: &Judged) -> bool {
    judged.warnings.iter().any(|it| it.contains("their routes are too long"))
}

#[test]
fn every_policy_places_a_ring_with_a_few_operators_for_each_node() {
    for sql in [FILTER, WINDOW] {
        let case = case(&ring(4000), &[], |node, _| node, sql);
        for (name, _) in POLICIES {
            let judged = case.place(name);
            assert!(judged.metrics.operators < 5 * 4000, "{name}: {}", judged.metrics.operators);
            assert_eq!(
                is_warned(&judged),
                ["fault-tolerance", "top-down"].contains(&name),
                "{name}"
            );
            if name != "high-throughput" && name != "min-resource" && name != "min-energy" {
                assert!(judged.metrics.delta_ms.mean.abs() < 1e-6, "{name}");
            }
        }
        assert_eq!(case.place("fault-tolerance").metrics.failures.survived_share, 1.0);
    }
}

#[test]
fn a_link_that_no_route_takes_does_not_make_the_routes_long() {
    // Each of 600 sensors is next to a hub, and also to the far end of a line.
    let mut links: Vec<_> = (1..450).map(|at| (at, at - 1)).collect();
    links.push((450, 0));
    let uplinks: Vec<_> = (451..1351).flat_map(|at| [(at, 449), (at, 450)]).collect();
    let mut case = case(&links, &uplinks, |node, _| node, FILTER);
    case.scenario.streams[0].sources.retain(|source| source.node.index() > 450);
    assert!(!is_warned(&case.place("top-down")));
}

#[test]
fn a_limit_that_the_shortcut_passes_is_still_kept() {
    // The sink's one neighbour can take only 400 of the 1,000 sources.
    let case = case(
        &ring(1501),
        &[],
        |node, at| if at == 1 { node.capacity(20_000.0) } else { node },
        FILTER,
    );
    assert!(case.place("low-latency").metrics.delta_ms.mean > 1.0);
}

/// The nodes without a source, and the links, without which some source has no route.
fn unavoidable(case: &Case) -> [usize; 2] {
    let graph = Columns::of(&case.scenario.topology).space.graph.as_ref().unwrap();
    let cuts_off = |is_down: &dyn Fn(u32, &Edge) -> bool| {
        let (mut reaches, mut open) = (vec![false; graph.node_count()], vec![0]);
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut reaches[node as usize], true) {
                let arriving =
                    graph.arriving(node).iter().map(|&at| (at, &graph.edges()[at as usize]));
                open.extend(arriving.filter(|(at, edge)| !is_down(*at, edge)).map(|it| it.1.from));
            }
        }
        case.scenario.streams[0].sources.iter().any(|it| !reaches[it.node.index()])
    };
    let relays = (3..graph.node_count() as u32).step_by(3);
    let links = 0..graph.edges().len() as u32;
    [
        relays.filter(|&node| cuts_off(&|_, edge| edge.to == node)).count(),
        links.filter(|&link| cuts_off(&|at, _| at == link)).count(),
    ]
}

#[test]
fn two_trees_survive_every_failure_that_the_network_has_a_way_around() {
    for seed in 0..2 {
        // A long chain with short cycles on it, some bridges, and sensors with one or two uplinks.
        let mut random = Random::seed_from_u64(seed);
        let mut links: Vec<_> =
            (1..1500u32).map(|at| (at, at.saturating_sub(random.random_range(1..4)))).collect();
        let chords = (8..1500).filter(|_| random.random_bool(0.6)).collect::<Vec<u32>>();
        links.extend(chords.into_iter().map(|at| (at, at - random.random_range(4..8))));
        let near = |at: u32| {
            [(at + 1500, 3 * at), (at + 1500, 3 * at + 1 + at % 7)]
                .into_iter()
                .take(1 + at.min(1) as usize)
        };
        let uplinks: Vec<_> = (0..490).flat_map(near).collect();
        let case = case(&links, &uplinks, |node, _| node, WINDOW);
        let judged = case.place("fault-tolerance");
        let failures = &judged.metrics.failures;
        assert!(is_warned(&judged) && judged.metrics.operators < 6 * 1990, "{seed}");
        assert_eq!([failures.fatal_node_count, failures.fatal_link_count], unavoidable(&case));
    }
}

#[test]
fn the_faster_of_two_trees_is_nearly_the_fastest_on_a_grid() {
    let across = (0..4900).filter(|at| at % 70 < 69).map(|at| (at, at + 1));
    let links: Vec<_> = across.chain((70..4900).map(|at| (at, at - 70))).collect();
    let judged = case(&links, &[], |node, _| node, FILTER).place("fault-tolerance");
    let stretch = judged.metrics.latency_ms.mean / judged.metrics.direct_ms.mean;
    println!("stretch {stretch}");
    assert!(
        is_warned(&judged) && judged.metrics.failures.survived_share == 1.0 && stretch < 1.15,
        "{stretch}"
    );
}
