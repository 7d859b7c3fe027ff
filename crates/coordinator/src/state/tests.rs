//! Whatever is logged and judged on extracts must be as on the whole network.

use std::collections::BTreeSet;
use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};
use tributary_model::{Columns, Limits, Scenario};
use tributary_network::changes;

use super::{Reservations, State, snapshot};
use crate::views::Metrics;
use crate::{
    Allowed, Coordinator, PlanRequest, Settings, Source, SourceFile, USUAL_WORKER_TIMEOUT,
};

const GATEWAYS: usize = 6;
/// The sensors that streams read and changes name. Any others only make the network large.
const SENSORS: usize = 18;
const POLICIES: [&str; 5] =
    ["hierarchical", "low-latency", "min-resource", "min-resource", "fault-tolerance"];

fn scenario(has_links: bool, idle: usize, random: &mut Xoshiro256PlusPlus) -> String {
    let (mut nodes, mut links) =
        ("nodes:\n  - {id: cloud, x: 0, y: 0, zone: a}\n".to_owned(), "links:\n".to_owned());
    for at in 0..GATEWAYS {
        let (x, ms) = (random.random_range(5..20), random.random_range(5..20));
        writeln!(
            nodes,
            "  - {{id: g{at}, x: {x}, y: {at}, slots: 12, capacity: 900, zone: z{at}}}"
        )
        .unwrap();
        writeln!(links, "  - {{from: g{at}, to: cloud, latency_ms: {ms}}}\n  - {{from: g{at}, to: g{}, latency_ms: 2}}", (at + 1) % GATEWAYS).unwrap();
    }
    for at in 0..SENSORS + idle {
        writeln!(nodes, "  - {{id: s{at}, x: 30, y: {}, slots: 0, zone: b}}", at % 40).unwrap();
        writeln!(
            links,
            "  - {{from: s{at}, to: g{}, latency_ms: 1, both_ways: {}}}",
            at % GATEWAYS,
            at % 4 == 0
        )
        .unwrap();
        if at % 3 == 0 && at < SENSORS {
            writeln!(links, "  - {{from: s{at}, to: g{}, latency_ms: 3}}", (at + 2) % GATEWAYS)
                .unwrap();
        }
    }
    let stream = |at: usize| {
        let sources = Vec::from_iter((6 * at..6 * at + 6).map(|it| format!("s{it}"))).join(", ");
        format!(
            "  - {{name: t{at}, schema: [ts, v], sources: [{{node: [{sources}], rate: 10}}]}}\n"
        )
    };
    let streams: String = (0..3).map(stream).collect();
    format!(
        "{nodes}{}streams:\n{streams}sinks: [{{name: out, node: cloud}}]\n",
        if has_links { &links } else { "" }
    )
}

fn change(has_links: bool, random: &mut Xoshiro256PlusPlus) -> Value {
    let mut any = |end: usize| random.random_range(0..end);
    let (sensor, gateway) = (format!("s{}", any(SENSORS)), format!("g{}", any(GATEWAYS)));
    let (new, stream, ms) = (format!("n{}", any(4)), format!("t{}", any(3)), 1 + any(9));
    let link =
        |from: &str, to: &str| json!({"op": "add-link", "from": from, "to": to, "latency_ms": ms});
    let joining = |id: &str| {
        let node = json!({"op": "add-node", "id": id, "x": 25, "y": ms, "slots": 0, "streams": {&stream: 10}});
        if has_links { json!([node, link(id, &gateway)]) } else { json!([node]) }
    };
    match any(12) {
        0 => json!({"op": "update-node", "id": sensor, "streams": {&stream: 5 * ms}}),
        1 => {
            json!({"op": "update-node", "id": sensor, "streams": {&stream: null}, "zone": "c", "tier": "old"})
        }
        2 => json!({"op": "update-node", "id": gateway, "capacity": 60 * ms, "x": ms}),
        3 | 4 => joining(&new),
        5 => joining(&sensor),
        6 => json!({"op": "remove-node", "id": ([&sensor, &new][ms % 2])}),
        7 => link([&sensor, &new][ms % 2], [&gateway, "cloud", &new][ms % 3]),
        8 => link([&gateway, "cloud"][ms % 2], [&sensor, &new, "g0"][ms % 3]),
        9 => json!({"op": "remove-link", "from": sensor, "to": gateway}),
        10 => json!({"node": ([&sensor, &new, &gateway][ms % 3]), "failed": true}),
        _ => json!({"node": ([&sensor, &gateway][ms % 2]), "failed": false}),
    }
}

/// All that it says, in no order.
fn facts(scenario: &Scenario) -> BTreeSet<String> {
    let nodes = Columns::of(&scenario.topology);
    let id = |node: usize| nodes.ids.get(node);
    let is_named = |node: &usize| id(*node).len() < 4;
    let node = |at: usize| {
        let (tier, zone) =
            (scenario.tiers.of(at).map(|it| &it.name), nodes.labels.0[0].cells().text(at));
        format!(
            "{} {:?} {} {} {tier:?} {zone}",
            id(at),
            nodes.space.on_map(at),
            nodes.capacity[at],
            nodes.slots[at]
        )
    };
    let links = nodes
        .space
        .graph
        .iter()
        .flat_map(|it| it.edges())
        .filter(|it| is_named(&(it.from as usize)));
    let links = links
        .map(|it| format!("{} {} {}", id(it.from as usize), id(it.to as usize), it.latency_ms));
    let sources = scenario.streams.iter().flat_map(|stream| {
        stream
            .sources
            .iter()
            .map(move |it| format!("{} {} {}", stream.name, id(it.node.index()), it.rate))
    });
    (0..nodes.ids.len()).filter(is_named).map(node).chain(links).chain(sources).collect()
}

