//! Files that become a table before they are read, and those that are not read at all.

use std::io::Write;

use tributary_formats::{Frame, Matrix, as_text, read_frame};
use tributary_model::Rows;

use super::*;

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(content).unwrap();
    packer.finish().unwrap()
}

fn read_bytes(bytes: Vec<u8>) -> Result<ScenarioFile, String> {
    let read = read_scenario("net", bytes, SideFiles::new(), &TableOptions::new(), |_| {
        Err("no fit".into())
    });
    read.map_err(|error| error.to_string())
}

fn matrix(name: &str, text: &str) -> Matrix {
    Matrix::parse(name, text.into(), &TableOptions::new()).unwrap()
}

fn pairs(matrix: &Matrix) -> Vec<String> {
    let rows = Rows::of(matrix.measurements());
    let name = |place: u32| rows.labels.get(place as usize);
    rows.pairs().map(|(from, to, ms)| format!("{}>{} {ms}", name(from), name(to))).collect()
}

const NODES: &str = "id,x,y,capacity,zone\n007,0.5,1.234,,\"a,b\"\n'=x,3,4,2,-\n";

#[test]
fn gzip_and_parquet_read_as_their_table_does() {
    let frame = Frame::written_by(|out| out.write_all(NODES.as_bytes())).unwrap();
    let mut parquet = Vec::new();
    frame.write_parquet(&mut parquet).unwrap();
    let (first, rest) = NODES.split_at(30);
    let in_two_members = [gzip(first.as_bytes()), gzip(rest.as_bytes())].concat();
    let typed =
        read_frame("net", &frame, SideFiles::new(), &TableOptions::new(), |_| Err("no fit".into()));
    let packed =
        [in_two_members, gzip(&parquet), parquet.clone()].map(|it| read_bytes(it).unwrap());
    for file in packed.iter().chain([&typed.unwrap()]) {
        assert!(Contents::of(file).has_network_of(Contents::of(&read(NODES))));
        assert_eq!(ids(file), ["007", "=x"]);
    }
    let comma = TableOptions::new().decimal(tributary_text::DecimalMark::Comma);
    let text = as_text("net", parquet.clone(), &comma).unwrap();
    assert_eq!(nodes(&read_with(&text, SideFiles::new(), &comma).unwrap()), nodes(&read(NODES)));
    assert!(
        read_bytes(parquet[..parquet.len() / 2].into()).unwrap_err().contains("this Parquet file")
    );
    assert!(
        read_bytes(gzip(NODES.as_bytes())[..20].into())
            .unwrap_err()
            .contains("damaged or cut short")
    );
}

#[test]
fn a_file_may_not_unpack_to_far_more_than_its_size() {
    let bomb = gzip(&[b'\n'; 1 << 20]).repeat(70);
    assert!(read_bytes(bomb).unwrap_err().contains("unpacks to more than the limit"));
}

#[test]
fn a_markdown_table_keeps_its_lines_and_loses_its_marks() {
    let page = "# Fleet\n\nSome words, 3 or 4.\n\n| id | x | y |\n|:--|--:|--:|\n| **a\\|b** | 0 | 0 |\n| [`c_1`](u) | 3 | 4 |\n\nEnd\n";
    assert_eq!(ids(&read(page)), ["a|b", "c_1"]);
    assert_refused(&page.replace("| 4 |", "| four |"), "line 8, column 3");
    assert_refused(&page.replace("| 4 |", "| 4 | 5 |"), "line 8: this row has more cells");
    assert_said(read(&page.repeat(2)).table().notes(), "the first of 2 Markdown tables");
    let square = "ms | N | S\n---|---|---\nN | - | 20\nS | 21 ms | -\n";
    assert_eq!(pairs(&matrix("page", square)), ["N>S 20", "S>N 21"]);
}

#[test]
fn atlas_results_are_pings_between_addresses() {
    let results = [
        r#"{"prb_id": 1, "type": "ping", "from": "192.0.2.1", "dst_addr": "192.0.2.9", "result": [{"rtt": 4}, {"x": "*"}, {"rtt": 6}, {"rtt": 90, "dup": 1}]}"#,
        r#"{"prb_id": 2, "type": "ping", "from": "", "dst_addr": "192.0.2.9", "avg": -1}"#,
        r#"{"prb_id": 2, "type": "ping", "from": "", "result": [{"error": "dns"}]}"#,
        r#"{"prb_id": 3, "type": "dns", "result": {"rt": 3}}"#,
    ];
    for text in [results.join("\n"), format!("[{}]", results.join(","))] {
        let read = matrix("atlas", &text);
        assert_eq!(pairs(&read), ["192.0.2.1>192.0.2.9 5", "probe-2>192.0.2.9 inf"]);
        assert_said(read.notes(), "left out 1 result of the type \"dns\"");
        assert_said(read.notes(), "left out 1 result without a target");
    }
    assert_refused(results[3], "only ping is read");
}

