//! Any topology gets a valid tree or an honest refusal.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tributary::{
    Device, Limits, NemoSgdSettings, Node, NodeId, PlaceError, PlaceOptions, Refusal, Topology,
    Tree, TreeLink, check, place,
};

const SINK: usize = 0;
const STRATEGIES: &[tributary::Strategy] =
    &[tributary::Strategy::Wedge, tributary::Strategy::NemoSgd];

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn id(node: usize) -> NodeId {
    NodeId::new(node as u32)
}

/// Nodes as position, capacity and weight.
fn topology(nodes: impl IntoIterator<Item = (Vec<f64>, f64, f64)>) -> Topology {
    let node = |(index, (at, capacity, weight)): (usize, (Vec<f64>, f64, f64))| {
        Node::new(format!("n{index}")).at(at).capacity(capacity).weight(weight)
    };
    Topology::new(nodes.into_iter().enumerate().map(node)).unwrap()
}

fn spread(node: usize) -> Vec<f64> {
    vec![(node * 37 % 101) as f64, (node * 53 % 89) as f64]
}

/// The number of split streams in the judged tree, or the refusal. The default strategy places
/// whatever another does, and no proof of refusal meets a tree.
fn outcome(topology: &Topology, limits: Limits) -> Result<usize, Refusal> {
    let run = |&strategy| {
        let options = PlaceOptions::new().strategy(strategy).device(Device::Cpu).limits(limits);
        let options = options.effort(tributary::Effort::Low);
        match place(topology, id(SINK), &options.nemo_sgd(NemoSgdSettings::new().trials(4))) {
            Ok(placement) => {
                assert!(check(topology, placement.tree(), &limits).is_valid());
                let split = placement.metrics().split_streams;
                assert_eq!(
                    split > 0,
                    placement.warnings().iter().any(|text| text.contains("splits"))
                );
                Ok(split)
            }
            Err(PlaceError::Refused(refusal)) => {
                assert!(
                    refusal.short_by > 0.0 && refusal.to_string().contains("short by"),
                    "{refusal}"
                );
                Err(refusal)
            }
            Err(error) => panic!("{strategy}: {error}"),
        }
    };
    let mut outcomes: Vec<_> = STRATEGIES.iter().map(run).collect();
    let agrees = |other: &Result<usize, Refusal>| match other {
        Ok(_) => outcomes[0].is_ok(),
        Err(refusal) => !refusal.proven || outcomes[0].is_err(),
    };
    assert!(outcomes.iter().all(agrees), "{outcomes:?}");
    outcomes.swap_remove(0)
}

/// Tries every choice of parents.
fn some_whole_tree_is_valid(topology: &Topology, limits: Limits) -> bool {
    let count = topology.node_count();
    (0..count.pow(count as u32 - 1)).any(|code| {
        let parent = |node: usize| code / count.pow(node as u32 - 1) % count;
        let load =
            |node| Some(topology.weight(id(node))).filter(|&weight| weight > 0.0).unwrap_or(1.0);
        let links = (1..count).filter(|&node| parent(node) != node);
        let links = links.map(|node| TreeLink::new(id(node), id(parent(node)), load(node)));
        check(topology, &Tree::new(id(SINK), links.collect()), &limits).is_valid()
    })
}

fn positions() -> impl Strategy<Value = BoxedStrategy<Vec<f64>>> {
    let scattered = |(dimensions, scale): (usize, f64)| {
        prop::collection::vec(-scale..scale, dimensions).boxed()
    };
    prop_oneof![
        4 => (1..6usize, prop::sample::select(vec![1e-9, 100.0, 1e12])).prop_map(scattered),
        1 => Just(Just(vec![3.0, 4.0]).boxed()),
        1 => Just((0..50).prop_map(|step| vec![f64::from(step), 2.0 * f64::from(step)]).boxed()),
    ]
}

