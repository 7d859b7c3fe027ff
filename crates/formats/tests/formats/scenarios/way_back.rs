//! The topology that is written for NebulaStream.

use tributary_formats::{NebulaSink, NebulaWorkload, write_nebulastream};
use tributary_model::NodeId;

use super::nebulastream::WORKERS;
use super::*;

const CURRENT: &str = r#"# Two routes.
query: |
  SELECT *
  FROM taxi INTO board

# The board.
sinks:
  - {name: board, host: "hub:80", type: File, schema: [{name: fare, type: FLOAT32}], config: {file_path: o, output_format: CSV}}
logical: [{name: taxi, schema: [{name: fare, type: FLOAT32}]}]
physical:
  - {logical: taxi, host: car:80, type: File, parser_config: {type: CSV}, source_config: {file_path: i}}
workers:
  - host: car:80
    downstream:
      - left:80   # cheap
      - right:80  # fast
  - {host: left:80, data_address: left:90, downstream: [hub:80]}
  - host: right:80
    downstream: [ left:80, hub:80, car:80 ] # all
  - {host: hub:80}
"#;
const QUERY: &str = "SELECT * FROM taxi INTO board";

/// The first sink gets the first stream's columns.
fn export(text: &str, sql: &str, pairs: &[(u32, u32)]) -> std::io::Result<String> {
    let (file, mut out) = (read(text), Vec::new());
    let Scenario { topology, streams, sinks, .. } = scenario(&file);
    let sinks = vec![NebulaSink { sink: sinks[0].clone(), columns: streams[0].schema.clone() }];
    let workload =
        NebulaWorkload { topology, streams, sinks, queries: vec![sql.into()], is_changed: false };
    let used = pairs.iter().map(|&(from, to)| (NodeId::new(from), NodeId::new(to)));
    write_nebulastream(&mut out, Contents::of(&file).nebulastream.as_deref(), &workload, used)?;
    let (out, again) =
        (String::from_utf8(out.clone()).unwrap(), read(str::from_utf8(&out).unwrap()));
    let edges = nodes(&again).space.graph.as_ref().unwrap().edges();
    assert_eq!(edges.iter().map(|edge| (edge.from, edge.to)).collect::<Vec<_>>(), pairs, "{out}");
    assert_eq!(
        (&nodes(&again).slots, &scenario(&again).sinks[0]),
        (&nodes(&file).slots, &scenario(&file).sinks[0])
    );
    assert_eq!(scenario(&again).streams[0].sources, streams[0].sources);
    assert!(again.table().warnings().is_empty(), "{:?}", again.table().warnings());
    Ok(out)
}

#[test]
fn a_current_file_changes_only_in_its_downstream_lists() {
    let expected = CURRENT.replace("      - left:80   # cheap\n", "").replace("[hub:80]}", "[]}");
    let expected = expected.replace("[ left:80, hub:80, car:80 ]", "[hub:80]");
    assert_eq!(export(CURRENT, QUERY, &[(0, 2), (2, 3)]).unwrap(), expected);
    let windows = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(export(&windows(CURRENT), QUERY, &[(0, 2), (2, 3)]).unwrap(), windows(&expected));
}

#[test]
fn another_query_and_an_incomplete_sink_are_replaced_between_the_comments() {
    let lacking = CURRENT
        .replace(", output_format: CSV", "")
        .replace(" schema: [{name: fare, type: FLOAT32}],", "");
    let text = export(&lacking, "SELECT fare FROM taxi INTO board", &[(0, 2), (2, 3)]).unwrap();
    let expected = "# Two routes.\nquery:\n  - \"SELECT fare FROM taxi INTO board\"\n\n# The board.\nsinks:\n  - {name: board, \
        host: \"hub:80\", type: File, schema: [{name: fare, type: FLOAT32}], config: {file_path: o, output_format: CSV}, \
        parser_config: {}}\nlogical:";
    assert!(text.starts_with(expected) && text.contains("# fast"), "{text}");
}

#[test]
fn an_older_file_and_shared_lists_are_written_anew_with_their_settings() {
    let text = export(WORKERS, QUERY, &[(0, 2), (2, 3)]).unwrap();
    for part in [
        "max_operators: 2",
        "emit_rate 25",
        "output_format: CSV",
        "finishes: NONE",
        "SEQUENCE UINT64 0 ",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!["capacity", "grpc", "sourceConfig"].iter().any(|old| text.contains(old)), "{text}");
    let shared =
        CURRENT.replace("downstream: [hub:80]", "config: {n: 1}, downstream: &up [hub:80]");
    let text = export(&shared, QUERY, &[(0, 2), (2, 3)]).unwrap();
    assert!(
        text.contains("data_address: \"left:90\", downstream: [], config: {\"n\": 1}}")
            && text.contains("file_path: i"),
        "{text}"
    );
    assert!(export(own::CITY, QUERY, &[(0, 2), (2, 3)]).unwrap().contains("type: Generator"));
}

#[test]
fn a_cycle_is_refused_with_its_nodes() {
    let said = export(CURRENT, QUERY, &[(0, 1), (0, 2), (1, 3), (2, 0)]).unwrap_err().to_string();
    assert!(said.contains("has \"car:80\" to \"right:80\" to \"car:80\""), "{said}");
    assert!(export(CURRENT, QUERY, &[(0, 1), (0, 2), (1, 3), (2, 1)]).is_ok());
}
