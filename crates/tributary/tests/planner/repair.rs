//! What a repair moves, and the faults that other schedulers have shipped.

use tributary::{
    Change, Effort, Generator, Limits, LiveTree, Measurements, Node, PlaceError, PlaceOptions,
    Regime, Repair, RepairError, Strategy, TableOptions, Topology, check, measured_topology, place,
    place_from,
};

fn options() -> PlaceOptions {
    PlaceOptions::new().effort(Effort::Low)
}

fn live_with(topology: Topology, options: &PlaceOptions) -> LiveTree {
    let tree = place(&topology, topology.find("sink").unwrap(), options).unwrap().tree().clone();
    LiveTree::new(topology, &tree, options).unwrap()
}

fn live(nodes: impl IntoIterator<Item = Node>) -> LiveTree {
    live_with(Topology::new(nodes).unwrap(), &options())
}

/// Applies a batch that must succeed and leave a valid tree.
fn apply(live: &mut LiveTree, changes: impl IntoIterator<Item = Change>) -> Repair {
    let repair = live.apply(&changes.into_iter().collect::<Vec<_>>()).unwrap();
    let (topology, tree) = live.export();
    let report = check(&topology, &tree, &Limits::new());
    assert!(report.is_valid(), "{:?}", report.violations());
    repair
}

fn children(live: &LiveTree, parent: &str) -> Vec<String> {
    let (topology, tree) = live.export();
    let links = tree.links().iter().filter(|link| topology.id(link.parent) == parent);
    links.map(|link| topology.id(link.node).to_owned()).collect()
}

fn sink(capacity: f64) -> Node {
    Node::new("sink").at([0.0, 0.0]).capacity(capacity)
}

fn hub(id: &str, at: [f64; 2], capacity: f64) -> Node {
    Node::new(id).at(at).capacity(capacity).weight(0.0)
}

fn sensors(count: u32) -> impl Iterator<Item = Node> {
    (0..count).map(|n| Node::new(format!("s{n}")).at([50.0, f64::from(n) / 100.0]).capacity(0.0))
}

#[test]
fn the_papers_four_cases_move_little() {
    let mut live = live_with(Generator::new(3000).build().unwrap(), &options());
    let hub = live.parents("n5")[0].to_owned();
    let orphans = children(&live, &hub);
    let leaf = orphans.iter().find(|id| children(&live, id).is_empty()).unwrap();
    let repair = apply(&mut live, [Change::remove_node(leaf)]);
    assert_eq!((repair.moved.len(), repair.joined.len(), repair.left.len()), (0, 0, 1));

    let repair = apply(&mut live, [Change::remove_node(&hub)]);
    assert!((orphans.len() - 1..orphans.len() + 3).contains(&repair.moved.len()), "{repair:?}");

    let repair = apply(&mut live, [Change::add_node("new").at([30.0, 5.0]).capacity(0.0)]);
    assert!(repair.moved.len() <= 1 && repair.joined[0].node == "new", "{repair:?}");

    let (before, _) = live.export();
    let latency_ms = |topology: &Topology, from: &str, to: &str| {
        topology.latency_ms(topology.find(from).unwrap(), topology.find(to).unwrap())
    };
    let peers = ["n11", "n12", "n13", "n14", "n15", "sink"];
    let rtt = peers.map(|peer| (peer, latency_ms(&before, "new", peer)));
    apply(&mut live, [Change::add_node("twin").rtt(rtt)]);
    assert!(latency_ms(&live.export().0, "twin", "new") < 0.5);
}

#[test]
fn a_batch_applies_whole_or_not_at_all() {
    let mut live = live([sink(1.0), hub("hub", [40.0, 0.0], 9.0)].into_iter().chain(sensors(8)));
    let before = live.export();
    let good = [Change::remove_node("s1"), Change::add_node("x").at([1.0, 2.0])];
    for (bad, words) in [
        (Change::remove_node("s1"), "no node \"s1\""),
        (Change::remove_node("sink"), "the sink cannot leave"),
        (Change::add_node("s2").at([0.0, 0.0]), "already"),
        (Change::add_node("y"), "needs a position"),
        (Change::add_node("y").at([1.0]), "2 coordinates"),
        (Change::add_node("y").at([f64::NAN, 0.0]), "NaN"),
        (Change::update_node("s2").weight(-1.0), "a weight lies between"),
        (Change::update_link("s2", "hub", 3.0), "plan on measured round trips"),
    ] {
        let error = live.apply(&[&good[..], &[bad]].concat()).unwrap_err();
        assert!(matches!(error, RepairError::BadChange { index: 2, .. }), "{error}");
        assert!(error.to_string().contains(words), "{error}");
        assert!(live.export() == before);
    }
    let Err(RepairError::Refused(refusal)) = live.apply(&[Change::drain_node("hub")]) else {
        panic!("eight streams do not fit into a sink of capacity 1");
    };
    assert!(refusal.proven && refusal.short_by == 7.0 && live.export() == before, "{refusal}");
}

