//! The judge on trees whose figures and faults are worked out on paper.

use tributary_model::ViolationKind::*;
use tributary_model::*;

/// 0 is the sink, 1 and 2 are sources, 3 is a spare relay, 4 is a source without a slot.
fn topology() -> Topology {
    Topology::new([
        Node::new("sink").at([0.0, 0.0]).capacity(4.0),
        Node::new("a").at([3.0, 0.0]).capacity(3.0),
        Node::new("b").at([3.0, 4.0]).capacity(1.0).weight(2.0),
        Node::new("relay").at([0.0, 4.0]).weight(0.0),
        Node::new("c").at([6.0, 0.0]).slots(0),
    ])
    .unwrap()
}

fn tree(links: &[(u32, u32, f64)]) -> Tree {
    let link = |&(node, parent, load)| TreeLink::new(NodeId::new(node), NodeId::new(parent), load);
    Tree::new(NodeId::new(0), links.iter().map(link).collect())
}

fn judge(links: &[(u32, u32, f64)]) -> Report {
    check(&topology(), &tree(links), &Limits::new())
}

fn kinds(report: &Report) -> Vec<ViolationKind> {
    report.violations().iter().map(|violation| violation.kind).collect()
}

#[test]
fn measures_a_valid_tree() {
    let report = judge(&[(1, 0, 1.0), (2, 1, 2.0), (4, 1, 1.0)]);
    assert!(report.is_valid());
    let metrics = report.metrics().unwrap();
    assert_eq!((metrics.sources, metrics.depth, metrics.aggregators), (3, 2, 1));
    assert_eq!((metrics.latency_ms.p50, metrics.latency_ms.max), (6.0, 7.0));
    assert_eq!((metrics.direct_ms.p50, metrics.delta_ms.max), (5.0, 1.0));
    assert!((metrics.delta_ms.mean - 2.0 / 3.0).abs() < 1e-12);
    assert_eq!((metrics.peak_utilisation, metrics.sink_load, metrics.traffic), (1.0, 1.0, 4.0));
}

#[test]
fn catches_a_cycle() {
    let report = judge(&[(1, 2, 1.0), (2, 1, 2.0), (4, 0, 1.0)]);
    assert_eq!(kinds(&report), [Cycle]);
    assert!(report.metrics().is_none());
    assert_eq!(kinds(&judge(&[(1, 1, 1.0), (2, 0, 2.0), (4, 0, 1.0)])), [Cycle]);
}

#[test]
fn catches_an_overload_and_still_measures() {
    let report = judge(&[(1, 2, 1.0), (2, 0, 2.0), (4, 2, 1.0)]);
    assert_eq!(kinds(&report), [Overload]);
    assert_eq!(
        report.violations()[0].to_string(),
        "\"b\" is overloaded: it receives 2 and may take 1"
    );
    assert_eq!(report.metrics().unwrap().overloaded, 1);
}

#[test]
fn catches_a_missing_source_and_a_dead_end() {
    assert_eq!(kinds(&judge(&[(1, 0, 1.0), (4, 0, 1.0)])), [MissingSource]);
    assert_eq!(kinds(&judge(&[(1, 0, 1.0), (2, 3, 2.0), (4, 0, 1.0)])), [MissingSource]);
}

#[test]
fn catches_an_unknown_node() {
    assert_eq!(kinds(&judge(&[(1, 9, 1.0), (2, 0, 2.0), (4, 0, 1.0)])), [UnknownNode]);
}

#[test]
fn catches_wrong_loads_and_impossible_links() {
    let with = |extra| kinds(&judge(&[(1, 0, 1.0), (2, 1, 2.0), (4, 1, 1.0), extra]));
    assert_eq!(with((3, 0, 1.0)), [WrongLoad], "a relay with nothing to relay");
    assert_eq!(with((0, 1, 1.0)), [ImpossibleLink]);
    assert_eq!(with((1, 0, 1.0)), [ImpossibleLink, WrongLoad]);
    assert_eq!(with((2, 0, f64::NAN)), [ImpossibleLink]);
    assert_eq!(kinds(&judge(&[(1, 0, 1.0), (2, 1, 1.0), (4, 1, 1.0)])), [WrongLoad]);
}

#[test]
fn catches_an_aggregator_without_a_slot() {
    assert_eq!(kinds(&judge(&[(1, 4, 1.0), (2, 0, 2.0), (4, 0, 1.0)])), [NoSlot]);
}