#[test]
fn fping_is_read_in_each_of_its_forms() {
    for text in [
        "b : 1.0 - 3.0\nc : - - -\n",
        "b   : xmt/rcv/%loss = 3/2/33%, min/avg/max = 1.0/2.0/3.0\r\nc   : xmt/rcv/%loss = 3/0/100%\r\n",
        "[1767225600.1] b : [0], 64 bytes, 2.00 ms (2.00 avg, 0% loss)\n[1767225600.2] c : [0], timed out (NaN avg, 100% loss)\n",
        "b : [0], 64 bytes, 9 ms (9 avg, 0% loss)\n\nb : 2\nc : -\n\n       2 targets\n 0.05 ms (min round trip time)\n",
        "b is alive (2.0 ms)\nICMP Host Unreachable from 10.0.0.1 for ICMP Echo sent to c\nc is unreachable\n",
    ] {
        assert_eq!(
            pairs(&matrix("pings/10.0.0.1.txt", text)),
            ["10.0.0.1>b 2", "10.0.0.1>c inf"],
            "{text}"
        );
    }
    for text in [
        "a b : 2\nb ::1 : 3",
        "a: b : 2\nb: ::1 : 3",
        "a.txt:b : 2\nb.txt:::1 : 3",
        "==> x/a.log <==\nb : 2\n\n==> b <==\n::1 : 3",
    ] {
        assert_eq!(pairs(&matrix("all", text)), ["a>b 2", "b>::1 3"], "{text}");
    }
}

#[test]
fn files_of_different_senders_are_one_measurement() {
    let files = [("a", "b : 2"), ("b", "a : 4"), ("a", "b : 6"), ("b", "a : 8")];
    let joined = |files: &[(&str, &str)]| {
        Matrix::of_history(files.iter().map(|it| matrix(it.0, it.1)).collect()).unwrap()
    };
    assert_eq!(pairs(&joined(&files[..2])), ["a>b 2", "b>a 4"]);
    assert_said(joined(&files).notes(), "each pair's 2 measurements");
}

#[test]
fn a_kind_that_is_not_read_is_named_with_those_that_are() {
    for (content, kind) in [
        (&b"digraph net {\n  a -> b [weight=3];\n}\n"[..], "a Graphviz graph"),
        (b"*vertices 2\n1 a 0.0 0.0 ellipse\n2 b 0.0 0.0 ellipse\n", "a Pajek network"),
        (b"0 1 {'weight': 3}\n1 2 {}\n", "an edge list of networkx"),
        (b"PING a (10.0.0.1) 56(84) bytes of data.\n64 bytes from a: icmp_seq=1 ttl=64 time=0.04 ms\n", "the output of ping"),
        (b"<!DOCTYPE html>\n<html><body><br></body></html>", "an HTML page"),
        (br#"{"type": "FeatureCollection", "features": []}"#, "the keys [\"type\", \"features\"]"),
        (br#"[{"id": "a", "x": 1}]"#, "a JSON list of other objects"),
        (b"{\"a\": 1}\n{\"a\": 2}\n", "JSON with an object on each line"),
        (b"Dear all,\nthe network is down again.\nRegards\n", "a text without"),
        (b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\x01", "Portable Network Graphics"),
        (b"\x80\x04\x95\x10\0\0\0\0\0\0\0}\x94", "a binary file"),
    ] {
        let said = read_bytes(content.into()).unwrap_err();
        assert!(said.contains(kind) && said.contains("not read. Tributary reads tables"), "{said}");
    }
    assert_refused("id,capacity\na,3\nb,4", "there is no x column");
}

#[test]
fn a_table_or_a_scenario_that_only_resembles_another_kind_reads_as_itself() {
    for text in [
        "id,x,y,status\nsink,0,0,host is alive\na,1,2,host is unreachable\n",
        "id,x,y,notes\nsink,0,0,\"specs:\n\ncpu|ram\n---|---\n4|8\n\"\na,1,2,x\n",
        "# fleet\n# GMT offsets below\nid,x,y\nsink,0,0\na,1,2\n",
        "nodes:\n  - id : sink\n    x  : 0\n    y  : 0\n  - id : a\n    x  : 1\n    y  : 2\n",
        r#"{"directed": true, "nodes": [{"id": "sink"}, {"id": "a"}], "links": [{"source": "a", "to": "sink"}]}"#,
    ] {
        assert_eq!(ids(&read(text)), ["sink", "a"], "{text}");
    }
    assert_eq!(ids(&read("|id|x|y|\n|-|-|-|\n|gw<eu>|0|0|\n|<b>a</b>|1|2|\n")), ["gw<eu>", "a"]);
}

#[test]
fn a_long_name_is_refused_before_it_is_repeated() {
    let name = "h".repeat(20_000);
    let neighbours = vec![r#"{"id": "a"}"#; 1000].join(",");
    for text in [
        format!("{name} : {}\n", "1 ".repeat(10_000)),
        format!(
            r#"{{"nodes": [{{"id": "{name}"}}, {{"id": "a"}}], "adjacency": [[{neighbours}], []]}}"#
        ),
    ] {
        assert!(read_bytes(text.into()).unwrap_err().contains("at most 1024 bytes"));
    }
}

#[test]
fn one_odd_weight_does_not_discard_the_others() {
    let graph = |last: &str| {
        let edge = |from, weight: &str| format!("edge [source {from} target 0 weight {weight}]");
        format!(
            "graph [directed 1 node [id 0] node [id 1] node [id 2] {} {}]",
            edge(1, "70"),
            edge(2, last)
        )
    };
    let file = read(&graph("+INF"));
    let links = file.table().topology().links().unwrap();
    assert_eq!(Vec::from_iter(links.map(|link| link.latency_ms)), [70.0]);
    assert!(read_bytes(graph("-3").into()).unwrap_err().contains(r#""weight" cannot be "-3""#));
}

#[test]
fn a_latency_that_no_attribute_of_graphml_has_is_refused() {
    let graph = r#"<graphml><graph edgedefault="undirected"><node id="a"/><node id="b"/><edge source="a" target="b"/></graph></graphml>"#;
    let options = TableOptions::new().column(tributary_formats::Field::Rtt, "NoSuchKey");
    let error = read_with(graph, SideFiles::new(), &options).unwrap_err().to_string();
    assert!(error.contains("there is no such attribute"), "{error}");
}
