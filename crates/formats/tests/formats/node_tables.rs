//! Node tables as people save them, and the messages for those that cannot be read.

use tributary_formats::{Field, NodeTable, TableOptions, write_node_table};
use tributary_text::table::DecimalMark;

const CLEAN: &str = "id,x,y,capacity,weight\nsink,0.5,-2.25,1500,0\n007,10,3.5,0,2\nköln,-4,8,,1\n";

fn parse(bytes: impl AsRef<[u8]>, options: &TableOptions) -> Result<NodeTable, String> {
    NodeTable::parse("t.csv", bytes.as_ref().to_vec(), options).map_err(|error| error.to_string())
}

/// The table in its clean form, and the notes.
#[track_caller]
fn read_with(bytes: impl AsRef<[u8]>, options: &TableOptions) -> (String, String) {
    let (table, mut out) = (parse(bytes, options).unwrap(), Vec::new());
    write_node_table(&mut out, table.topology(), &Default::default()).unwrap();
    (String::from_utf8(out).unwrap(), table.notes().join("\n"))
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> (String, String) {
    read_with(bytes, &TableOptions::new())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} not all in: {text}");
}

fn columns(pairs: &[(&str, &str)]) -> TableOptions {
    pairs
        .iter()
        .fold(TableOptions::new(), |it, (field, name)| it.column(field.parse().unwrap(), *name))
}

#[test]
fn dialects_read_like_the_clean_table() {
    let rows = CLEAN.split_once('\n').unwrap().1;
    let semicolons = CLEAN.replace(',', ";");
    for text in [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n") + "\x1A",
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n,,,,,,\n\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("1500", "\"1,500\"").replace("007", "=\"007\""),
        CLEAN.replace("0.5,-2.25", "\"0,5\",\"−2,25\"").replace("3.5", "\"3,5\""),
        semicolons.replace('.', ",").replace("1500", "1.500"),
        format!("sep=;\r\n{semicolons}"),
        format!("\u{FEFF}{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        format!("Nodes by id with x y capacity weight, 2024\n\"Draft\" copy,,\n\n{CLEAN}"),
        format!("# id, x, y and so on\n{CLEAN}# the end\n"),
        format!("# {CLEAN}"),
        format!("Name,X (ms),y_ms,\"Capacity\n[rows/s]\", WEIGHT \n{rows}"),
        format!(",x,y,capacity,weight\n{rows}"),
        format!("sensor,x0,x1,capacity,weight\n{rows}"),
        "id  x (ms)\ty capacity weight\n sink 0.5 -2.25 1500 0 \n007 10 3.5 0 2\nköln -4 8 \"\" 1".into(),
        ",weight,note,y,id,capacity,x\n0,0,\"a,\n\"\"b\",-2.25,sink,1500,.5\n1,2,,3.5,007,0,1e1\n2,1,c,+8,köln,,-4".into(),
    ] {
        assert_eq!(read(&text).0, CLEAN, "{text}");
    }
}

#[test]
fn encodings_read_like_utf8() {
    for text in [CLEAN.to_owned(), format!("\u{FEFF}{CLEAN}")] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(read(text.encode_utf16().flat_map(order).collect::<Vec<_>>()).0, CLEAN);
        }
    }
    let (table, notes) = read(CLEAN.chars().map(|it| it as u8).collect::<Vec<_>>());
    assert_eq!(table, CLEAN);
    assert_has(&notes, &["Windows-1252"]);
}

