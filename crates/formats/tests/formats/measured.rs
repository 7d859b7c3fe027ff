//! Nodes joined to measured latencies, Consul's coordinates, and both written back after changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use tributary_formats::{
    Field, Matrix, NodeTable, Placing, ReadAs, TableOptions, Unit, read_topology,
    write_measurements,
};
use tributary_model::{Columns, Correction, Link, Measured, Node, Topology};
use tributary_text::table::DecimalMark;

const SITES: &str = ",oslo,rome\noslo,0,40\nrome,41,0\n";

/// Stands in for the embedding, which another crate does.
fn fit(placing: Placing) -> Result<(Topology, Vec<String>), String> {
    let Placing { mut nodes, place, measurements, site_latency_ms, measured_only } = placing;
    let (corrections, island) = (BTreeMap::new(), vec![0; 100]);
    let measured =
        Measured { measurements, corrections, place, island, site_latency_ms, measured_only };
    nodes.space.axes = vec![vec![0.0; nodes.ids.len()]];
    nodes.space.measured = Some(Arc::new(measured));
    Ok((nodes.into_topology().unwrap(), Vec::new()))
}

fn read(text: &str, rtt: Option<&str>, options: &TableOptions) -> Result<NodeTable, String> {
    let rtt = rtt.map(|text| Matrix::parse("m.csv", text.into(), options).unwrap());
    read_topology("t.csv", text.into(), rtt, options, fit).map_err(|error| error.to_string())
}

#[track_caller]
fn latency(table: &NodeTable, from: &str, to: &str) -> f64 {
    table.topology().latency_ms(table.find(from).unwrap(), table.find(to).unwrap())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} not all in: {text}");
}

