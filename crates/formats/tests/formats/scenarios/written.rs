use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tributary_formats::{ScenarioText, write_link_table, write_nebulastream, write_node_table};
use tributary_model::NodeId;
use tributary_text::document::Syntax;

use super::nebulastream::WORKERS;
use super::*;

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[track_caller]
fn assert_reads_back(file: &ScenarioFile) {
    let (original, queries) = (scenario(file), &Contents::of(file).queries);
    let listed = ScenarioText::derived(original, Contents::of(file));
    let tabled = ScenarioText { node_table: Some("n"), link_table: Some("l"), ..listed };
    let table = |path: &str| {
        let text = match path {
            "n" => written(|out| write_node_table(out, &original.topology, &original.tiers)),
            _ => written(|out| write_link_table(out, &original.topology)),
        };
        Ok((path.to_owned(), text.into()))
    };
    for (text, syntax) in [(listed, Syntax::Yaml), (listed, Syntax::Json), (tabled, Syntax::Yaml)] {
        let text = written(|out| text.write(syntax, out));
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&text).is_ok(),
            syntax == Syntax::Json
        );
        let again = read_with(&text, SideFiles::new().loader(table), &TableOptions::new()).unwrap();
        assert_eq!(
            (scenario(&again), &Contents::of(&again).queries),
            (original, queries),
            "{text}"
        );
        assert_eq!(connections::all(&again), connections::all(file), "{text}");
    }
}

#[test]
fn scenarios_read_back_equal() {
    for text in [
        connections::PLANT,
        own::CITY,
        WORKERS,
        "id,lat,lon,size\nsink,52.52,13.4,9\nb,-3,170.25,1",
        "nodes: [a]\nlinks: []",
    ] {
        assert_reads_back(&read(text));
    }
    let file = read(own::CITY);
    let text =
        ScenarioText { origin: Some(file.table()), ..ScenarioText::new(scenario(&file), &[]) };
    let text = written(|out| text.write(Syntax::Yaml, out));
    assert!(
        text.contains("{tier: sensor, rate: 10, by_weight: true}")
            && text.contains("address: \"10.0.0.1\""),
        "{text}"
    );
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_reads_back(text in "(null|No|~|<<|1e3|[a-c ]|[-:,#'\"\\\\{&*|=\n\t\u{85}\u{2028}\u{7f}ä😀]){1,6}\n?") {
        let json = serde_json::json!({
            "nodes": [{"id": text}, {"id": "sink"}], "links": [{"from": text, "to": "sink"}],
            "streams": [{"name": text, "schema": [text], "sources": [{"node": text}]}],
            "query": [text, {"query": text, "name": text, "pins": {"filter": text}}],
        });
        assert_reads_back(&read(&json.to_string()));
    }
}

fn cut_to(text: &str, pairs: &[(u32, u32)]) -> String {
    let file = read(text);
    let Contents { nebulastream, queries, .. } = Contents::of(&file);
    let used = pairs.iter().map(|&(from, to)| (NodeId::new(from), NodeId::new(to)));
    let cut = written(|out| {
        write_nebulastream(out, nebulastream.as_deref(), (scenario(&file), queries), used)
    });
    let again = read(&cut);
    let edges = nodes(&again).space.graph.as_ref().unwrap().edges();
    assert_eq!(edges.iter().map(|edge| (edge.from, edge.to)).collect::<Vec<_>>(), pairs, "{cut}");
    assert_eq!(
        (&nodes(&again).slots, &scenario(&again).sinks),
        (&nodes(&file).slots, &scenario(&file).sinks)
    );
    assert!(
        Contents::of(&again).nebulastream.is_some()
            && again.table().warnings().len() <= file.table().warnings().len()
    );
    cut
}

#[test]
fn the_way_back_changes_only_the_downstream_lists() {
    let expected = WORKERS.replace("      - left:80   # cheap\n", "").replace("[hub:90]", "[]");
    let expected = expected.replace("[ left:80, hub:80 ]", "[hub:80]");
    assert_eq!(cut_to(WORKERS, &[(0, 2), (2, 3)]), expected);
    let windows = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(cut_to(&windows(WORKERS), &[(0, 2), (2, 3)]), windows(&expected));
    assert!(
        cut_to(WORKERS, &[(1, 3)])
            .contains("downstream: []\n  - {host: left:80, capacity: 2, downstream: [hub:90]}")
    );
}

#[test]
fn the_way_back_spells_out_shared_lists_and_serves_any_scenario() {
    let shared = "workers:\n- &w {host: a, downstream: [c, d], config: {n: 1}}\n- {<<: *w, host: b}\n- host: c\n- host: d";
    assert!(
        cut_to(shared, &[(0, 2), (1, 3)])
            .contains("{host: b, config: {\"n\": 1}, downstream: [d]}")
    );
    let made = read(&cut_to(own::CITY, &[(0, 2), (2, 3)]));
    assert_eq!((scenario(&made).streams[0].rate(), Contents::of(&made).queries.len()), (1040.0, 2));
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn published_topologies_keep_their_text_on_the_way_back() {
    for name in
        ["systest-8-node-dag", "planner-complex-join", "cli-bad-cycle", "old-2026-03-no-workers"]
    {
        let text = sample(&format!("nebulastream/topologies/{name}.yaml"));
        let file = read(&text);
        assert_reads_back(&file);
        let edges = nodes(&file).space.graph.as_ref().unwrap().edges();
        let pairs: Vec<_> = edges.iter().map(|edge| (edge.from, edge.to)).collect();
        assert_eq!(cut_to(&text, &pairs), text);
        let fewer: Vec<_> = pairs.into_iter().step_by(2).collect();
        assert_eq!(cut_to(&text, &fewer).matches('#').count(), text.matches('#').count());
    }
}
