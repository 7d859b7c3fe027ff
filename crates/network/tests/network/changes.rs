//! Batches of changes, read from their file and applied to scenarios.

use std::sync::Arc;

use tributary_formats::{ChangeFile, SideFiles, TableOptions, read_scenario};
use tributary_model::{
    Columns, Edge, Graph, Node, NodeId, Scenario, Sink, Source, Stream, Tiers, Topology,
};

use tributary_network::changes;

/// `a` and `b` emit `heat`, and reach `cloud` through `hub`: over links, or else on coordinates.
fn scenario(has_links: bool) -> Scenario {
    let nodes = ["a", "hub", "b", "cloud"].map(|id| Node::new(id).at([0.0]));
    let mut columns = Columns::from_topology(Topology::new(nodes).unwrap());
    let edge = |(from, to)| Edge { from, to, latency_ms: 3.0, bandwidth_mbps: 10.0 };
    let graph = Graph::new(4, [(0, 1), (2, 1), (1, 3)].map(edge).to_vec());
    columns.space.graph = has_links.then(|| Arc::new(graph));
    let sources = [0, 2].map(|node| Source { node: NodeId::new(node), rate: 5.0 }).to_vec();
    Scenario {
        topology: columns.into_topology().unwrap(),
        tiers: Tiers::default(),
        tables: Vec::new(),
        streams: vec![Stream { name: "heat".into(), schema: Vec::new(), sources }],
        sinks: vec![Sink { name: "out".into(), node: NodeId::new(3) }],
    }
}

fn apply(scenario: &Scenario, lines: &str) -> Result<Scenario, String> {
    // Only the kind of table matters to how changes are read.
    let table = match Columns::of(&scenario.topology).space.graph {
        Some(_) => "from,to,latency_ms,bandwidth_mbps\na,hub,3,10\n",
        None => "id,x,y\na,0,0\n",
    };
    let (side, options) = (SideFiles::new(), TableOptions::new());
    let file = read_scenario("table", table.into(), side, &options, |_| unreachable!()).unwrap();
    let batch = ChangeFile::parse("changes", lines.into(), file.table());
    let batch = batch.map_err(|error| error.to_string())?;
    changes::apply(scenario, &batch.changes).map_err(|error| error.to_string())
}

fn links(scenario: &Scenario) -> Vec<String> {
    let nodes = Columns::of(&scenario.topology);
    let show = |edge: &Edge| {
        let [from, to] = [edge.from, edge.to].map(|end| nodes.ids.get(end as usize));
        format!("{from}>{to} {} {}", edge.latency_ms, edge.bandwidth_mbps)
    };
    nodes.space.graph.iter().flat_map(|graph| graph.edges()).map(show).collect()
}

fn sources(scenario: &Scenario) -> Vec<(&str, f64)> {
    let sources = scenario.streams[0].sources.iter();
    sources.map(|source| (scenario.topology.id(source.node), source.rate)).collect()
}

#[test]
fn links_have_defaults_and_keep_what_a_change_does_not_say() {
    let lines = r#"{"op": "add-node", "id": "c", "tier": "sensor", "streams": {"HEAT": 100}}
        {"op": "add-link", "from": "c", "to": "hub", "both_ways": true}
        {"op": "update-link", "from": "hub", "to": "cloud", "bandwidth_mbps": 2}
        {"op": "update-link", "from": "b", "to": "hub", "latency_ms": 0}
        {"op": "remove-node", "id": "a"}"#;
    let after = apply(&scenario(true), lines).unwrap();
    assert_eq!(links(&after), ["hub>cloud 3 2", "hub>c 1 inf", "b>hub 0 10", "c>hub 1 inf"]);
    assert_eq!(sources(&after), [("b", 5.0), ("c", 100.0)]);
    assert_eq!(after.topology.id(after.sinks[0].node), "cloud");
    assert_eq!((after.tiers.of(2), &*after.tiers.of(3).unwrap().name), (None, "sensor"));
}

#[test]
fn a_node_that_returns_brings_nothing_back() {
    let lines = r#"{"op": "update-node", "id": "a", "tier": "fog", "streams": {"heat": 9}}
        {"op": "add-link", "from": "a", "to": "b"}
        {"op": "remove-node", "id": "a"} {"op": "add-node", "id": "a"}
        {"op": "add-link", "from": "a", "to": "cloud", "latency_ms": 7}"#;
    let after = apply(&scenario(true), lines).unwrap();
    assert_eq!(links(&after), ["a>cloud 7 inf", "hub>cloud 3 10", "b>hub 3 10"]);
    assert_eq!((sources(&after), after.tiers.of(0)), (vec![("b", 5.0)], None));
}

#[test]
fn sinks_and_sources_follow_their_nodes_on_coordinates() {
    let lines = r#"{"op": "remove-node", "id": "cloud"} {"op": "move-sink", "id": "hub"}
        {"op": "update-node", "id": "a", "streams": {"heat": null}}
        {"op": "add-node", "id": "c", "x": 4, "streams": {"heat": 1}}"#;
    let after = apply(&scenario(false), lines).unwrap();
    assert_eq!(sources(&after), [("b", 5.0), ("c", 1.0)]);
    assert_eq!(after.topology.latency_ms(NodeId::new(3), after.sinks[0].node), 4.0);
}

#[test]
fn a_bad_change_names_its_cause() {
    for (line, cause) in [
        (r#"{"op": "remove-node", "id": "cloud"}"#, "the sink cannot leave"),
        (r#"{"op": "remove-link", "from": "hub", "to": "a"}"#, "only one the other way"),
        (r#"{"op": "add-link", "from": "a", "to": "a"}"#, "to itself"),
        (r#"{"op": "add-link", "from": "a", "to": "b", "bandwidth_mbps": -1}"#, "a bandwidth lies"),
        (
            r#"{"op": "add-link", "from": "a", "to": "b", "bandwith_mbps": 1}"#,
            "looks like bandwidth",
        ),
        (r#"{"op": "update-node", "id": "a", "streams": {"haet": 1}}"#, r#"are ["heat"]"#),
        (r#"{"op": "update-node", "id": "a", "streams": {"heat": NaN}}"#, "a rate lies"),
        (r#"{"op": "add-node", "id": "c", "rtt": {"a": 1}}"#, "use add-link"),
    ] {
        let error = apply(&scenario(true), line).unwrap_err();
        assert!(error.contains(cause), "{line}: {error}");
    }
}