#[test]
fn a_split_stream_counts_by_its_slowest_part() {
    let links = [(1, 0, 1.0), (2, 0, 1.5), (2, 3, 0.5), (3, 0, 1.0), (4, 1, 1.0)];
    let report = judge(&links);
    let metrics = report.metrics().unwrap();
    assert!(report.is_valid());
    assert_eq!((metrics.split_streams, metrics.latency_ms.max), (1, 7.0));
    assert_eq!(kinds(&check(&topology(), &tree(&links), &Limits::new().no_split(true))), [Split]);
}

#[test]
fn follows_a_long_chain_with_heights() {
    let nodes = (0..100_000).map(|i| Node::new(i.to_string()).at([f64::from(i)]).height_ms(0.5));
    let links: Vec<_> = (1..100_000).map(|i| (i, (i + 1) % 100_000, 1.0)).collect();
    let report = check(&Topology::new(nodes).unwrap(), &tree(&links), &Limits::new());
    let metrics = report.metrics().unwrap();
    assert_eq!((metrics.depth, metrics.latency_ms.max), (99_999, 99_998.0 * 2.0 + 100_000.0));
}

#[test]
fn a_topology_refuses_bad_nodes() {
    let refusal =
        |node: Node| Topology::new([Node::new("a").at([0.0]), node]).unwrap_err().to_string();
    let b = || Node::new("b").at([1.0]);
    assert!(refusal(Node::new("a").at([1.0])).contains("used twice"));
    assert!(refusal(b().at([f64::NAN])).contains("coordinate"));
    assert!(refusal(b().at([1.0, 2.0])).contains("2 coordinates"));
    assert!(refusal(b().capacity(-1.0)).contains("capacity"));
    assert!(refusal(b().weight(f64::INFINITY)).contains("weight"));
    assert_eq!(Topology::new([]), Err(TopologyError::Size(0)));
}

#[test]
fn catches_broken_limits() {
    let tree = tree(&[(1, 0, 1.0), (2, 1, 2.0), (4, 1, 1.0)]);
    let broken = |limits: Limits| kinds(&check(&topology(), &tree, &limits));
    assert_eq!(broken(Limits::new().max_depth(2).max_aggregators(1)), []);
    assert_eq!(broken(Limits::new().max_depth(1)), [TooDeep]);
    assert_eq!(broken(Limits::new().max_aggregators(0)), [TooManyAggregators]);
    assert_eq!(broken(Limits::new().headroom(0.1)), [Headroom]);
    let charged = check(&topology(), &tree, &Limits::new().hop_cost_ms(10.0));
    assert_eq!(charged.metrics().unwrap().latency_ms.max, 17.0);
}

/// The nodes of `topology`, each a place of its own. The relay is an island.
fn measured(samples: &[(&str, &str, f64)], measured_only: bool) -> Topology {
    let ids = ["sink", "a", "b", "relay", "c"].map(|id| (id, id, 0.0));
    let mut columns = Columns::from_topology(topology());
    columns.space.measured = Some(std::sync::Arc::new(Measured {
        measurements: Measurements::new(ids.iter().chain(samples).copied()).unwrap().into(),
        corrections: Default::default(),
        place: (0..5).collect(),
        island: vec![0, 0, 0, 1, 0],
        site_latency_ms: 0.0,
        measured_only,
    }));
    columns.into_topology().unwrap()
}

#[test]
fn prices_links_by_their_own_direction_and_counts_the_estimates() {
    let samples = [("a", "sink", 10.0), ("sink", "a", 99.0), ("a", "b", 2.0), ("b", "sink", 50.0)];
    let tree = tree(&[(1, 0, 1.0), (2, 1, 2.0), (4, 1, 1.0)]);
    let report = check(&measured(&samples, false), &tree, &Limits::new());
    let metrics = report.metrics().unwrap();
    // b takes the opposite direction's 2 ms, and c the 3 ms of the coordinates.
    assert_eq!((metrics.latency_ms.p50, metrics.latency_ms.max), (12.0, 13.0));
    assert_eq!((report.is_valid(), metrics.estimated_links), (true, 2));
    assert_eq!(metrics.delta_ms.mean, -19.0, "c has no direct link to compare with");
    let report = check(&measured(&samples, true), &tree, &Limits::new());
    assert_eq!((kinds(&report), report.violations()[0].count), (vec![UnusableLink], 2));
}

#[test]
fn catches_links_between_nodes_that_cannot_reach_each_other() {
    let topology = measured(&[("a", "c", f64::INFINITY)], false);
    let tree = tree(&[(1, 0, 1.0), (2, 3, 2.0), (3, 0, 1.0), (4, 1, 1.0)]);
    let report = check(&topology, &tree, &Limits::new());
    assert_eq!((kinds(&report), report.violations()[0].count), (vec![UnusableLink], 3));
}
