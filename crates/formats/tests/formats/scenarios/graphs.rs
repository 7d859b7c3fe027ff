//! Graphs in GML, GEXF and JSON, and what their attributes mean in any syntax.

use tributary_formats::{Field, Unit};

use super::*;

const GML: &str = r#"Creator "a tool" # Its ids are not its labels.
graph [ name "ring" directed 1
  node [ id 0 label "2" pos 0 pos 0 graphics [ x 9 y 9 ] ]
  node [ id 1 label "K&#246;ln" pos 3.0 pos 4E0 cores 8 zone "west" ]
  node [ id 2 label "0" capacity +INF ]
  edge [ source 1 target 0 ]
  edge [ source 2 target 1 delay "2500us" bw 10 ]
]"#;

const JSON: &str = r#"{"directed": false, "multigraph": true, "graph": {},
"nodes": [{"id": 0, "label": "hub"}, {"id": [1, 2]}, {"id": "c"}],
"edges": [{"source": 0, "target": [1, 2], "weight": 7, "key": 0, "hops": 2},
          {"source": [1, 2], "target": 0, "weight": 4, "key": 1, "hops": 3}, {"source": "c", "target": 0}]}"#;

fn with(text: &str, options: TableOptions) -> Result<ScenarioFile, ReadError> {
    read_with(text, SideFiles::new(), &options)
}

#[test]
fn gml_names_nodes_by_their_labels_and_keeps_other_attributes_for_rules() {
    let file = read(GML);
    assert_eq!(links(&file), ["Köln>2 5.0 inf", "0>Köln 2.5 10"]);
    assert_eq!(nodes(&file).labels.named("zone").unwrap().text(1), "west");
    assert_said(
        file.table().notes(),
        "--column weight=NAME with one of \"graphics.x\", \"graphics.y\", \"cores\"",
    );
    assert_said(file.table().notes(), "the graph's own \"name\" went unused");
    let chosen = with(GML, TableOptions::new().column(Field::Capacity, "cores")).unwrap();
    assert_eq!(nodes(&chosen).capacity[1], 8.0);
}

#[test]
fn bad_gml_names_the_place() {
    assert_refused(&GML.replace("target 0", ""), "line 6, column 8: this has no target");
    assert_refused(&GML.replace("directed 1", "directed yes"), "directed is 0 or 1");
    assert_refused(&GML[..GML.len() - 1], "cut short");
    assert_refused(&GML.replace("\"2500us\"", "\"2500us"), "never closed");
    assert_refused(&format!("{GML} graph [ ]"), "a second");
    assert_refused(&format!("graph [ {}", "a [ ".repeat(100_000)), "nest at most 64 deep");
}

#[test]
fn a_weight_is_a_latency_and_the_faster_of_two_free_edges_counts() {
    let file = read(JSON);
    assert_eq!(
        links(&file),
        ["0>(1, 2) 4.0 inf", "0>c 1.0 inf", "(1, 2)>0 4.0 inf", "c>0 1.0 inf"]
    );
    assert_eq!(sink(&file, Some("hub")), "0");
    assert_said(file.table().notes(), "read the edges' \"weight\" as latency in ms");
    assert_eq!(
        links(&with(JSON, TableOptions::new().unit(Unit::Seconds)).unwrap())[0],
        "0>(1, 2) 4000.0 inf"
    );
    assert_eq!(links(&read(&JSON.replace("false", "true"))).len(), 3);
}

#[test]
fn a_chosen_attribute_is_used_or_refused_and_an_unused_one_is_named() {
    let latency = |name: &str| with(JSON, TableOptions::new().column(Field::Rtt, name));
    assert_eq!(links(&latency("hops").unwrap())[0], "0>(1, 2) 2.0 inf");
    assert!(
        latency("hop")
            .unwrap_err()
            .to_string()
            .contains("no such attribute (did you mean \"hops\"?)")
    );
    assert_eq!(links(&latency("").unwrap())[0], "0>(1, 2) 1.0 inf");
    let unknown = read(&JSON.replace("weight", "PR"));
    assert_said(
        unknown.table().notes(),
        "is one of \"PR\", \"hops\", say so with --column latency=NAME",
    );
    // A catalog that an earlier release wrote may hold such a name.
    let options = TableOptions::new().column(Field::Rtt, "hop");
    assert_eq!(
        links(&read_with(JSON, SideFiles::new().stored(true), &options).unwrap()),
        links(&read(JSON))
    );
}

