use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tributary_connectors::OnMissing;
use tributary_model::query::DataType;

use super::*;
use crate::matching;

pub(super) const CITY: &str = r#"
format: 1
tiers: {sensor: {uj_per_byte: 5}}
nodes:
  - &sensor {id: 007, tier: sensor, slots: 0}
  - {<<: *sensor, id: 1.0, weight: 3}
  - {id: no, tier: Fog, capacity: 1_000, address: 10.0.0.1}
  - cloud
links:
  - {from: 007, to: no, latency_ms: 2.5, bandwidth_mbps: 10}
  - {from: "1.0", to: no}
  - {from: no, to: cloud, latencyMs: 8, both_ways: yes}
streams:
  - name: air
    schema: [ts, {name: zone, type: uInt16, distinct: 4, nullable: true}]
    sources: [{tier: sensor, rate: 10, by_weight: true, file: air.csv}, {node: no}]
sinks: [{name: out, node: cloud, mqtt: {address: broker.test, topic: air}}]
query:
  - SELECT * FROM air INTO out
  - query: |
      SELECT ts FROM air
    name: second
    strategy: min-energy
    selectivity: 0.25
    pins: {filter: 007, 4: "tier:fog"}
"#;

#[test]
fn a_scenario_keeps_ids_as_text_and_says_what_it_assumed() {
    let file = read(CITY);
    assert_eq!(ids(&file), ["007", "1.0", "no", "cloud"]);
    assert_eq!(nodes(&file).slots, [0, 0, u32::MAX, u32::MAX]);
    assert_eq!(nodes(&file).capacity[2], 1000.0);
    assert_eq!(
        links(&file),
        ["007>no 2.5 10", "1.0>no 1.0 inf", "no>cloud 8.0 inf", "cloud>no 8.0 inf"]
    );
    let Scenario { tiers, streams, .. } = scenario(&file);
    assert_eq!((tiers.prices(1).uj_per_byte, tiers.prices(1).uj_per_row), (5.0, 1.0));
    assert_eq!((tiers.find("fog"), tiers.of(3)), (Some(1), None));
    assert_eq!(
        streams[0].sources.iter().map(|it| it.rate).collect::<Vec<_>>(),
        [10.0, 30.0, 1000.0]
    );
    let zone = &streams[0].schema[1];
    assert_eq!((zone.data_type, zone.distinct, zone.nullable), (DataType::UInt16, Some(4.0), true));
    let second = &Contents::of(&file).queries[1];
    assert_eq!((&*second.sql, second.selectivity), ("SELECT ts FROM air\n", Some(0.25)));
    assert_eq!([&second.pins["filter"], &second.pins["4"]], ["007", "tier:fog"]);
    assert_eq!(
        [sink(&file, None), sink(&file, Some("OUT")), sink(&file, Some("no"))],
        ["cloud", "cloud", "no"]
    );
    assert_said(file.table().notes(), "no rate is given for 1 source");
    assert_eq!(file.table().warnings(), [""; 0], "exports use a node's address");
}

#[test]
fn json_reads_as_yaml_does() {
    let json =
        r#"{"nodes": [{"id": 1.0, "x": 0, "y": 0}, {"id": "\u00e4\"", "position": [3, 4e0]}]}"#;
    let yaml = "nodes:\n- id: 1.0\n  x: 0\n  y: 0\n  slots:\n- {id: 'ä\"', x: 3, y: 4}";
    assert_eq!(scenario(&read(json)), scenario(&read(yaml)));
    assert_eq!(scenario(&read(&json.replace("}]}", "},]}"))), scenario(&read(yaml)));
    assert_eq!(nodes(&read(json)).space.latency_ms(0, 1), 5.0);
}

#[test]
fn tables_come_through_the_loader_alone() {
    let text = "nodes: n.csv\nlinks: l.csv\nstreams: {name: s, schema: [a], sources: {tier: edge, rate: 2}}";
    let table = |path: &str| match path {
        "n.csv" => Ok((path.to_owned(), "id;Tier\na;edge\nb;edge\nsink;\n".into())),
        _ => Ok((path.to_owned(), "from,to,latency_ms\na,sink,4\n".into())),
    };
    let file = read_with(text, SideFiles::new().loader(table), &TableOptions::new().capacity(7.0))
        .unwrap();
    assert_eq!(
        (links(&file), scenario(&file).streams[0].rate()),
        (vec!["a>sink 4.0 inf".into()], 4.0)
    );
    assert_eq!((sink(&file, None), nodes(&file).capacity[1]), ("sink".into(), 7.0));
    assert_refused(text, "line 1, column 8: no other file can be read");
}

#[test]
fn streams_come_beside_a_node_table() {
    let streams =
        "streams: [{name: s, schema: [a], sources: [{tier: fog}]}]\nsinks: [{name: k, node: b}]";
    let side = SideFiles::new().streams("streams", streams.into());
    let file =
        read_with("id,x,y,tier\na,0,0,fog\nb,1,1,cloud", side, &TableOptions::new()).unwrap();
    assert_eq!((scenario(&file).streams[0].sources.len(), sink(&file, None)), (1, "b".into()));
}