#[test]
fn room_far_away_is_found_when_all_that_is_near_is_full() {
    let hubs = [hub("full", [40.0, 0.0], 700.0), hub("far", [-900.0, 0.0], 3.0)];
    let mut live = live([sink(1.0)].into_iter().chain(hubs).chain(sensors(700)));
    let repair = apply(&mut live, [Change::add_node("late").at([50.0, 0.0]).capacity(0.0)]);
    assert!(
        repair.joined.iter().any(|it| it.node == "far") && repair.moved.len() <= 2,
        "{repair:?}"
    );
}

#[test]
fn a_node_that_returns_from_maintenance_gets_work_again() {
    for count in [20, 2000] {
        let hubs = [hub("near", [40.0, 0.0], 5000.0), hub("detour", [40.0, 60.0], 5000.0)];
        let mut live = live([sink(2.0)].into_iter().chain(hubs).chain(sensors(count)));
        let back = Change::add_node("near").at([40.0, 0.0]).capacity(5000.0).weight(0.0);
        for (away, back) in [
            (Change::drain_node("near"), Change::update_node("near").slots(1)),
            (Change::remove_node("near"), back),
        ] {
            apply(&mut live, [away]);
            assert_eq!(children(&live, "near").len(), 0);
            apply(&mut live, [back]);
            assert!(children(&live, "near").len() >= count as usize - 1, "of {count}");
        }
    }
}

#[test]
fn the_limit_on_moves_holds_for_the_whole_batch() {
    let hubs = ["a", "b", "c", "d"].map(|id| hub(id, [40.0, 0.0], 5.0).weight(1.0));
    let topology = Topology::new([sink(4.0)].into_iter().chain(hubs).chain(sensors(10))).unwrap();
    let mut live = live_with(topology, &options().max_moves(3));
    let mut busy = ["a", "b", "c", "d"].map(|id| (children(&live, id).len() as f64, id));
    busy.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shrink = |(load, id): (f64, &str)| Change::update_node(id).capacity(load - 2.0);
    let error = live.apply(&[shrink(busy[0]), shrink(busy[1])]).unwrap_err();
    assert!(error.to_string().contains("Raise --max-moves to 4"), "{error}");
    assert_eq!(apply(&mut live, [shrink(busy[0])]).moved.len(), 2);
    // Moves by choice stop at the limit too.
    let better = Change::add_node("better").at([20.0, 0.0]).capacity(99.0).weight(0.0);
    let worse = ["a", "b", "c", "d"].map(|id| Change::update_node(id).at([40.0, 70.0]));
    assert_eq!(apply(&mut live, worse.into_iter().chain([better])).moved.len(), 3);
}

#[test]
fn work_spreads_over_equal_nodes() {
    let hubs = ["a", "b", "c"].map(|id| hub(id, [40.0, 0.0], 100.0).weight(1.0));
    let mut live = live([sink(3.0)].into_iter().chain(hubs));
    for n in 0..60 {
        apply(&mut live, [Change::add_node(format!("s{n}")).at([50.0, 0.0]).capacity(0.0)]);
    }
    assert_eq!(["a", "b", "c"].map(|id| children(&live, id).len()), [20; 3]);
}

#[test]
fn a_nan_measurement_is_left_out_and_a_zero_is_real() {
    let mut live = live([sink(9.0), hub("hub", [40.0, 30.0], 9.0)].into_iter().chain(sensors(2)));
    apply(
        &mut live,
        [Change::add_node("lan").rtt([("hub", 0.0), ("s0", f64::NAN), ("sink", 50.0)])],
    );
    let (topology, _) = live.export();
    let [lan, hub, sink] = ["lan", "hub", "sink"].map(|id| topology.find(id).unwrap());
    assert!(topology.latency_ms(lan, hub) < 0.5 && topology.latency_ms(hub, sink) == 50.0);
    let error = live.apply(&[Change::add_node("lost").rtt([("hub", f64::NAN)])]).unwrap_err();
    assert!(matches!(error, RepairError::BadChange { .. }), "{error}");
}

fn measured(pairs: &[(&str, &str, f64)], ids: &[&str]) -> Topology {
    let nodes = ids.iter().map(|&id| Node::new(id).capacity(2.0));
    let measurements = Measurements::new(pairs.iter().copied()).unwrap();
    measured_topology(nodes, measurements, &TableOptions::new()).unwrap().0
}

