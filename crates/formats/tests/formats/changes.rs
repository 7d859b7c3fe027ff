//! Files of changes, as people save them.

use tributary_formats::{ChangeFile, MobilityTrace, NodeTable, TableOptions, write_changed_table};
use tributary_model::{Change, Node, Topology};

fn parse(text: &str) -> Result<ChangeFile, String> {
    let table = NodeTable::parse("n.csv", "id,x,y\na,0,0".into(), &TableOptions::new()).unwrap();
    ChangeFile::parse("c.jsonl", text.into(), &table).map_err(|error| error.to_string())
}

#[test]
fn comment_lines_stand_between_changes() {
    let text = "# The 19\" rack\n{\"op\": \"drain-node\", \"id\": \"NaN\"} // first\r\n\
                // {\"op\": \"remove-node\", \"id\": \"a\"}\n{\"op\": \"remove-node\", \"id\": \"#b\"}";
    let file = parse(text).unwrap();
    assert_eq!(file.changes, [Change::drain_node("NaN"), Change::remove_node("#b")]);
    assert_eq!(file.lines, [2, 4]);
}

#[test]
fn nesting_is_limited() {
    let error = parse(&format!("{{\"op\": {}", "[".repeat(1000))).unwrap_err();
    assert!(error.contains("recursion limit"), "{error}");
}

#[test]
fn a_mobility_trace_is_told_from_changes_in_any_encoding() {
    let trace = r#"{"topology_updates": []}"#;
    let utf16: Vec<u8> = trace.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(MobilityTrace::is_in(&utf16));
    assert!(parse(trace).unwrap_err().contains("this is a mobility trace"));
}

#[test]
fn a_changed_table_names_the_coordinates_that_pandas_numbered() {
    let table = NodeTable::parse("n.csv", ",0,1\na,1.5,2".into(), &TableOptions::new()).unwrap();
    let changed = Topology::new([Node::new("a").at([1.5, 2.0]).capacity(3.0)]).unwrap();
    let mut text = Vec::new();
    write_changed_table(&table, &changed, &Default::default(), &mut text).unwrap();
    assert_eq!(String::from_utf8(text).unwrap(), ",x,y,capacity\na,1.5,2,3\n");
}
