//! Each rule on a network small enough to work out by hand.

use tributary_governor::{Policy, explain};
use tributary_model::OperatorKind::{
    Aggregate, Filter, Forward, Join, Merge, PartialAggregate, Project, Source, Union,
};
use tributary_model::{Node, NodeId, Pin, Scenario, Sink, Tiers};

use super::case::{Case, FILTER, POLICIES, WINDOW, policy, streams, topology};

const ALL: &str = "SELECT * FROM s";

/// Two sources that meet on `m`, and go on over `n`.
fn fork(sql: &str) -> Case {
    Case::new("a:3 b:3 m:3 n:3 k:3", "a>m b>m m>n n>k", "a b", sql)
}

#[test]
fn lowest_latency_takes_the_faster_route() {
    let case = Case::new("s a b k", "s>a:1 a>k:3 s>b:1 b>k:1", "s", ALL);
    assert_eq!(case.hosts(&case.place("low-latency"), Forward), "b");
}

#[test]
fn fewest_hops_takes_the_faster_of_the_shortest_routes() {
    let case = Case::new("s a b c d k", "s>a a>b b>k s>c:9 c>k s>d:5 d>k", "s", ALL);
    assert_eq!(case.hosts(&case.place("low-latency"), Forward), "a b");
    assert_eq!(case.hosts(&case.place("fewest-hops replicate"), Forward), "d");
    let too_thin = Case::new("s a b d k", "s>a a>b b>k s>d:5:0.000001 d>k", "s", ALL);
    assert_eq!(too_thin.hosts(&too_thin.place("fewest-hops replicate"), Forward), "a b");
}

#[test]
fn widest_takes_the_wider_route_and_minds_the_load() {
    let case =
        Case::new("s a b c d k", "s>a:1:2 a>b:1:2 b>k:1:3 s>c:1:3 c>d:1:1 d>k:1:3", "s", ALL);
    assert_eq!(case.hosts(&case.place("high-throughput"), Forward), "a b");
    let case = Case::new("s t a b k", "s>a s>b t>a t>b a>k:1:3 b>k:1:2", "s t", ALL);
    assert_eq!(case.hosts(&case.place("high-throughput"), Forward), "a b");
}

#[test]
fn common_path_merges_routes_or_saves_energy() {
    let case = Case::new("s t a b c k", "s>a s>c:5 t>b t>c:5 a>k b>k c>k", "s t", ALL);
    assert_eq!(case.hosts(&case.place("min-resource"), Forward), "c");
    let case = Case::new("s a b c k", "s>a a>b b>k s>c:50 c>k", "s", FILTER);
    let judged = case.place("min-energy");
    assert_eq!([Filter, Forward].map(|kind| case.hosts(&judged, kind)), ["s", "c"]);
    // 100 rows read at 0.5 µJ, and 50 rows of 20 bytes sent twice at 0.2 µJ.
    assert!((judged.metrics.energy_mw - 0.45).abs() < 1e-9);
}

#[test]
fn all_paths_sees_through_a_fastest_route_that_blocks_both_others() {
    let case = Case::new("s:0 a:2 b:2 c:2 d:2 k:0", "s>a a>d d>k s>c:5 c>d a>b b>k:5", "s", WINDOW);
    let judged = case.place("fault-tolerance");
    assert_eq!(
        (judged.metrics.failures.survived_share, case.hosts(&judged, Aggregate).len()),
        (1.0, 3)
    );
    assert_eq!(judged.metrics.latency_ms.mean, 7.0);
}

#[test]
fn where_whole_copies_cannot_be_kept_apart_the_window_reads_both() {
    let case = Case::new("s t u a b c k", "s>a s>b t>b t>c u>c u>a a>k b>k c>k", "s t u", WINDOW);
    let judged = case.place("fault-tolerance");
    assert_eq!(
        (judged.metrics.failures.survived_share, &*case.hosts(&judged, Aggregate)),
        (1.0, "k")
    );
}

