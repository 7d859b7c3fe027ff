//! Results in files, in pipes and on standard output.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, Float64Array, StringArray};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const ROWS: &str = "1,\"a,b\",0.1\n2,'=1+1,\n3,,1e21\n";

fn started(duty: &SinkDuty, columns: &str, files: &Files, is_first: bool) -> Writer {
    let mut writer = writer_of(duty, &schema(columns), files).unwrap();
    writer.start(is_first, &|| true).unwrap();
    writer
}

fn put(writer: &mut Writer, text: &str, missing: &[&str]) {
    let missing: Vec<_> = missing.iter().map(|it| it.to_string()).collect();
    writer.write(&results(&batch(AIR, text), &missing), &|| true).unwrap();
}

fn text_of(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn rows_are_spelt_with_the_sources_that_they_miss() {
    let (folder, files) = folder_with("");
    let mut wide = file_sink("wide", RowFormat::Csv);
    wide.spec.missing_column = true;
    for duty in [file_sink("csv", RowFormat::Csv), wide, file_sink("json", RowFormat::JsonLines)] {
        let mut writer = started(&duty, AIR, &files, true);
        put(&mut writer, ROWS, &[]);
        put(&mut writer, "4,d,-4", &["s1", "s2"]);
    }
    assert_eq!(
        text_of(&folder, "csv"),
        "ts,place,level\n1,\"a,b\",0.1\n2,'=1+1,\n3,\"\",1e21\n4,d,-4.0\n"
    );
    assert!(text_of(&folder, "wide").starts_with("ts,place,level,missing\n1,\"a,b\",0.1,\n"));
    assert!(text_of(&folder, "wide").ends_with("\n4,d,-4.0,\"s1;s2\"\n"));
    assert_eq!(
        text_of(&folder, "json"),
        r#"{"ts":1,"place":"a,b","level":0.1}
{"ts":2,"place":"=1+1","level":null}
{"ts":3,"place":"","level":1e21}
{"ts":4,"place":"d","level":-4.0,"_missing":["s1","s2"]}
"#
    );
}

#[test]
fn json_has_no_number_that_is_not_finite() {
    let (folder, files) = folder_with("");
    let numbers = Float64Array::from(vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
    let batch = RecordBatch::try_from_iter([("a", Arc::new(numbers) as ArrayRef)]).unwrap();
    let mut writer = started(&file_sink("out", RowFormat::JsonLines), "a:float64", &files, true);
    writer.write(&results(&batch, &[]), &|| true).unwrap();
    assert_eq!(text_of(&folder, "out"), "{\"a\":null}\n".repeat(3));
}

#[test]
fn only_the_first_start_empties_a_file_and_a_later_one_mends_it() {
    let (folder, files) = folder_with("ts,place,level\n1,a,1.0\n2,b,1");
    let duty = file_sink("in", RowFormat::Csv);
    drop(writer_of(&duty, &schema(AIR), &files).unwrap());
    drop(writer_of(&file_sink("new", RowFormat::Csv), &schema(AIR), &files).unwrap());
    assert!(text_of(&folder, "in").ends_with("2,b,1") && !folder.path().join("new").exists());
    put(&mut started(&duty, AIR, &files, false), "2,b,12", &[]);
    assert_eq!(text_of(&folder, "in"), "ts,place,level\n1,a,1.0\n2,b,12.0\n");
    let mut again = started(&duty, AIR, &files, true);
    assert!(text_of(&folder, "in").ends_with("1,a,1.0\n"), "the run has emptied its own rows");
    again.retire();
    drop(again);
    started(&duty, AIR, &files, true);
    started(&file_sink("new", RowFormat::Csv), AIR, &files, false);
    assert_eq!([text_of(&folder, "in"), text_of(&folder, "new")], ["ts,place,level\n"; 2]);
}

#[test]
fn queries_share_a_file_only_if_it_stays_readable() {
    let (folder, files) = folder_with("");
    let (csv, json) = (file_sink("out", RowFormat::Csv), file_sink("log", RowFormat::JsonLines));
    let mut first = started(&csv, AIR, &files, true);
    put(&mut first, "1,a,1", &[]);
    put(&mut started(&csv, AIR, &files, true), "2,b,2", &[]);
    assert_eq!(text_of(&folder, "out"), "ts,place,level\n1,a,1.0\n2,b,2.0\n");
    assert_refused(writer_of(&csv, &schema("a:int8"), &files), "other columns");
    let _log = started(&json, AIR, &files, true);
    started(&json, "a:int8", &files, true);
}

#[test]
fn a_sink_that_appends_keeps_even_an_unfinished_line() {
    let (folder, files) = folder_with("ts,place,level\n1,a,1.0");
    let duty =
        sink(Output::File(FileOutput { path: "in".into(), format: RowFormat::Csv, append: true }));
    put(&mut started(&duty, AIR, &files, true), "2,b,2", &[]);
    assert_eq!(text_of(&folder, "in"), "ts,place,level\n1,a,1.0\n2,b,2.0\n");
}

#[test]
fn what_cannot_be_written_is_an_error() {
    let (folder, files) = (tempdir().unwrap(), Files::new(None).unwrap());
    let prepare = |path: &str| {
        let folder = folder.path().to_str().map(String::from);
        writer_of(&SinkDuty { folder, ..file_sink(path, RowFormat::Csv) }, &schema(AIR), &files)
    };
    assert_refused(prepare("."), "it is a folder");
    assert_refused(prepare("absent/out"), "its folder does not exist");
    let mut full = prepare("/dev/full").unwrap();
    full.start(true, &|| true).unwrap();
    assert_refused(full.write(&results(&batch(AIR, ROWS), &[]), &|| true), "No space left");
}

#[test]
fn a_pipe_holds_the_sink_back_and_gets_whole_lines() {
    let (folder, files) = folder_with("");
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_refused(check_source(&file_source("pipe"), &schema(AIR), &files), "use tcp");
    let mut writer = started(&file_sink("pipe", RowFormat::Csv), AIR, &files, true);
    assert!(writer.notices().take()[0].contains("waits for a reader"));
    let line = format!("1,{},2.0", "x".repeat(1000));
    let many = batch(AIR, &format!("{line}\n").repeat(500));
    assert_refused(writer.write(&results(&many, &[]), &|| false), "stopped");

    let reader = std::thread::spawn(move || {
        let lines = BufReader::new(fs::File::open(pipe).unwrap()).lines();
        lines.take(501).collect::<Result<Vec<_>, _>>().unwrap()
    });
    let since = Instant::now();
    let keep_going = || since.elapsed() < DEADLINE;
    writer.write(&results(&many, &[]), &keep_going).unwrap();
    let lines = reader.join().unwrap();
    assert!(lines[0] == "ts,place,level" && lines[1..] == vec![line; 500]);
    assert_refused(writer.write(&results(&many, &[]), &keep_going), "Broken pipe");
}

/// The test runs itself in a process of its own, to read what it prints.
#[test]
fn printed_lines_say_whose_they_are_and_what_they_miss() {
    const AS_CHILD: &str = "TRIBUTARY_TEST_PRINTS";
    if std::env::var_os(AS_CHILD).is_some() {
        let (duty, files) = (sink(Output::Print), Files::new(None).unwrap());
        let labelled = |query: &str| {
            let (duty, columns) = (SinkDuty { query: query.into(), ..duty.clone() }, schema(AIR));
            let printing = Printing { is_labelled: true, to_stderr: true };
            Writer::prepare(&SinkSetup { printing, ..setup(&duty, &columns, &[], &files) }).unwrap()
        };
        for mut writer in [
            writer_of(&duty, &schema(AIR), &files).unwrap(),
            labelled("alerts"),
            labelled("=A1,+2"),
        ] {
            writer.start(true, &|| true).unwrap();
            put(&mut writer, "1,a,1", &["s1", "s2"]);
        }
        return;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .arg("printed_lines_say")
        .env(AS_CHILD, "1")
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(out.contains("ts,place,level\n1,a,1.0  # missing: s1, s2\n"), "{out}");
    assert!(
        error.starts_with(
            "alerts: ts,place,level\nalerts: 1,a,1.0  # missing: s1, s2\n'=A1 +2: ts,"
        ),
        "{error}"
    );
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_a_sink_writes_a_source_reads_back(
        rows in prop::collection::vec(
            ("[-a1 ,;|\t\"'=#{\n\rä\u{FEFF}\x1A]{0,6}", prop::num::f32::NORMAL, prop::num::f64::NORMAL), 1..5),
        format in prop::sample::select(&[RowFormat::Csv, RowFormat::JsonLines][..]),
    ) {
        const COLUMNS: &str = "a:varsized b:float32 c:float64";
        let arrays: [(_, ArrayRef, _); 3] = [
            ("a", Arc::new(StringArray::from_iter_values(rows.iter().map(|it| &it.0))), false),
            ("b", Arc::new(Float32Array::from_iter_values(rows.iter().map(|it| it.1))), false),
            ("c", Arc::new(Float64Array::from_iter_values(rows.iter().map(|it| it.2))), false),
        ];
        let written = RecordBatch::try_from_iter_with_nullable(arrays).unwrap();
        let (folder, files) = folder_with("");
        started(&file_sink("in", format), COLUMNS, &files, true).write(&results(&written, &[]), &|| true).unwrap();
        prop_assert_eq!(batch(COLUMNS, &text_of(&folder, "in")), written);
    }
}
