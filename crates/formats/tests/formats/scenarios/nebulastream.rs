use tributary_formats::MobilityTrace;
use tributary_model::Change;

use super::*;

pub(super) const WORKERS: &str = r#"# Two routes.
query: SELECT * FROM taxi INTO board
sinks: [{name: board, host: "hub:80", type: Print}]
logical: [{name: taxi, schema: [ts, {name: fare, type: FLOAT32}]}]
physical:
  - logical: TAXI
    host: car:80
    sourceConfig: {generator_rate_config: emit_rate 25}
workers:
  - host: car:80
    max_operators: 1
    downstream:
      - left:80   # cheap
      - right:80  # fast
  - {host: left:80, capacity: 2, downstream: [hub:90]}
  - host: right:80
    downstream: [ left:80, hub:80 ] # both
  - {host: hub:80, grpc: hub:90}
"#;

#[test]
fn workers_of_any_generation_become_nodes() {
    let file = read(WORKERS);
    assert_eq!(nodes(&file).slots, [1, 2, u32::MAX, u32::MAX]);
    assert_eq!((links(&file).len(), &*links(&file)[2]), (5, "left:80>hub:80 1.0 inf"));
    assert_eq!((scenario(&file).streams[0].rate(), sink(&file, None)), (25.0, "hub:80".into()));
    assert!(file.table().warnings().is_empty());
    let single =
        read("logical: [{name: s, schema: [a]}]\nphysical: [{logical: s}]\nsink: {name: k}");
    assert_eq!((ids(&single).len(), scenario(&single).streams[0].rate()), (1, 1000.0));
    assert_refused(&WORKERS.replace("max_operators", "max_operator"), "did you mean");
    assert_refused(&WORKERS.replace("logical: TAXI", "logical: taxis"), "did you mean \"taxi\"");
}

#[test]
fn a_link_table_gives_figures_and_no_new_links() {
    let file = with_links(
        WORKERS,
        "from,to,latency_ms,bandwidth_mbps\ncar:80,left:80,7,\ncar:80,hub:80,1,1",
    )
    .unwrap();
    assert_eq!(links(&file)[..2], ["car:80>left:80 7.0 inf", "car:80>right:80 1.0 inf"]);
    assert_said(file.table().warnings(), "left out 1 link that net does not have");
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn published_topologies_read() {
    for (name, counts) in [
        ("cli-3-node-chain", [3, 2, 1, 1]),
        ("cli-9-node-star-chained-joins", [9, 8, 8, 1]),
        ("cli-bad-cycle", [3, 3, 1, 1]),
        ("cli-bad-reversed-edges", [3, 2, 1, 1]),
        ("cli-multi-query-single-node", [1, 0, 1, 8]),
        ("old-2026-03-no-workers", [1, 0, 1, 1]),
        ("old-2026-04-data-key", [2, 1, 1, 1]),
        ("planner-complex-join", [6, 5, 4, 1]),
        ("planner-multiple-physical-sources", [4, 3, 9, 1]),
        ("systest-8-node-dag", [8, 12, 0, 0]),
    ] {
        let file = read(&sample(&format!("nebulastream/topologies/{name}.yaml")));
        let sources = scenario(&file).streams.iter().map(|it| it.sources.len()).sum();
        let found =
            [ids(&file).len(), links(&file).len(), sources, Contents::of(&file).queries.len()];
        assert_eq!((found, file.table().warnings()), (counts, &[][..]), "{name}");
        assert!(file.sink(None).is_ok(), "{name}");
    }
}

#[test]
fn a_trace_is_batches_of_link_changes() {
    let text = r#"{"initial_parents": [[2, 12]], "topology_updates": [{"timestamp": 5, "events": [
        {"parentId": 2, "childId": 12, "action": "remove"}, {"parentId": 3, "childId": 12, "action": "add"}]}]}"#;
    let trace = MobilityTrace::parse("trace", text.into()).unwrap();
    assert!(MobilityTrace::is_in(text.as_bytes()));
    assert_eq!(trace.initial_links, [("12".into(), "2".into())]);
    assert_eq!(
        trace.batches[0].changes,
        [Change::remove_link("12", "2"), Change::add_link("12", "3")]
    );
    let error =
        MobilityTrace::parse("trace", text.replace("\"add\"", "\"ad\"").into()).unwrap_err();
    assert!(error.to_string().starts_with("trace, line 2"), "{error}");
    assert_refused(text, "a mobility trace");
    let fixed =
        r#"{"nodes": {"1": [0, 0], "2": [0, 9]}, "slots": {"2": 4}, "children": {"1": [2]}}"#;
    assert_eq!(
        (links(&read(fixed)), nodes(&read(fixed)).slots[1]),
        (vec!["2>1 10.0 inf".into()], 4)
    );
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_published_trace_reads() {
    let text = sample("nebulastream/mobility/topology_updates.json");
    let trace = MobilityTrace::parse("trace", text.into()).unwrap();
    let changes: usize = trace.batches.iter().map(|batch| batch.changes.len()).sum();
    assert_eq!((trace.initial_links.len(), trace.batches.len(), changes), (40, 120, 2400));
    assert_eq!(
        nodes(&read(&sample("nebulastream/mobility/fixed_topology.json"))).slots,
        [65535; 10]
    );
}
