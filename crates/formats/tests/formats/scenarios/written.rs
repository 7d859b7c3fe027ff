use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tributary_formats::{ScenarioText, write_link_table, write_node_table};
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