#[test]
fn netjson_links_go_both_ways_and_only_a_cost_in_time_is_a_latency() {
    let mesh = r#"{"type": "NetworkGraph", "metric": "rtt", "nodes": [{"id": "a", "properties": {"capacity": 3}},
        {"id": "b"}, {"id": "c"}], "links": [{"source": "a", "target": "b", "cost": 5},
        {"source": "b", "target": "a", "cost": 6}, {"source": "c", "target": "b", "cost": 2}]}"#;
    assert_eq!(links(&read(mesh)), ["a>b 5.0 inf", "b>a 6.0 inf", "b>c 2.0 inf", "c>b 2.0 inf"]);
    assert_eq!(nodes(&read(mesh)).capacity[0], 3.0);
    let by_quality = read(&mesh.replace("rtt", "ETX"));
    assert_eq!(links(&by_quality)[0], "a>b 1.0 inf");
    assert_said(by_quality.table().notes(), "is one of \"cost\"");
}

#[test]
fn a_scenario_may_say_that_it_is_not_directed() {
    let text = "nodes: [a, b]\nlinks: [{source: a, target: b, latency: 3}]\nsinks: [{name: out, node: a}]\n";
    assert_eq!(links(&read(text)), ["a>b 3.0 inf"]);
    assert_said(read(text).table().notes(), "\"directed\": false makes them go both ways");
    assert_eq!(links(&read(&format!("{text}directed: false"))), ["a>b 3.0 inf", "b>a 3.0 inf"]);
}

#[test]
fn x_and_y_give_latencies_and_without_edges_they_are_the_network() {
    let plane = r#"<graphml><key id="x" for="node" attr.name="x"/><key id="y" for="node" attr.name="y"/>
        <key id="x2" for="node" attr.name="x"/><graph><node id="a"><data key="x">0</data><data key="y">0</data></node>
        <node id="b"><data key="x2">30.0</data><data key="y">40</data></node><edge source="a" target="b"/></graph></graphml>"#;
    assert_eq!(links(&read(plane))[0], "a>b 50.0 inf");
    let bare = read(&plane.replace(r#"<edge source="a" target="b"/>"#, ""));
    assert_eq!(
        (nodes(&bare).space.graph.is_none(), nodes(&bare).space.latency_ms(0, 1)),
        (true, 50.0)
    );
    assert_eq!(links(&read(&plane.replace("40", "top")))[0], "a>b 1.0 inf");
}

#[test]
fn every_option_that_no_file_has_a_use_for_gets_a_note() {
    let listed = "nodes: [{id: a, x: 0, y: 0, capacity: 1}, {id: b, x: 1, y: 1, capacity: 1}]";
    let new = TableOptions::new;
    for (text, options, flag) in [
        (listed, new().column(Field::Capacity, "cores"), "--column capacity="),
        (listed, new().capacity(3.0), "--capacity"),
        (listed, new().km_per_ms(50.0), "--km-per-ms"),
        (listed, new().decimal(tributary_text::DecimalMark::Comma), "--decimal"),
        (listed, new().read_as(tributary_formats::ReadAs::Nodes), "--read-as"),
        (GML, new().segment("a"), "--segment"),
        (GML, new().column(Field::From, "a"), "--column from="),
        (super::graphml::RING, new().unit(Unit::Seconds), "--unit"),
        ("id,x,y\na,0,0", new().column(Field::Bandwidth, "b"), "--column bandwidth="),
    ] {
        assert_said(with(text, options).unwrap().table().notes(), &format!("{flag} has no effect"));
    }
    let table = read("from,to,cost,bandwidth\na,b,3,10");
    assert_said(table.table().notes(), "if it is among \"cost\", say --column latency=NAME");
}
