//! Whatever fits is placed: on any node, and in parts where it must.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_governor::Prior;
use tributary_model::{OperatorKind as Kind, *};

use crate::case::{Case, FILTER, POLICIES, WINDOW, streams, topology};
use crate::size::sized;

const JOIN: &str = "SELECT * FROM s JOIN t ON v = v2 WINDOW TUMBLING(ts, ts2, SIZE 1 SEC)";
const BY_VALUE: &str = "SELECT v, MEDIAN(k) FROM s GROUP BY v WINDOW TUMBLING(ts, SIZE 1 SEC)";
const TOTAL: &str = "SELECT SUM(v) FROM s WINDOW TUMBLING(ts, SIZE 1 SEC)";

/// Two sources without slots send 100 rows a second each, over hubs of these capacities.
fn fan(capacities: &[u32], sql: &str) -> Case {
    let hubs = || capacities.iter().enumerate();
    let nodes: String = hubs().map(|(at, it)| format!("h{at}:9:{it} ")).collect();
    let links: String = hubs().map(|(at, _)| format!("a>h{at} b>h{at} h{at}>k ")).collect();
    Case::new(&format!("a:0 b:0 {nodes}k:0"), &links, "a b", sql)
}

fn parts(case: &Case, kind: Kind) -> Vec<Part> {
    let plan = case.place("low-latency").plan;
    plan.roles.iter().filter(|it| it.kind == kind).map(|it| it.part).collect()
}

#[test]
fn a_step_is_split_into_the_fewest_parts_by_their_nodes_room() {
    for (sql, kind, total) in [(JOIN, Kind::Join, 400), (BY_VALUE, Kind::Aggregate, 200)] {
        let case = fan(&[total / 10, total / 4, total / 5, total * 3 / 4 + 1], sql);
        let mut shares: Vec<f64> =
            parts(&case, kind).iter().map(|it| (it.share() * 100.0).round()).collect();
        shares.sort_by(f64::total_cmp);
        assert_eq!(shares, [25.0, 75.0], "{sql}");
        assert!(parts(&fan(&[total / 2, total], sql), kind)[0].is_whole());
        let whole = Case { limits: Limits::new().no_split(true), ..case };
        assert!(whole.attempt("low-latency", None).is_err());
    }
}

#[test]
fn no_part_is_smaller_than_one_key() {
    let by_four_keys = "SELECT k, MEDIAN(v) FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 1 SEC)";
    assert!(fan(&[49; 9], by_four_keys).attempt("low-latency", None).is_err());
    let warnings = fan(&[101; 2], by_four_keys).place("low-latency").warnings;
    assert!(warnings.concat().contains("its 4 keys may fall unevenly"), "{warnings:?}");
}

#[test]
fn a_join_without_an_equality_is_split_into_pairs_unless_it_is_outer() {
    let sql = |kind| {
        format!("SELECT * FROM s {kind} JOIN t ON v < v2 WINDOW TUMBLING(ts, ts2, SIZE 1 SEC)")
    };
    let pairs = parts(&fan(&[201; 4], &sql("INNER")), Kind::Join);
    assert!(
        pairs.len() == 4 && pairs.iter().all(|it| !it.rows.is_whole() && !it.right_rows.is_whole())
    );
    assert!(
        parts(&fan(&[301; 2], &sql("LEFT")), Kind::Join).iter().all(|it| it.right_rows.is_whole())
    );
    assert!(fan(&[399; 9], &sql("FULL")).attempt("low-latency", None).is_err());
}

#[test]
fn a_source_that_is_too_heavy_for_any_node_is_split_by_rows() {
    for (sql, kind) in [(FILTER, Kind::Filter), (TOTAL, Kind::PartialAggregate)] {
        let case = Case::new("a:0 g:1:60 h:1:60 k:1:55", "a>g a>h g>k h>k", "a", sql);
        assert!(
            matches!(&parts(&case, kind)[..], [one, other] if one.rows.1 + 1 == other.rows.0),
            "{sql}"
        );
    }
}