#[test]
fn no_latency_is_estimated_between_hosts_that_cannot_reach_each_other() {
    let pairs = [("a", "sink", 5.0), ("b", "sink", 5.0), ("a", "b", 30.0), ("c", "d", 1.0)];
    let islands = measured(&pairs, &["sink", "a", "b", "c", "d"]);
    let Err(PlaceError::Refused(refusal)) =
        place(&islands, islands.find("sink").unwrap(), &options())
    else {
        panic!("nothing joins c and d to the sink");
    };
    assert!(refusal.proven && refusal.reason.starts_with("2 nodes"), "{refusal}");

    let mut live = live_with(measured(&pairs[..3], &["sink", "a", "b"]), &options());
    assert_eq!(apply(&mut live, [Change::remove_link("a", "sink")]).moved[0].to, ["b"]);
    assert!(matches!(live.apply(&[Change::remove_link("a", "b")]), Err(RepairError::Refused(_))));
    assert_eq!(apply(&mut live, [Change::update_link("a", "sink", 6.0)]).moved[0].to, ["sink"]);
}

#[test]
fn a_stream_that_outgrows_every_node_is_split_and_can_be_made_whole_again() {
    let node = |n: u32| Node::new(format!("n{n}")).at([f64::from(n), 3.0]).capacity(10.0);
    let mut live = live([sink(10.0)].into_iter().chain((0..40).map(node)));
    let repair = apply(&mut live, [Change::update_node("n39").weight(25.0)]);
    assert!(live.parents("n39").len() >= 3 && repair.warnings[0].contains("splits"), "{repair:?}");
    let parent = live.parents("n39")[1].to_owned();
    apply(&mut live, [Change::remove_node(parent)]);
    apply(&mut live, [Change::update_node("n39").weight(2.0)]);
    assert_eq!(live.parents("n39").len(), 1);
}

#[test]
fn the_sink_may_move() {
    let mut live = live_with(Generator::new(1500).build().unwrap(), &options());
    for changes in [
        vec![Change::update_node("sink").at([-20.0, 60.0])],
        vec![Change::remove_node("sink"), Change::move_sink("n9")],
    ] {
        apply(&mut live, changes);
        let (topology, tree) = live.export();
        let metrics = check(&topology, &tree, &Limits::new()).metrics().unwrap().clone();
        assert!(metrics.delta_ms.mean < 0.01 * metrics.direct_ms.mean, "{metrics:?}");
    }
}

#[test]
fn a_tree_with_split_aggregators_is_repaired_and_carried_over() {
    let topology = Generator::new(600).regime(Regime::Heavy).build().unwrap();
    let (sink, split) = (topology.find("sink").unwrap(), options().strategy(Strategy::NemoPlus));
    let placement = place(&topology, sink, &split).unwrap();
    assert!(placement.metrics().split_streams > 0);
    let old = (&topology, placement.tree());
    assert_eq!(place_from(&topology, sink, old, &options()).unwrap().1, Repair::default());
    let mut live = LiveTree::new(topology.clone(), placement.tree(), &options()).unwrap();
    for n in 100..130 {
        let parent = live.parents(&format!("n{n}")).first().map(|id| (*id).to_owned());
        apply(&mut live, parent.filter(|id| id != "sink").map(Change::remove_node));
    }
    let (now, _) = live.export();
    let whole = options().limits(Limits::new().no_split(true).max_depth(4));
    let (carried, repair) = place_from(&now, now.find("sink").unwrap(), old, &whole).unwrap();
    assert!(carried.report().is_valid() && repair.left.len() == 600 - now.node_count());
}

#[test]
fn one_heavy_blow_does_not_leave_a_poor_tree() {
    let topology = Generator::new(1500).regime(Regime::Tight).build().unwrap();
    let mut live = live_with(topology, &options());
    apply(&mut live, [Change::update_node("sink").capacity(1.0)]);
    let (topology, tree) = live.export();
    let fresh = place(&topology, tree.sink(), &options()).unwrap().metrics().latency_ms.mean;
    let ours = check(&topology, &tree, &Limits::new()).metrics().unwrap().latency_ms.mean;
    assert!(ours < 1.03 * fresh, "{ours} against {fresh}");
}

#[test]
fn a_new_sink_does_not_make_the_tree_deep() {
    let node = |n: u32| Node::new(format!("n{n}")).at([f64::from(n % 2) * 50.0, 0.0]).capacity(4.0);
    let mut live = live([sink(4.0)].into_iter().chain((0..2000).map(node)));
    apply(&mut live, [Change::move_sink("n1")]);
    let (topology, tree) = live.export();
    assert!(check(&topology, &tree, &Limits::new().max_depth(10)).is_valid());
}