#[test]
fn a_chain_gets_no_second_copy_and_its_weak_points_are_named() {
    let case = Case::new("s m k", "s>m m>k", "s", WINDOW);
    let metrics = case.place("fault-tolerance").metrics;
    assert_eq!(
        (metrics.slots_used, metrics.failures.fatal_nodes, metrics.failures.fatal_link_count),
        (2, vec!["m".to_owned()], 2)
    );
}

#[test]
fn the_stances_put_operators_at_their_end_of_the_route() {
    let case = fork(WINDOW);
    for (name, filters, window) in [
        ("bottom-up", "a b", "m"),
        ("top-down", "k k", "k"),
        ("high-throughput", "a b", "k"),
        ("all-paths shared-nodes replicate", "m m", "k"),
        ("common-path avoid-replication blocking-near-source", "m", "m"),
        ("min-resource", "k", "k"),
        ("min-energy", "a b", "m"),
    ] {
        let judged = case.place(name);
        assert_eq!(
            [Filter, Aggregate].map(|kind| case.hosts(&judged, kind)),
            [filters, window],
            "{name}"
        );
    }
    let case = fork("SELECT * FROM s UNION SELECT * FROM t");
    assert_eq!(case.hosts(&case.place("low-latency"), Union), "m");
}

#[test]
fn of_two_rules_that_pull_apart_the_earlier_wins() {
    let case = Case::new("a:0 b:0 m:3 k:3", "a>m b>m m>k", "a b", FILTER);
    let filters = |rules| case.hosts(&case.place(rules), Filter);
    assert_eq!(filters("lowest-latency non-blocking-near-source replicate share-operators"), "m m");
    assert_eq!(filters("lowest-latency non-blocking-near-source share-operators replicate"), "m");
    assert_eq!(filters("lowest-latency avoid-replication non-blocking-near-source"), "k");
}

#[test]
fn replicas_share_an_instance_when_slots_run_out() {
    let case = Case::new("a:0 b:0 m:1 k:0", "a>m b>m m>k", "a b", FILTER);
    POLICIES
        .iter()
        .for_each(|it| assert_eq!(case.hosts(&case.place(it.0), Filter), "m", "{}", it.0));
}

#[test]
fn a_stream_makes_a_detour_for_a_slot() {
    let case = Case::new(
        "s:0 side:2 k:0",
        "s>k s>side:2 side>k:2",
        "s",
        "SELECT v * 2 AS w FROM s WHERE v > 0",
    );
    POLICIES.iter().for_each(|it| assert_eq!(case.hosts(&case.place(it.0), Project), "side"));
    let join = "SELECT * FROM s JOIN t ON k = k2 WINDOW TUMBLING(ts, ts2, SIZE 1 SEC)";
    let case = Case::new("a:0 b:0 m:5 k:0", "a>m b>m m>k", "a b", join);
    assert_eq!(case.hosts(&case.place("bottom-up"), Join), "m");
}

#[test]
fn equal_sub_queries_run_once_under_share_operators() {
    let case = fork(WINDOW)
        .with(WINDOW)
        .with("SELECT MAX(v) AS m FROM s WHERE v > 0 WINDOW TUMBLING(ts, SIZE 5 SEC)");
    let shared = case.place("min-resource");
    assert_eq!(
        [Source, Filter, Aggregate].map(|kind| case.hosts(&shared, kind)),
        ["a b", "k", "k k"]
    );
    assert_eq!(shared.metrics.sink_load, 200.0);
    assert_eq!(case.place("low-latency").metrics.slots_used, 9);
}

#[test]
fn a_tree_merges_on_the_way_and_only_where_that_reduces() {
    let case = fork(WINDOW);
    let judged = case.place("hierarchical");
    assert_eq!(
        [PartialAggregate, Merge, Forward].map(|kind| case.hosts(&judged, kind)),
        ["a b", "m", "n"]
    );
    assert_eq!((judged.metrics.sink_load, judged.metrics.delta_ms.max), (4.0, 0.0));
    let mut by_sensor = fork(ALL);
    by_sensor.scenario.streams[0].schema[1].distinct = Some(1e6);
    let median = "SELECT MEDIAN(v) AS m FROM s WINDOW TUMBLING(ts, SIZE 1 SEC)";
    for case in [Case::of(by_sensor.scenario).with(WINDOW), fork(median)] {
        assert_eq!(case.hosts(&case.place("hierarchical"), PartialAggregate), "");
    }
}