fn changed(table: &NodeTable, topology: &Topology, cells: &[(&str, &str, &str)]) -> String {
    let (mut by_id, mut out) = (BTreeMap::<String, BTreeMap<_, _>>::new(), Vec::new());
    for &(id, title, text) in cells {
        by_id.entry(id.into()).or_default().insert(title.into(), text.into());
    }
    tributary_formats::write_changed_table(table, topology, &by_id, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn a_matrix_is_matched_by_id_by_site_or_by_row() {
    let plain = TableOptions::new();
    for (nodes, matrix) in [
        ("id\nrome\noslo", SITES),
        ("rome\noslo", SITES),
        ("name,address\nrome,10.0.0.1\noslo,10.0.0.2", SITES),
        ("id,x,y\nrome,,\noslo,3,4", SITES),
        ("id,capacity\noslo,1\nrome,2", "0,40\n41,0"),
        ("id,Site\nrome,0\noslo,1\n1,0", "0,1\n0,41\n40,0"),
    ] {
        let table = read(nodes, Some(matrix), &plain).unwrap();
        assert_eq!(
            [latency(&table, "oslo", "rome"), latency(&table, "rome", "oslo")],
            [40.0, 41.0]
        );
    }
    let options = plain.column(Field::Site, "city").site_latency_ms(0.5);
    let table = read("id,city\na,oslo\nb,rome\nc,oslo", Some(SITES), &options).unwrap();
    assert_eq!([latency(&table, "a", "b"), latency(&table, "a", "c")], [40.0, 0.5]);
}

#[test]
fn nodes_that_the_matrix_lacks_are_named() {
    let error = |nodes, matrix| read(nodes, Some(matrix), &TableOptions::new()).unwrap_err();
    assert_has(
        &error("id\noslo\nRome", SITES),
        &["\"Rome\" (did you mean \"rome\"?)", "--column site="],
    );
    assert_has(&error("id,site\na,oslo\nb,roma", SITES), &["line 3", "\"rome\"?", "1 of the 2"]);
    assert_has(&error("id\na\nb\nc", "0,1\n1,0"), &["2 rows for 3 nodes"]);

    let stored = read("id,x,y\noslo,0,0", Some(SITES), &TableOptions::new()).unwrap();
    let json = serde_json::to_string(stored.options()).unwrap();
    let stored: TableOptions = serde_json::from_str(&json).unwrap();
    assert_has(&read("id,x,y\noslo,0,0", None, &stored).unwrap_err(), &["--rtt MATRIX"]);
    assert!(read(SITES, None, &stored).is_ok());
}

#[test]
fn content_tells_a_matrix_from_a_node_table() {
    let is_measured = |text, options: &TableOptions| {
        Columns::of(read(text, None, options).unwrap().topology()).space.measured.is_some()
    };
    let plain = TableOptions::new();
    let noisy = "0.1 5 6 7 8\n5 0.2 6 7 8\n6 6 -1 7 8\n7 7 7 0.1 8\n8 8 8 8 0.3";
    for text in [
        SITES,
        noisy,
        "0,1,2\n1,0,2\n2,2,0",
        "src,dst,ms\na,b,1",
        "a,b,1\nb,c,2",
        "0\n1 0\n2 3 0\n4 5 6 0",
    ] {
        assert!(is_measured(text, &plain), "{text}");
    }
    for text in [
        "id,x,y\na,0,1\nb,1,0",
        "0,0\n3,4",
        "a,0,0\nb,3,0",
        "1,2,3\n4,5,6\n7,8,9",
        "0 20 -9\n1 2 7",
    ] {
        assert!(!is_measured(text, &plain), "{text}");
    }
    let numbered = "0 1 5.5\n0 2 7.5\n1 2 3.5\n2 3 1.5\n3 0 2.5";
    assert_has(&read(numbered, None, &plain).unwrap().notes().join("\n"), &["--read-as pairs"]);
    assert!(is_measured(numbered, &plain.clone().read_as(ReadAs::Pairs)));
    assert!(!is_measured("0,1\n1,0", &plain.read_as(ReadAs::Nodes)));
}

fn consul(entries: &[(&str, &str, f64, f64, f64)]) -> String {
    let entry = |&(node, segment, x, adjustment, error): &(&str, &str, f64, f64, f64)| {
        serde_json::json!({"Node": node, "Segment": segment, "Coord":
            {"Vec": [x, 0, 0, 0, 0, 0, 0, 0], "Height": 0.002, "Adjustment": adjustment, "Error": error}})
    };
    serde_json::Value::from_iter(entries.iter().map(entry)).to_string()
}

#[test]
fn consul_gives_distance_heights_and_adjustments_in_milliseconds() {
    let plain = TableOptions::new();
    let text = consul(&[
        ("a", "", 0.0, 0.001, 0.2),
        ("b", "", 0.05, -0.0005, 0.2),
        ("c", "", 0.01, -0.003, 0.2),
        ("new", "", 0.0, 0.0, 1.5),
    ]);
    let table = read(&text, None, &plain).unwrap();
    assert_eq!([latency(&table, "a", "b"), latency(&table, "a", "c")], [54.5, 13.0]);
    assert_has(&table.notes().join("\n"), &["of 1 node", "1.000 ms"]);
    assert_has(&table.warnings()[0], &["left out 1 node", "\"new\""]);
    let mut nodes = Columns::of(table.topology()).clone();
    nodes.capacity[0] = 3.0;
    let topology = nodes.into_topology().unwrap();
    assert_eq!(read(&changed(&table, &topology, &[]), None, &plain).unwrap().topology(), &topology);

    let two = consul(&[("a", "", 0.1, 0.0, 0.2), ("a", "east", 0.2, 0.0, 0.2)]);
    assert_has(&read(&two, None, &plain).unwrap_err(), &["\"\", \"east\"", "--segment"]);
    assert!(read(&two, None, &plain.clone().segment("")).is_ok());
    assert_has(&read(&two, None, &plain.clone().segment("eats")).unwrap_err(), &["did you mean"]);
    assert_has(&read("[{\"Node\": 1}]", None, &plain).unwrap_err(), &["line 1, column", "Consul"]);
    assert_has(&read("[]", None, &plain).unwrap_err(), &["no node"]);
}

#[test]
fn a_changed_table_keeps_its_columns_and_reads_back_under_the_same_flags() {
    let options = TableOptions::new()
        .column(Field::Capacity, "cores")
        .capacity(10.0)
        .decimal(DecimalMark::Comma);
    let text = "name;x (s);y;cores;address\na;0,017;1,5;4;10.0.0.1\nb;0;0;;10.0.0.2\nc;1;1;2;=x";
    let table = read(text, None, &options).unwrap();
    let topology = Topology::new([
        Node::new("c").at([1000.0, 1.0]).weight(2.5),
        Node::new("a").at([17.0, 1.5]).capacity(4.0),
        Node::new("d").at([2.0, 3.0]).capacity(10.0).slots(0),
    ])
    .unwrap();
    let cells = [("d", "Address", "h,1"), ("a", "tier", "fog"), ("a", "weight", "9")];
    let written = changed(&table, &topology, &cells);
    assert_eq!(
        written,
        "name,x (s),y,cores,address,weight,slots,tier\nc,1,1,unlimited,'=x,\"2,5\",,\n\
         a,\"0,017\",\"1,5\",4,10.0.0.1,1,,fog\nd,\"0,002\",3,10,\"h,1\",1,0,\n"
    );
    assert_eq!(read(&written, None, &options).unwrap().topology(), &topology);

    let kept = "id,x,y,weight\na,1,2,\nb,3,4,1\n";
    let table = read(kept, None, &TableOptions::new()).unwrap();
    assert_eq!(changed(&table, table.topology(), &[]), kept);

    let by_position = TableOptions::new().column(Field::Capacity, "5");
    for (text, options) in [
        ("Lisbon 38.7 -9.1\nOslo 59.9 10.7", TableOptions::new()),
        ("1.5,2\n3,4\n5,6", TableOptions::new()),
        ("a,1.5,2,,7\nb,3,4,,8", by_position),
    ] {
        let table = read(text, None, &options).unwrap();
        let written = changed(&table, table.topology(), &[]);
        assert_eq!(
            read(&written, None, &options).unwrap().topology(),
            table.topology(),
            "{written}"
        );
    }
}

#[test]
fn changed_measurements_read_back_with_their_table() {
    let options = TableOptions::new().unit(Unit::Seconds).decimal(DecimalMark::Comma);
    let matrix = ";lost;oslo;rome\nlost;0;;\noslo;;0;0,0405\nrome;;0,041;0";
    let table = read("id,site\na,oslo\nb,rome", Some(matrix), &options).unwrap();
    let mut nodes = Columns::of(table.topology()).clone();
    let measured = Arc::make_mut(nodes.space.measured.as_mut().unwrap());
    for (id, place) in [("c", 2), ("joined", 4)] {
        nodes.ids.push(id);
        measured.place.push(place);
    }
    let later = [((2, 1), 0.0), ((4, 1), 7.25), ((4, 2), f64::INFINITY), ((3, 1), 9.0)];
    measured.corrections.extend(later.map(|(pair, ms)| (pair, Correction::Remeasured(ms))));
    for column in [&mut nodes.space.axes[0], &mut nodes.weight, &mut nodes.capacity] {
        column.resize(4, column[0]);
    }
    let topology = nodes.into_topology().unwrap();

    let (written, mut pairs) = (changed(&table, &topology, &[]), Vec::new());
    assert_eq!(written, "id,site\na,oslo\nb,rome\nc,rome\njoined,\n");
    write_measurements(&topology, &mut pairs).unwrap();
    let back = read(&written, Some(str::from_utf8(&pairs).unwrap()), &options).unwrap();
    let links = |topology| -> Vec<Link> {
        (0..16).map(|pair| Columns::of(topology).space.link(pair / 4, pair % 4)).collect()
    };
    assert_eq!(links(back.topology()), links(&topology));
    let measurements = &Columns::of(back.topology()).space.measured.as_ref().unwrap().measurements;
    assert_eq!(measurements.labels().collect::<Vec<_>>(), ["lost", "oslo", "rome", "joined"]);

    let alone = read(SITES, None, &TableOptions::new()).unwrap();
    let written = changed(&alone, alone.topology(), &[]);
    assert_eq!(written, "id\noslo\nrome\n");
    assert_eq!(read(&written, Some(SITES), alone.options()).unwrap().topology(), alone.topology());
}