#[test]
fn the_judge_finds_each_gap_and_each_overlap_of_parts() {
    let case = fan(&[150; 3], JOIN);
    let plan = case.place("low-latency").plan;
    let second =
        plan.roles.iter().position(|it| it.kind == Kind::Join && it.part.keys.0 > 0).unwrap();
    type Change = fn(&mut Part);
    let changes: [(Change, _); 4] = [
        (|it| it.keys.0 += 1, ViolationKind::MissingSource),
        (|it| it.keys.0 -= 1, ViolationKind::Duplicate),
        (|it| it.rows.0 = 1, ViolationKind::MissingSource),
        (|it| it.keys = HashRange(2, 1), ViolationKind::WrongOperator),
    ];
    for (change, kind) in changes {
        let mut plan = plan.clone();
        change(&mut plan.roles[second].part);
        let report = check_plan(&case.scenario, &case.jobs, &plan, &case.limits);
        assert!(
            report.metrics().is_none() && report.violations().iter().any(|it| it.kind == kind),
            "{report}"
        );
    }
    // Without a window there is no key.
    let heavy = Case::new("a:0 g:1:60 h:1:60 k:1:55", "a>g a>h g>k h>k", "a", FILTER);
    let mut plan = heavy.place("low-latency").plan;
    plan.roles.iter_mut().for_each(|it| std::mem::swap(&mut it.part.keys, &mut it.part.rows));
    let report = check_plan(&heavy.scenario, &heavy.jobs, &plan, &heavy.limits);
    assert!(report.to_string().contains("has no key"), "{report}");
    // On a longer route, a forwarder that drops a key that its reader owns.
    let far = Case::new("a:0 f:0 g:1:60 h:1:60 k:0", "a>f f>g f>h g>k h>k", "a", BY_VALUE);
    let mut plan = far.place("low-latency").plan;
    plan.roles.iter_mut().find(|it| it.kind == Kind::Forward).unwrap().part.keys.0 += 1;
    let report = check_plan(&far.scenario, &far.jobs, &plan, &far.limits);
    assert!(report.to_string().contains("not at all"), "{report}");
}

#[test]
fn a_repair_keeps_the_other_parts_and_cuts_the_range_of_a_node_that_takes_less() {
    let old = fan(&[150, 150, 150, 140], JOIN).place("low-latency").plan;
    let (case, nodes) =
        (fan(&[60, 150, 150, 140], JOIN), Vec::from_iter((0..7).map(|it| Some(NodeId::new(it)))));
    let prior = Prior { plan: &old, node_now: &nodes, job_now: &[Some(0)] };
    let repaired = case.attempt("low-latency", Some(prior)).unwrap();
    let changes = tributary_governor::changes(&prior, &repaired.plan);
    assert_eq!((changes.kept, changes.added.len(), changes.removed.len()), (3, 1, 0));
}

#[test]
fn an_amount_in_a_remedy_gives_a_plan() {
    let chain = |capacity: f64| {
        Case::new(&format!("a:0 b:0 c:0 k:9:{capacity}"), "a>k b>k c>k", "a b c", FILTER)
    };
    let remedy = chain(50.0).attempt("low-latency", None).err().unwrap().remedy;
    let more: f64 = remedy.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(remedy.contains("capacity on \"k\"") && (250.0..275.0).contains(&more), "{remedy}");
    chain(50.0 + more).place("low-latency");
    let hopeless = Case::new("a:0 g:0:10 k:9:10", "a>g g>k", "a", FILTER);
    let remedy = hopeless.attempt("low-latency", None).err().unwrap().remedy;
    assert!(!remedy.contains(|it: char| it.is_ascii_digit()), "{remedy}");
}

type Sources = [Vec<Source>; 2];