#[test]
fn on_coordinates_the_tree_strategy_keeps_every_capacity() {
    // Leaves that send all that a merge can, much less, and raw rows for lack of slots.
    for (rate, slots) in [(100.0, [3, 3]), (0.5, [3, 3]), (4.0, [0, 2])] {
        let node = |id: usize| {
            let position = [(id * 37 % 101) as f64, (id * 53 % 89) as f64];
            Node::new(id.to_string()).at(position).capacity(30.0).slots(slots[(id + 1) % 2])
        };
        let sources = (1..400).map(|id| tributary_model::Source { node: NodeId::new(id), rate });
        let (topology, streams) = (
            topology((0..400).map(node).collect(), None),
            streams([sources.collect(), Vec::new()]),
        );
        let sinks = vec![Sink { name: "out".to_owned(), node: NodeId::new(0) }];
        let judged = Case::of(Scenario {
            topology,
            tiers: Tiers::default(),
            streams,
            sinks,
            tables: Vec::new(),
        })
        .with(WINDOW)
        .place("hierarchical");
        assert!(
            judged.metrics.aggregators > 1 && judged.warnings.is_empty(),
            "{rate}: {:?}",
            judged.warnings
        );
        assert!(judged.metrics.delta_ms.mean < 0.2 * judged.metrics.direct_ms.mean, "{rate}");
    }
}

#[test]
fn on_coordinates_sources_without_slots_find_hosts_when_the_sink_is_full() {
    for sensors in [14, 200] {
        let node = |id: usize| {
            let node = Node::new(id.to_string()).slots(1);
            match id {
                0 => node.at([50.0, 50.0]).capacity(25.0 * sensors as f64 + 50.0),
                _ if id <= sensors => {
                    node.at([(id % 7) as f64, (id % 5) as f64]).slots(0).capacity(0.0)
                }
                _ => node.at([(id * 37 % 101) as f64, (id * 53 % 89) as f64]).capacity(200.0),
            }
        };
        let sources = (1..=sensors as u32)
            .map(|id| tributary_model::Source { node: NodeId::new(id), rate: 100.0 });
        let topology = topology((0..=2 * sensors).map(node).collect(), None);
        let (streams, tiers) = (streams([sources.collect(), Vec::new()]), Tiers::default());
        let sinks = vec![Sink { name: "out".to_owned(), node: NodeId::new(0) }];
        let mut case = Case::of(Scenario { topology, tiers, streams, sinks, tables: Vec::new() });
        let estimates = tributary_sql::Estimates::new().selectivity(0.1);
        case = case.with(FILTER);
        case.jobs[0].query =
            tributary_sql::parse(FILTER, &case.scenario.streams, &estimates).unwrap();
        POLICIES.iter().for_each(|it| {
            assert!(case.place(it.0).metrics.sink_load > 10.0 * sensors as f64 - 1.0)
        });
    }
}

#[test]
fn a_stream_that_a_full_node_turned_away_gets_to_choose_first() {
    let links = "s>a:4 s>b:11 t>a:10 t>d:1 a>c:17 a>d:10 b>c:9 c>k:16 d>k:17";
    let case = Case::new("s:0 t:0 a:0 b:2 c:1 d:1:100 k", links, "s t", FILTER);
    assert_eq!(case.place("low-latency").metrics.latency_ms.mean, 27.0);
}

#[test]
fn shared_operators_leave_room_after_them_for_the_next_query() {
    let other =
        "SELECT k, MAX(v) AS m FROM s WHERE v > 0 GROUP BY k WINDOW TUMBLING(ts, SIZE 1 SEC)";
    let case = Case::new("s:1 t:1 m:3 k:2", "s>m t>m m>k", "s t", WINDOW).with(other).with(FILTER);
    assert_eq!(case.place("min-resource").metrics.slots_used, 3);
}