#[test]
fn errors_name_place_cause_and_remedy() {
    let long_id = format!("id,x,y\n{},1,2", "a".repeat(1025));
    let wide = format!("id,x,y{}\na,1,2\n", ",c".repeat(1022));
    let axes: Vec<String> = (1..=65).map(|axis| format!("x{axis}")).collect();
    for (text, parts) in [
        (" \n", &["t.csv: the file is empty"][..]),
        ("id,x,y\n", &["no nodes"]),
        ("# nothing\n", &["no table"]),
        ("PK\x03\x04", &["ZIP, which is not read", "CSV"]),
        ("{\"nodes\": []}", &["JSON"]),
        (
            "id,x,y\r\na,1,2\r\n\r\nb,1,2\r\na,3,4",
            &["t.csv, line 5, column 1", "duplicate", "line 2"],
        ),
        ("id,x,y\r\"a\rb\",1,2\rc,NaN,2", &["line 4, column 2 (\"x\")", "not a finite number"]),
        ("id,x,y,capacity\na,1,2,inf", &["column 4", "empty for no limit"]),
        ("id,x,y,capacity\na,1,2,-1", &["negative"]),
        ("id,x,y,weight\na,1,2,1e16", &["too large"]),
        ("id,x,y,slots\na,1,2,1.5", &["whole number"]),
        ("id,x,y\na,1,", &["line 2, column 3", "missing"]),
        ("id,x,y\n,1,2", &["id is missing"]),
        ("id,lat,lon\na,91,0", &["between -90 and 90"]),
        ("id,x,y,capcity\na,1,2,3", &["line 1", "--column capacity=\"capcity\""]),
        ("id,x,y,max_capacity\na,1,2,3", &["looks like capacity"]),
        ("id,x,y,wieght\na,1,2,3", &["looks like weight"]),
        ("id,lattitude,lon\na,1,2", &["no lat column", "\"lattitude\" the latitude"]),
        ("id,x,capacity\na,1,2", &["no y column", "--column y=NAME"]),
        ("a,b,c\nn,1,2", &["no x column", "\"a\", \"b\", \"c\""]),
        ("id,x1,x2,x4\na,1,2,3", &["no z column"]),
        ("id,x,y,X\na,1,2,3", &["columns 2", "and 4", "--column x=4"]),
        ("id;x;y\na;1,234;2", &["line 2, column 2", "1234 or 1.234", "--decimal"]),
        ("id;x;y\na;1,5;2.5", &["column 3", "--decimal"]),
        ("id,x,y\na,1,5,2,5", &["line 2", "5 cells", "header has 3"]),
        ("id,x,y,capacity\na,1,2,3\nb,1,2", &["line 3", "3 cells"]),
        ("id,x,y\na,1,2\n\"b,1,2\n", &["line 3", "never closed"]),
        ("id,x,y\na,1,2\n\"b\"c,1,2\n", &["line 3", "closing quote"]),
        ("a,1,2\nid,x,y\nz,3,4", &["line 1", "before the header"]),
        ("id,x,y\n,ms,ms\na,1,2", &["line 2", "units"]),
        ("id,x,y\na,1,2\nb,3,4\nTotal,4,6", &["line 4", "sums"]),
        ("a,1.5,2.5,3.5,4.5\n", &["no header", "--column x=2"]),
        (&long_id, &["1024 bytes"]),
        (&wide, &["line 1", "1024 cells"]),
        (&axes.join(","), &["at most 64"]),
    ] {
        assert_has(&parse(text, &TableOptions::new()).expect_err(text), parts);
    }
}

#[test]
fn headerless_tables_say_how_they_were_read() {
    for (text, start, note) in [
        ("0 20 -279\n1 26 -17\n", "id,x,y,capacity,weight\n0,20,-279,", "1 as id, 2 as x, 3 as y"),
        ("5.7,2.4,5.6\n-2.8,-3,-5\n", "id,x,y,z,capacity,weight\n0,5.7,", "numbered the nodes"),
        (
            "a.edu 34.4285 -119.722\n",
            "id,lat,lon,capacity,weight\na.edu,34.4285,-119.722,",
            "--column x=2",
        ),
        ("n1 34.4 -119.7\n", "id,x,y,", "--column lat=2 --column lon=3"),
        ("1 1,5 2,5\n2 3,5 4\nsink 0 0\n", "id,x,y,capacity,weight\n1,1.5,2.5,", "decimal"),
        ("n1,0.5,2,30,4\nn2,1,1,,1\n", "id,x,y,capacity,weight\nn1,0.5,2,30,4", "5 as weight"),
        ("Export 2024\nn1;0,5;2\nn2;1;1\n", "id,x,y,capacity,weight\nn1,0.5,2,", "1 line above"),
        (",0,1\n0,1.5,2.5\n", "id,x,y,capacity,weight\n0,1.5,2.5,", "index"),
    ] {
        let (table, notes) = read(text);
        assert!(table.starts_with(start), "{table}");
        assert_has(&notes, &[note]);
    }
    let swapped = read_with("a.edu 1 2 3\n", &columns(&[("x", "3"), ("y", "2"), ("slots", "4")])).0;
    assert_eq!(swapped, "id,x,y,capacity,weight,slots\na.edu,2,1,,1,3\n");
}

#[test]
fn assumptions_are_noted_once() {
    assert_eq!(read("id,x,y,capacity,weight\na,1,2,3,4").1, "");
    assert_has(&read(CLEAN).1, &["empty for 1 of 3 nodes", "unlimited", "--capacity N"]);
    assert_has(&read("id,x,y,cpu\na,1,2,3").1, &["no capacity column", "\"cpu\""]);
    assert!(read("id,x,y,address,cpu,note\na,1,2,10.0.0.1,3,").1.ends_with("one of \"cpu\""));
    assert_has(&read("id,x,y\na,1,2\n#2,3,4").1, &["1 comment", "line 3"]);
    assert_has(&read("id,lat,lon,height (m)\na,1,2,300").1, &["elevation", "100 km per ms"]);
    let (table, notes) = read("id,x (s),y (s)\na,0.5,2");
    assert!(table.ends_with("a,500,2000,,1\n"));
    assert_eq!(notes.matches("converted s").count(), 1);
}