fn amounts() -> impl Strategy<Value = BoxedStrategy<f64>> {
    prop::sample::select(vec![
        Just(1.0).boxed(),
        (0..4).prop_map(f64::from).boxed(),
        (0..60).prop_map(f64::from).boxed(),
        (0..30).prop_map(|tenths| f64::from(tenths) / 10.0).boxed(),
        (0.0..20.0).boxed(),
        prop_oneof![20 => Just(0.0), 1 => Just(500.0)].boxed(),
        prop::sample::select(vec![0.0, 1e-300, 1e-9, 1.0, 1e15]).boxed(),
    ])
}

fn topologies(most: usize) -> impl Strategy<Value = Topology> {
    let capacities = prop_oneof![9 => amounts(), 1 => Just(Just(f64::INFINITY).boxed())];
    (positions(), capacities, amounts())
        .prop_flat_map(move |node| prop::collection::vec(node, 1..=most))
        .prop_map(topology)
}

fn limits() -> impl Strategy<Value = Limits> {
    let shape = (prop::option::weighted(0.3, 1..5u32), prop::option::weighted(0.3, 0..12u32));
    (
        any::<bool>(),
        shape,
        prop::sample::select(vec![0.0, 0.0, 0.25]),
        prop::sample::select(vec![0.0, 2.0]),
    )
        .prop_map(|(no_split, (depth, aggregators), headroom, hop_cost_ms)| {
            let mut limits =
                Limits::new().no_split(no_split).headroom(headroom).hop_cost_ms(hop_cost_ms);
            (limits.max_depth, limits.max_aggregators) = (depth, aggregators);
            limits
        })
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_topology_and_limits_give_a_tree_or_a_refusal(topology in topologies(120), limits in limits()) {
        if let Ok(split) = outcome(&topology, limits) {
            prop_assert!(split == 0 || !limits.no_split);
        }
    }

    #[test]
    fn without_limits_a_refusal_is_a_proof_and_its_remedy_works(topology in topologies(60)) {
        if let Err(refusal) = outcome(&topology, Limits::new()) {
            prop_assert!(refusal.proven, "{refusal}");
            let raised = topology.nodes().map(|node| {
                let more = if node == id(SINK) { refusal.short_by * (1.0 + 1e-9) } else { 0.0 };
                (spread(node.index()), topology.capacity(node) + more, topology.weight(node))
            });
            prop_assert!(outcome(&self::topology(raised), Limits::new()).is_ok());
        }
    }

    #[test]
    fn small_topologies_are_refused_only_if_no_tree_exists(
        nodes in prop::collection::vec((0..7, 0..5), 2..=6),
        limits in limits(),
    ) {
        let node = |(node, &(capacity, weight))| (spread(node), f64::from(capacity), f64::from(weight));
        let topology = topology(nodes.iter().enumerate().map(node));
        let limits = limits.no_split(true);
        let outcome = outcome(&topology, limits);
        prop_assert_eq!(outcome.is_ok(), some_whole_tree_is_valid(&topology, limits));
        prop_assert!(outcome.err().is_none_or(|refusal| refusal.proven));
    }
}

/// A topology in which a function gives each node's capacity and weight.
fn of(count: usize, node: impl Fn(usize) -> (f64, f64)) -> Topology {
    topology((0..count).map(|index| (spread(index), node(index).0, node(index).1)))
}

#[test]
fn a_sink_alone_is_an_empty_tree() {
    assert_eq!(outcome(&of(1, |_| (0.0, 1.0)), Limits::new()), Ok(0));
}

#[test]
fn many_nodes_on_one_point_or_one_line_are_placed() {
    for step in [0.0, 0.01] {
        let nodes = (0..30_000).map(|node| (vec![f64::from(node) * step, 5.0], 6.0, 1.0));
        assert_eq!(outcome(&topology(nodes), Limits::new()), Ok(0));
    }
}