#[test]
fn pins_hold_under_every_policy() {
    let mut case = fork(WINDOW);
    case.jobs[0].pins[1..3].copy_from_slice(&[2, 3].map(|node| Some(Pin::Node(NodeId::new(node)))));
    for name in POLICIES.map(|it| it.0).into_iter().chain(["optimal"]) {
        let judged = case.place(name);
        assert_eq!([Filter, Aggregate].map(|kind| case.hosts(&judged, kind)), ["m", "n"], "{name}");
    }
}

#[test]
fn a_refusal_names_the_limit_the_place_and_the_amount() {
    for (nodes, links, words) in [
        ("s:0 k:0", "s>k", "needs 1 slot, and the nodes that can reach its sink have 0"),
        ("s:9 m:0 k:9", "s>m", "the source on \"s\" has no route"),
        ("s k", "k>s", "reversed"),
        (
            "s:1 k:1:30",
            "s>k",
            "capacity of \"k\", which is 30 rows/s (short by 20). With 20 rows/s more capacity",
        ),
        ("s:1 k:1", "s>k:1:0.005", "from \"s\" to \"k\", which is 0.005 Mbit/s (short by 0.003)"),
        ("s:0 far:1 k:0", "s>k far>k", "too few free slots"),
    ] {
        let refusal =
            Case::new(nodes, links, "s", FILTER).attempt("low-latency", None).err().unwrap();
        assert!(refusal.proven && refusal.to_string().contains(words), "{refusal}");
    }
}

#[test]
fn a_refusal_counts_the_streams_that_were_still_to_come() {
    let case = Case::new("s k:0:150", "s>k", &["s"; 20].join(" "), ALL);
    let refusal = case.attempt("low-latency", None).err().unwrap();
    assert_eq!(refusal.short_by, 1850.0, "{refusal}");
}

#[test]
fn a_ladder_of_sixty_layers_lists_no_paths() {
    let nodes: String = (0..60).map(|layer| format!("a{layer}:1 b{layer}:1 ")).collect();
    let rungs =
        (1..60).map(|at| format!("a{0}>a{at} a{0}>b{at}:2 b{0}>a{at}:2 b{0}>b{at} ", at - 1));
    let case = Case::new(
        &format!("s:0 {nodes}k:0"),
        &format!("s>a0 s>b0 {}a59>k b59>k", rungs.collect::<String>()),
        "s",
        WINDOW,
    );
    POLICIES.iter().for_each(|it| assert_eq!(case.place(it.0).metrics.depth, 61));
    assert_eq!(case.place("fault-tolerance").metrics.failures.survived_share, 1.0);
}

#[test]
fn an_explanation_names_the_rule_and_the_nodes_that_were_refused() {
    let case = Case::new("s:0 m:0 n:1 k:1", "s>m m>n n>k", "s", FILTER);
    let (judged, policy) = (case.place("low-latency"), policy("low-latency"));
    let policies = [&policy];
    let policies: Vec<_> = policies.iter().map(|&it| it.clone()).collect();
    let explainer = explain(&case.scenario, &case.jobs, &policies, &judged.plan, &judged.flows);
    let filter = explainer.operator(2);
    let refused: Vec<_> =
        filter.refused.iter().map(|it| format!("{}: {}", it.node, it.reason)).collect();
    assert_eq!(
        (filter.rule, refused.join("; ").as_str()),
        ("non-blocking-near-source", "m: it has no slot; s: it has no slot")
    );
    assert_eq!(explainer.route(0)[0].nodes, ["s", "m", "n", "k"]);
}

#[test]
fn rules_that_cannot_stand_together_are_both_named() {
    let error = |paths: &[&str], assignment: &[&str]| {
        Policy::new("mine", "", paths, assignment).unwrap_err().to_string()
    };
    assert!(error(&["widest", "all-paths"], &["replicate"]).contains("both widest and all-paths"));
    assert!(
        error(&["widest"], &["replicate", "avoid-replication"])
            .contains("both replicate and avoid-replication")
    );
    assert!(error(&["widest"], &["replicat"]).contains("did you mean \"replicate\""));
    assert!(error(&["replicate"], &["replicate"]).contains("belongs under assignment"));
    assert!(error(&["widest"], &[]).contains("needs a rule under assignment"));
}