#[test]
fn a_table_under_a_title_is_no_yaml() {
    assert_eq!(ids(&read("Nodes: 2\nid,x,y\na,0,0\nb,1,1\n")), ["a", "b"]);
    assert_eq!(ids(&read("{3f2a},0.5,0\n{77b1},1.5,1\n")), ["{3f2a}", "{77b1}"]);
}

#[test]
fn slips_are_named_with_their_place() {
    for (old, new, words) in [
        (
            "slots: 0",
            "slot: 0",
            "line 5, column 37: a node has no key \"slot\" (did you mean \"slots\"?)",
        ),
        ("slots: 0", "slots: 0.5", "slots is a whole number"),
        ("slots: 0", "slots: 0, slots: 1", "has its slots already"),
        ("slots: 0", "slots:0", "a colon needs a space"),
        ("slots: 0", "x: 1, lat: 2", "not both kinds"),
        ("slots: 0", "lat: 2", "this node has no lon"),
        ("2.5", "2,5", "a decimal point"),
        ("2.5", "-1", "latency_ms is a number from 0 to 1e12, not \"-1\""),
        ("2.5", ".nan", "latency_ms is a number"),
        ("bandwidth_mbps", "bandwidth_gbps", "did you mean \"bandwidth_mbps\""),
        (
            "to: cloud",
            "to: clod",
            "line 12, column 20: there is no node \"clod\" (did you mean \"cloud\"?)",
        ),
        ("- cloud", "- no", "line 8, column 5: duplicate id \"no\""),
        ("uInt16", "unit16", "did you mean \"UINT16\""),
        ("name: zone", "name: TS", "there already is a column named"),
        ("{tier: sensor, rate", "{tier: sensors, rate", "no node has the tier \"sensors\" (did"),
        ("tiers: {sensor", "tiers: {senser", "did you mean \"sensor\""),
        ("streams:", "stream:", "did you mean \"streams\""),
        ("format: 1", "format: 4\nnode: 3", "format 4"),
        ("0.25", "25", "selectivity is a number from 0 to 1"),
        ("format: 1", "format: 1\n---", "a second document"),
        ("- cloud", "- [cloud", "not YAML"),
    ] {
        assert_refused(&CITY.replacen(old, new, 1), words);
    }
    assert_refused("nodes: [Köln]\nsinks: [Ko\u{308}ln]", "its accents encoded");
    assert_refused("nodes:\n- id:\u{A0}a\n  slots: 1", "a no-break space");
    assert_refused("// Ours\n{\"nodes\": [1]}", "line 1, column 1: not JSON");
    assert_refused("nodes: [a, b]", "there is no network");
    assert_refused("{\"nodes\": [\n{\"id\": 1}", "line 2, column 9: not JSON");
}

#[test]
fn nesting_and_aliases_are_limited() {
    let deep = "[".repeat(100) + &"]".repeat(100);
    assert_refused(&format!("nodes: {deep}"), "nest at most 64");
    assert_refused(&format!("{{\"nodes\": {deep}}}"), "nest at most 64");
    let level = |it| format!("k{it}: &a{it} [{}]\n", format!("*a{}, ", it - 1).repeat(10));
    let levels: String = (1..12).map(level).collect();
    assert_refused(&format!("nodes: &a0 [x]\n{levels}"), "at most 20 million");
    assert_refused("nodes: &a [*a]", "inside its own anchor");
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_files_are_read_or_refused_by_name(
        text in prop::sample::select(vec![CITY, nebulastream::WORKERS, graphml::RING, r#"{"nodes": [{"id": "ä\n"}], "links": []}"#]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..6usize, matching("[-:,{}\\[\\]<>&*\"'\\\\ \n\r\tä0~|]{0,3}")), 1..4),
    ) {
        let mut signs: Vec<char> = text.chars().collect();
        for (at, length, new) in edits {
            let at = at.index(signs.len());
            signs.splice(at..signs.len().min(at + length), new.chars());
        }
        match read_with(&String::from_iter(signs), SideFiles::new(), &TableOptions::new()) {
            Ok(file) => prop_assert!(!ids(&file).is_empty()),
            Err(error) => prop_assert!(error.to_string().starts_with("net"), "{error}"),
        }
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_governor_demonstration_reads() {
    let file = read(&sample("governor/demo.yaml"));
    assert_eq!((ids(&file).len(), links(&file).len(), sink(&file, None)), (23, 27, "n0".into()));
    assert_eq!(nodes(&file).space.graph.as_ref().unwrap().latencies_to(0)[19], 9.0);
    assert_eq!((scenario(&file).streams[1].rate(), file.table().warnings()), (200.0, &[][..]));
}

#[test]
fn a_key_that_a_query_would_lose_is_refused() {
    for (key, words) in [("policy", "as in strategy: low-latency"), ("sink", "after INTO")] {
        assert_refused(&CITY.replace("strategy: min-energy", &format!("{key}: cloud")), words);
    }
}

#[test]
fn a_query_says_what_its_windows_do_about_a_missing_source() {
    let with = |value| {
        let text = CITY.replace("name: second", &format!("name: second\n    on_missing: {value}"));
        text.replace("format: 1", "format: 2")
    };
    let file = read(&with("revise"));
    assert_eq!(Contents::of(&file).queries[1].on_missing, Some(OnMissing::Revise));
    assert_refused(&with("redo"), "on_missing is proceed, wait or revise");
}