fn assert_near(ours: &Value, theirs: &Value, at: &str) {
    match (ours, theirs) {
        (Value::Object(ours), _) => {
            ours.iter().for_each(|(key, it)| assert_near(it, &theirs[key], &format!("{at}: {key}")))
        }
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-6, "{at}: {a} and {b}")
        }
        _ => assert_eq!(ours, theirs, "{at}"),
    }
}

/// Every plan is valid on the whole network, has the figures that it would have there, and reserves what it takes.
fn assert_as_on_the_whole(state: &State, step: &str) {
    let (log, mut reserved) = (state.log().unwrap(), Reservations::default());
    let (size, whole) = (log.size, log.whole().size());
    assert_eq!(
        [size.nodes, size.live_nodes, size.live_links],
        [whole.nodes, whole.live_nodes, whole.live_links],
        "{step}"
    );
    for entry in state.queries.values() {
        let Ok(placed) = &entry.standing else { continue };
        let wide = state
            .widened(placed)
            .unwrap_or_else(|| panic!("{step}: the plan of {} does not hold", entry.id));
        assert!(wide.solution.violations().is_empty(), "{step}");
        assert_near(&json!(Metrics::within(placed, size)), &json!(Metrics::of(&wide)), step);
        entry.group.is_none().then(|| reserved.reserve(&wide.reservation));
    }
    state
        .groups
        .values()
        .for_each(|it| reserved.reserve(&state.widened(&it.placed).unwrap().reservation));
    assert!(Reservations::default().admit(&reserved, log.whole(), &state.limits), "{step}");
    assert_eq!(state.reserved.slots.on(log.whole()), reserved.slots.on(log.whole()), "{step}");
    assert!((state.reserved.load.total() - reserved.load.total()).abs() < 1e-6, "{step}");
}

/// Returns how many plans were on extracts, summed over the steps.
fn churn(seed: u64, idle: usize, steps: usize) -> usize {
    let (mut random, has_links) =
        (Xoshiro256PlusPlus::seed_from_u64(seed), !seed.is_multiple_of(3));
    let allowed = Allowed::new(None, Vec::new()).unwrap();
    let settings = Settings {
        data: None,
        limits: Limits::new(),
        allowed,
        planners: 1,
        worker_timeout: USUAL_WORKER_TIMEOUT,
        emulate_latency: false,
    };
    let (coordinator, bytes) =
        (Coordinator::open(settings).unwrap(), scenario(has_links, idle, &mut random).into());
    coordinator.upload(Source::new(SourceFile { name: "fog.yaml".into(), bytes })).unwrap();
    for (at, policy) in POLICIES.into_iter().enumerate() {
        let query = format!(
            "SELECT start, SUM(v) FROM t{} WHERE v > 1 WINDOW TUMBLING(ts, SIZE {} SEC)",
            [0, 1, 2, 2, 0][at],
            at + 1
        );
        coordinator
            .submit(PlanRequest {
                query: Some(query),
                strategy: Some(policy.into()),
                ..PlanRequest::default()
            })
            .unwrap();
    }
    let first = coordinator.state().network().unwrap().clone();
    let (mut expected, mut on_extracts) = (Scenario::clone(&first.whole), 0);
    for number in 0..steps {
        let change = change(has_links, &mut random);
        let step = format!("seed {seed}, step {number}, {change}");
        match change["node"].as_str() {
            Some(node) => {
                let outcome = coordinator.set_failed(node, change["failed"] == true);
                assert_eq!(outcome.is_ok(), expected.topology.find(node).is_some(), "{step}");
            }
            None => {
                let next = changes::apply(
                    &expected,
                    &first.parse_changes(change.to_string().as_bytes()).unwrap().changes,
                );
                assert_eq!(
                    coordinator.change(change.to_string().as_bytes()).is_ok(),
                    next.is_ok(),
                    "{step}"
                );
                expected = next.unwrap_or(expected);
            }
        }
        let state = coordinator.state();
        assert_eq!(facts(&state.network().unwrap().whole), facts(&expected), "{step}");
        assert_as_on_the_whole(&state, &step);
        on_extracts += state
            .queries
            .values()
            .filter(|it| it.standing.as_ref().is_ok_and(|it| it.network.is_extract))
            .count();
    }
    let restored = snapshot::decode(&snapshot::encode(&expected).unwrap(), &first.whole).unwrap();
    assert!(restored == expected && facts(&restored) == facts(&expected), "seed {seed}");
    on_extracts
}

#[test]
fn logged_changes_leave_the_same_network_and_the_same_figures() {
    assert!((0..12).map(|seed| churn(seed, 0, 40)).sum::<usize>() > 600);
}

#[test]
fn so_they_do_where_queries_are_placed_and_repaired_on_extracts() {
    assert!((0..3).map(|seed| churn(seed, 10_000, 20)).sum::<usize>() > 100);
}