#[test]
fn options_settle_what_the_table_leaves_open() {
    let row = |text: &str, options| read_with(text, &options).0.lines().nth(1).unwrap().to_owned();
    let new = TableOptions::new;
    assert_eq!(row("id,x,y,capacity\na,1,2,", new().capacity(7.0).weight(0.0)), "a,1,2,7,0");
    assert_eq!(row("id,x,y,capacity\na,1,2,0", new().capacity(7.0)), "a,1,2,0,1");
    assert_eq!(row("id,x,y,capacity,CPU\na,1,2,3,4", columns(&[("capacity", "cpu")])), "a,1,2,4,1");
    assert_eq!(row("id,x,y,capcity\na,1,2,3", columns(&[("capacity", "")])), "a,1,2,,1");
    assert_eq!(row("id,x,y,lat,lon\na,1,2,3,350.1", columns(&[("lat", "lat")])), "a,3,-9.9,,1");
    assert_eq!(row("id;x;y\na;1,234;2", new().decimal(DecimalMark::Comma)), "a,1.234,2,,1");
    assert_eq!(row("id;x;y\na;1,234;2", new().decimal(DecimalMark::Point)), "a,1234,2,,1");

    let poles = parse("id,lat,lon\na,0,0\nb,90,0", &new().km_per_ms(200.0)).unwrap();
    let latency = poles.topology().latency_ms(poles.find("a").unwrap(), poles.find("b").unwrap());
    assert!((latency - 50.04).abs() < 0.01);
}

#[test]
fn bad_options_are_errors() {
    for (options, part) in [
        (TableOptions::new().capacity(f64::NAN), "--capacity"),
        (TableOptions::new().weight(-1.0), "--weight"),
        (TableOptions::new().km_per_ms(0.0), "--km-per-ms"),
        (TableOptions::new().column(Field::Axis(0), "x"), "not a field"),
        (columns(&[("weight", "wieght")]), "did you mean \"weight\""),
        (columns(&[("x", "x"), ("lat", "y")]), "both"),
    ] {
        assert_has(&parse(CLEAN, &options).unwrap_err(), &[part]);
    }
    assert_has(&"capcity".parse::<Field>().unwrap_err().to_string(), &["\"capacity\"", "slots"]);
}

#[test]
fn options_fall_back_and_survive_json() {
    let stored = columns(&[("lat", "a"), ("x4", "b"), ("weight", "w")]).capacity(1.0).weight(2.0);
    let json = serde_json::to_string(&stored).unwrap();
    assert_eq!(
        json,
        r#"{"columns":{"x4":"b","lat":"a","weight":"w"},"capacity":1.0,"weight":2.0}"#
    );
    let plan = tributary_formats::PlanOptions {
        table: serde_json::from_str(&json).unwrap(),
        ..Default::default()
    };
    let merged = plan.reading(columns(&[("x", "c")]).capacity(5.0));
    assert_eq!(
        merged,
        columns(&[("x", "c"), ("x4", "b"), ("weight", "w")]).capacity(5.0).weight(2.0)
    );
}

#[test]
fn a_missing_sink_suggests_the_near_miss() {
    let error = parse(CLEAN, &TableOptions::new()).unwrap().find("Snik").unwrap_err();
    assert_has(&error.to_string(), &["did you mean \"sink\"", "--sink ID"]);
}

#[test]
fn large_tables_read_as_if_from_top_to_bottom() {
    // Most line breaks in the second table lie inside quotes, where chunks are cut wrongly.
    for (id, lines) in [("n", 1), ("\"\n1,2,3,4,5\n\n\n", 5)] {
        let end = if lines > 1 { "\"" } else { "" };
        let rows: String =
            (0..250_000).map(|row| format!("{id}{row}{end},{row},0.5,7,1\n")).collect();
        let text = format!("id,x,y,capacity,weight\n{rows}");
        assert!(read(&text).0 == text);
        let error =
            parse(text + "a,b,0,0,0\n" + &rows + "c,d,0,0,0\n", &TableOptions::new()).unwrap_err();
        assert_has(&error, &[&format!("line {},", 2 + 250_000 * lines)]);
    }
}

#[test]
#[ignore = "needs the published coordinate files, in the folder that TRIBUTARY_DATA names"]
fn published_coordinates_read() {
    let data = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA must name the data folder");
    for (file, header, nodes) in [
        ("king-1740.txt", "id,x,y,c", 1740),
        ("planetlab-latlon-469.txt", "id,lat,lon,", 469),
        ("fit-433-3d.csv", "id,x,y,z,", 433),
    ] {
        let (table, _) = read(std::fs::read(format!("{data}/coords/{file}")).unwrap());
        assert!(table.starts_with(header), "{file}");
        assert_eq!(table.lines().count(), nodes + 1);
    }
}
