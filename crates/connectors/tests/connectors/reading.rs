//! CSV and JSON Lines as rows.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const CLEAN: [&str; 2] = ["1|Köln|2.5", "2|Bonn|∅"];

#[track_caller]
fn assert_rows(columns: &str, bytes: impl AsRef<[u8]>, expected: &[&str], bad: u64) {
    let (pieces, shown) = (read(&schema(columns), &bytes), String::from_utf8_lossy(bytes.as_ref()));
    let pieces = pieces.unwrap_or_else(|error| panic!("{error}\n{shown:.200}"));
    let complaints: Vec<_> = pieces.iter().map(|it| &it.complaints).collect();
    assert_eq!(rows(&pieces), expected, "{shown:.200}\n{complaints:?}");
    assert_eq!(malformed(&pieces), bad, "{shown:.200}\n{complaints:?}");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for text in [
        "1,Köln,2.5\n2,Bonn,",
        "\u{FEFF}ts,place,level\r\n1,Köln,2.5\r\n\r\n2,Bonn,\r\n,,\r\n\x1A",
        "ts,place,level\r1,Köln,2.5\r2,Bonn,NULL\r",
        "LEVEL, note, Place ,TS\n 2.5 ,\"a,\nb\", \"Köln\" ,1\n,x,Bonn,2.0\n",
        "air$ts:UINT64,air$place:VARSIZED,air$level:FLOAT64:NULLABLE\n1,Köln,2.5\n2,Bonn,\n",
        "sep=;\nAir in March;;\n\nts;place;level\n1;Köln;2,5\n2;Bonn;\n",
        "sep=;\n1;Köln;2,5\n2;Bonn;\n",
        "1\tKöln\t2,5\n2\tBonn\t\n",
        "# ts,place,level\n1,Köln,\"2,5\",\n# calibrated\n2,Bonn,,\n",
        "ts|place|level\n1|Köln|2.5\nts|place|level\n2|Bonn|\n",
        "{\"ts\":1,\"place\":\"K\\u00f6ln\",\"level\":2.5,\"x\":[{}]}\n\n{\"PLACE\":\"Bonn\",\"ts\":\"2\"}",
    ] {
        assert_rows(AIR, text, &CLEAN, 0);
        let units = || text.encode_utf16();
        assert_rows(AIR, units().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &CLEAN, 0);
    }
    assert_rows(AIR, b"1,K\xF6ln,2.5\n2,Bonn,\n", &CLEAN, 0);
}

#[test]
fn every_type_is_read_to_its_limits() {
    let columns = "a:int8 b:int64 c:uint64 d:float32 e:boolean f:char";
    let text = "-128,-9223372036854775808,18446744073709551615,0.1,TRUE,ä\n127,1e3,0,-2,0,\n\
                128,0,0,0,1,a\n0,0,-1,0,1,a\n0,0,18446744073709551616,0,1,a\n0,1.5,0,0,1,a\n\
                0,0,0,1e39,1,a\n0,0,0,NaN,1,a\n0,0,0,0,2,a\n0,0,0,0,1,ab\n,0,0,0,1,a\n";
    let good =
        ["-128|-9223372036854775808|18446744073709551615|0.1|true|ä", "127|1000|0|-2.0|false|"];
    assert_rows(columns, text, &good, 9);
    let json = r#"{"a":1,"b":-2,"c":18446744073709551615,"d":3,"e":1,"f":7}
{"a":true,"b":0,"c":0,"d":0,"e":true,"f":"a"}
{"a":[1],"b":0,"c":0,"d":0,"e":true,"f":"a"}
{"a":null,"b":0,"c":0,"d":0,"e":true,"f":"a"}
{"a":1}
{"a":1,"b":0,"c":0,"d":0,"e":true,"f":"a"} x
[1]"#;
    assert_rows(columns, json, &["1|-2|18446744073709551615|3.0|true|7"], 6);
}

#[test]
fn a_decimal_mark_is_never_guessed_against_the_file() {
    assert_rows("a:float64 b:int32", "1.234;1.000\n2,5;7\n", &["1234.0|1000", "2.5|7"], 0);
    assert_rows("a:float64 b:int32", "1,234\t1,000\n2.5\t7\n", &["1234.0|1000", "2.5|7"], 0);
    assert_rows("a:float64 b:int32", "a\tb\n1,234\t1\n", &[], 1);
    assert_rows("a:varsized b:float64", "x;2,5\n", &["x|2.5"], 0);
    assert_rows("a:float64", "a\n2,5\n", &["2.5"], 0);
    assert_rows("a:float64", "2,5\n", &[], 1);
}