/// Queries on coordinates, whose limits are those of a random plan with `spare` times the room.
fn planted(
    count: usize,
    spare: f64,
    random: &mut Random,
) -> (Vec<Node>, Vec<Sources>, Vec<&'static str>) {
    let (mut loads, mut slots) = (vec![0.0; count], vec![0.0_f64; count]);
    let (mut sources, mut queries) = (Vec::new(), Vec::new());
    let mut hosts: Vec<usize> = (0..count).collect();
    hosts.shuffle(random);
    hosts.truncate(random.random_range(2..=count.min(24)));
    for _ in 0..random.random_range(1..=8) {
        let sql = [JOIN, BY_VALUE, WINDOW, FILTER][random.random_range(0..4)];
        let mut some = || -> Vec<Source> {
            let many = random.random_range(1..=5);
            (0..many)
                .map(|_| Source {
                    node: NodeId::new(random.random_range(0..count as u32)),
                    rate: random.random_range(1.0..100.0),
                })
                .collect()
        };
        let own = [some(), some()];
        let steps =
            tributary_sql::parse(sql, &streams(own.clone()), &Default::default()).unwrap().steps;
        // Each step runs once, on a host of its own choice, and the sink is node 0.
        let mut emitted: Vec<Vec<(usize, f64)>> = Vec::new();
        for step in &steps {
            let node = if emitted.len() + 1 == steps.len() {
                0
            } else {
                hosts[random.random_range(0..hosts.len())]
            };
            let inputs = step.inputs.iter().flat_map(|&it| &emitted[it]);
            loads[node] += inputs.filter(|it| it.0 != node).map(|it| it.1).sum::<f64>();
            slots[node] += f64::from(step.operation.kind().takes_slot());
            emitted.push(match step.operation {
                query::Operation::Source(stream) => {
                    own[stream].iter().map(|it| (it.node.index(), it.rate)).collect()
                }
                _ => vec![(node, step.rate)],
            });
        }
        sources.push(own);
        queries.push(sql);
    }
    let node = |at: usize| {
        let place = [random.random_range(0.0..50.0), random.random_range(0.0..50.0)];
        Node::new(format!("n{at}"))
            .at(place)
            .capacity(loads[at] * spare)
            .slots((slots[at] * spare).ceil() as u32)
    };
    ((0..count).map(node).collect(), sources, queries)
}

/// Each query has its own pair of streams.
fn case_of(nodes: &[Node], sources: &[Sources], queries: &[&str]) -> Case {
    let (topology, streams) =
        (topology(nodes.to_vec(), None), sources.iter().cloned().flat_map(streams).collect());
    let sinks = vec![Sink { name: "out".into(), node: NodeId::new(0) }];
    let mut case = Case::of(Scenario {
        topology,
        tiers: Tiers::default(),
        streams,
        sinks,
        tables: Vec::new(),
    });
    for (at, stream) in case.scenario.streams.iter_mut().enumerate() {
        stream.name += &(at / 2).to_string();
    }
    let own = |(at, sql): (usize, &&str)| {
        sql.replace("FROM s", &format!("FROM s{at}")).replace("JOIN t", &format!("JOIN t{at}"))
    };
    queries.iter().enumerate().map(own).fold(case, |case, sql| case.with(&sql))
}

#[test]
fn nearly_all_that_fits_with_a_fifth_to_spare_is_placed() {
    let (mut random, cases, mut refused) = (Random::seed_from_u64(1), sized(200, 2000), Vec::new());
    for number in 0..cases {
        let count = [70, 130, 400, 2100][number % 4];
        let (nodes, sources, queries) = planted(count, 1.2, &mut random);
        let policy = POLICIES[random.random_range(0..POLICIES.len())].0;
        refused.extend(
            case_of(&nodes, &sources, &queries).attempt(policy, None).is_err().then_some(number),
        );
    }
    println!("refused of {cases}: {refused:?}");
    assert!(100 * refused.len() <= cases);
}

#[test]
fn an_idle_node_never_turns_a_plan_into_a_refusal() {
    let (mut random, mut placed) = (Random::seed_from_u64(2), 0);
    // Each is the most nodes for some way of planning.
    for count in [20, 64, 500, 2000].repeat(sized(8, 80)) {
        let (mut nodes, sources, queries) = planted(count, 1.1, &mut random);
        if case_of(&nodes, &sources, &queries).attempt("low-latency", None).is_ok() {
            placed += 1;
            let capacity = [0.0, 5.0, 1000.0][random.random_range(0..3)];
            nodes.push(Node::new("idle").at([25.0, 25.0]).capacity(capacity));
            case_of(&nodes, &sources, &queries).place("low-latency");
        }
    }
    assert!(placed >= sized(28, 280), "{placed}");
}