#[test]
fn a_few_roomy_nodes_serve_all_those_of_capacity_zero() {
    let topology = of(3000, |node| (if node % 500 == 0 { 510.0 } else { 0.0 }, 1.0));
    assert_eq!(outcome(&topology, Limits::new()), Ok(0));
}

#[test]
fn a_sink_of_capacity_one_gets_one_stream() {
    assert_eq!(
        outcome(&of(500, |node| (if node == SINK { 1.0 } else { 9.0 }, 1.0)), Limits::new()),
        Ok(0)
    );
    assert_eq!(outcome(&of(500, |_| (1.0, 1.0)), Limits::new()), Ok(0), "only a chain fits");
}

#[test]
fn a_stream_heavier_than_any_capacity_is_split_or_refused() {
    let topology = of(200, |node| (10.0, if node == 7 { 25.0 } else { 1.0 }));
    assert_eq!(outcome(&topology, Limits::new()), Ok(1));
    let refusal = outcome(&topology, Limits::new().no_split(true)).unwrap_err();
    assert!(refusal.proven && refusal.reason.contains("\"n7\" sends 25"), "{refusal}");
    assert_eq!(refusal.short_by, 15.0);
}

#[test]
fn too_little_capacity_in_total_is_refused_with_the_amount() {
    let refusal = outcome(&of(101, |node| (if node < 20 { 4.0 } else { 0.0 }, 1.0)), Limits::new())
        .unwrap_err();
    assert!(refusal.proven && refusal.remedy.contains("With 20 more capacity on"), "{refusal}");
    assert_eq!(refusal.short_by, 20.0);
}

#[test]
fn an_amount_for_a_tree_is_named_only_if_it_gives_one() {
    // Split streams would need 2 more at the sink, and whole ones need 5.
    let topology = |sink| of(4, move |node| (if node == SINK { sink } else { 1.0 }, 3.0));
    let whole = Limits::new().no_split(true);
    let remedy = outcome(&topology(4.0), whole).unwrap_err().remedy;
    let more: f64 =
        remedy.split("With ").nth(1).expect(&remedy).split(' ').next().unwrap().parse().unwrap();
    assert!(
        (5.0..5.2).contains(&more) && outcome(&topology(4.0 + more), whole).is_ok(),
        "{remedy}"
    );
    // Neither limit alone is enough.
    let both = Limits::new().max_depth(2).max_aggregators(50);
    let remedy = outcome(&of(1000, |_| (10.0, 1.0)), both).unwrap_err().remedy;
    assert!(!remedy.contains("With --"), "{remedy}");
}

#[test]
fn capacity_that_cannot_reach_the_sink_does_not_count() {
    let refusal =
        outcome(&of(5, |node| (if node == SINK { 2.0 } else { 100.0 }, 3.0)), Limits::new())
            .unwrap_err();
    assert_eq!((refusal.proven, refusal.short_by), (true, 1.0));
}

#[test]
fn limits_on_the_shape_are_refused_with_the_least_that_works() {
    let topology = of(1000, |_| (10.0, 1.0));
    let refusal = outcome(&topology, Limits::new().max_depth(2)).unwrap_err();
    assert!(refusal.proven && refusal.remedy.contains("With --max-depth at 3,"), "{refusal}");
    let refusal = outcome(&topology, Limits::new().max_aggregators(50)).unwrap_err();
    assert!(
        refusal.proven && refusal.remedy.contains("With --max-aggregators at 99,"),
        "{refusal}"
    );
    assert_eq!(outcome(&topology, Limits::new().max_depth(3).max_aggregators(99)), Ok(0));
}

#[test]
fn nodes_without_a_slot_never_aggregate() {
    let node = |index: usize| {
        Node::new(format!("n{index}"))
            .at(spread(index))
            .capacity(20.0)
            .slots(u32::from(index % 5 == 1))
    };
    assert_eq!(outcome(&Topology::new((0..400).map(node)).unwrap(), Limits::new()), Ok(0));
}