#[test]
fn no_data_row_is_taken_for_a_header() {
    assert_rows(
        "name:varsized city:varsized",
        "Ada,London\nname,city\n",
        &["Ada|London", "name|city"],
        0,
    );
    assert_rows("name:varsized n:int8", "name,1\n", &["name|1"], 0);
    assert_rows("name:varsized n:int8", "{3f2a},1\n#2,2\n", &["{3f2a}|1", "#2|2"], 0);
    assert_rows("a:int8?", "\n1\n\n2\n", &["∅", "1", "∅", "2"], 0);
    assert_rows("a:int8? b:int8?", ",\n\n1,\n", &["∅|∅", "1|∅"], 0);
    assert_rows(AIR, "oops\n1,Köln,x\n2,Bonn,\n", &CLEAN[1..], 2);
    assert_rows(AIR, "", &[], 0);
    assert_rows(AIR, "ts,place,level", &[], 0);
}

#[test]
fn a_file_that_would_be_misread_is_refused() {
    for (text, words) in [
        (
            "\nts,place,levle\n1,a,2\n",
            "line 2: the header has no column \"level\" (is it \"levle\"?)",
        ),
        ("when,where,what\n1,a,2\n", "no column \"ts\""),
        ("ts,place,level,Level\n", "\"level\" twice"),
        ("[{\"ts\": 1}]", "not JSON Lines"),
        ("{\n  \"ts\": 1\n}", "not JSON Lines"),
        ("PK\x03\x04", "workbook"),
        ("\x7FELF\x02\x01\x01\0\0", "not text"),
    ] {
        assert_refused(read(&schema(AIR), text), words);
    }
    assert_refused(read(&schema("name:varsized city:varsized"), "town,name\nBonn,Ada"), "\"city\"");
}

#[test]
fn malformed_rows_are_named_and_take_no_others_along() {
    let text = "1,\"two\nlines\",1\nx,a,1\n3,\"open,1\n4,b,1\n5,\"c\",1\n6,d\n7,\"e,1\n8,f,1";
    let pieces = read(&schema(AIR), text).unwrap();
    assert_eq!(rows(&pieces), ["1|two\nlines|1.0", "4|b|1.0", "5|c|1.0", "8|f|1.0"]);
    assert_eq!(pieces[0].malformed, 4);
    assert_eq!(
        pieces[0].complaints,
        [
            "in, line 3: column \"ts\": \"x\" is not a whole number from 0 to 18446744073709551615",
            "in, line 4: this quote is never closed",
            "in, line 7: it has 2 cells, and the stream has 3 columns"
        ]
    );
    let long = format!("1,Köln,2.5\r\n9,{},1\r\n2,Bonn,\r\nx,y,1", "x".repeat(1_200_000));
    let pieces = read(&schema(AIR), long).unwrap();
    assert_eq!(rows(&pieces), CLEAN);
    assert_eq!(pieces[0].complaints[0], "in, line 2: it is longer than 1 MiB");
    assert!(pieces[0].complaints[1].starts_with("in, line 4"));
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_inputs_of_nebulastreams_cases_read_cell_for_cell() {
    let data = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA must name the data folder");
    let cases = fs::read_to_string(format!("{data}/nebulastream/sql-cases.jsonl")).unwrap();
    let list = |value: &serde_json::Value| value.as_array().unwrap().clone();
    let streams = |case| list(&serde_json::from_str::<serde_json::Value>(case).unwrap()["streams"]);
    for stream in cases.lines().flat_map(streams) {
        let column = |it: &serde_json::Value| {
            let mark = if it["nullable"] == true { "?" } else { "" };
            format!("{}:{}{mark}", it["name"].as_str().unwrap(), it["type"].as_str().unwrap())
        };
        let columns =
            schema(&list(&stream["schema"]).iter().map(column).collect::<Vec<_>>().join(" "));
        for text in list(&stream["files"]).iter().map(|it| it.as_str().unwrap()) {
            let rows = rows(&read(&columns, text).unwrap());
            assert_eq!(rows.len(), text.lines().count(), "{text}");
            let written = text.lines().flat_map(|line| line.split(','));
            for (read, written) in rows.iter().flat_map(|row| row.split('|')).zip(written) {
                let number = |cell: &str| cell.parse::<f32>().ok();
                let is_same = read == written
                    || [("∅", ""), ("true", "1"), ("false", "0")].contains(&(read, written))
                    || read.contains(['.', 'e'])
                        && number(read).is_some()
                        && number(read) == number(written);
                assert!(is_same, "{written} became {read}");
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_at_most_a_record_to_a_line_or_is_refused_by_name(
        text in "(ts|place|level|1|,|,|;|\t|\"|\n|\r| |\\.|ä|\\{|\\}|:|#|\u{FEFF}){0,30}",
    ) {
        match read(&schema(AIR), &text) {
            Ok(pieces) => {
                let records = rows(&pieces).len() + malformed(&pieces) as usize;
                prop_assert!(records <= text.split(['\n', '\r']).count());
            }
            Err(error) => prop_assert!(error.to_string().starts_with("in, line ")),
        }
    }
}
