//! Schemas from samples.

use tributary_connectors::Sample;
use tributary_formats::column_as_yaml;

use super::*;

pub(crate) fn lines(sample: &Sample) -> Vec<String> {
    let remarked = |line, remark: &Option<String>| {
        remark.iter().fold(line, |line, it| format!("{line} # {it}"))
    };
    sample
        .schema()
        .0
        .iter()
        .map(|it| remarked(column_as_yaml(&it.column, &it.extraction), &it.remark))
        .collect()
}

/// The schema, which must read every row of the file.
fn inferred(text: &str, rows: usize) -> Vec<String> {
    let ((folder, files), mut duty) = (folder_with(text), file_source("in"));
    let sample = Sample::of_file(&folder.path().join("in"), 1000).unwrap();
    let (columns, found) = sample.schema();
    duty.spec.columns =
        columns.iter().map(|it| (it.column.name.clone(), it.extraction.clone())).collect();
    let schema: Vec<_> = columns.into_iter().map(|it| it.column).collect();
    let pieces = rest_of(Replay::open(&duty, &schema, &files, 0, Bookmark::default()).unwrap());
    assert_eq!(
        (found, pieces[0].batch.num_rows(), malformed(&pieces)),
        (rows, rows, 0),
        "{pieces:?}"
    );
    lines(&sample)
}

#[test]
fn nested_json_gets_paths_and_short_names() {
    let text = r#"{"id":"007","seen":1767225600,"hz":1767225600,"rx":[{"time":"2026-01-01T00:00:00Z","rssi":-1},{"x":1}],"tx":{"rssi":2},"o":null,"xy":[1,2.5]}
                  {"id":"008","seen":1767225601,"hz":1767225600,"rx":[],"tx":{"rssi":2},"o":{"a.b":NaN,"on":true},"xy":[1,2]}"#;
    let wanted = [
        "{name: id, type: VARSIZED}",
        "{name: seen, type: TIMESTAMP, unit: s}",
        "{name: hz, type: INT64}",
        "{name: time, type: TIMESTAMP, nullable: true, path: \"rx[0].time\"}",
        "{name: rx_rssi, type: INT64, nullable: true, path: \"rx[0].rssi\"}",
        "{name: tx_rssi, type: INT64, path: tx.rssi}",
        "{name: xy_0, type: INT64, path: \"xy[0]\"}",
        "{name: xy_1, type: FLOAT64, path: \"xy[1]\"}",
        "{name: a_b, type: VARSIZED, nullable: true, path: \"o[\\\"a.b\\\"]\"} # no row of the sample has a value",
        "{name: on_, type: BOOLEAN, nullable: true, path: o.on}",
    ];
    assert_eq!(inferred(text, 2), wanted);
}

#[test]
fn csv_gets_its_titles_its_formats_and_the_doubts_about_them() {
    let text = "Export;;;\r\nLogged;Temp (°C);Version;Day\r\n31.01.2026 14:05;21,5;1.2.3;01/02/2026\r\n01.02.2026 09:00;;1.2.4;03/02/2026\r\n";
    let local = "read as UTC; add a timezone if these are local times";
    let wanted = [
        format!("{{name: Logged, type: TIMESTAMP, format: \"%d.%m.%Y %H:%M\"}} # {local}"),
        "{name: Temp_C, type: FLOAT64, nullable: true, path: \"Temp (°C)\"}".into(),
        "{name: Version, type: VARSIZED}".into(),
        format!(
            "{{name: Day, type: TIMESTAMP, format: \"%d/%m/%Y\"}} # the month may come first, as in \"%m/%d/%Y\"; {local}"
        ),
    ];
    assert_eq!(inferred(text, 2), wanted);
    assert_eq!(
        inferred("1767225600000,2\n", 1),
        ["{name: column_1, type: TIMESTAMP}", "{name: column_2, type: INT64}"]
    );
}

#[test]
fn no_rows_give_no_columns_and_only_the_first_time_of_a_part_is_required() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in");
    std::fs::write(&path, "\n").unwrap();
    assert!(Sample::of_file(&path, 9).unwrap().schema().0.is_empty());
    std::fs::write(&path, "{\"at\":1767225600000,\"seen\":1767225600000,\"c\":21}\n".repeat(3))
        .unwrap();
    let wanted = [
        "{name: at, type: TIMESTAMP}",
        "{name: seen, type: TIMESTAMP, nullable: true}",
        "{name: c, type: INT64, nullable: true} # make it FLOAT64 if it can have a fraction",
    ];
    assert_eq!(lines(&Sample::of_file(&path, 2).unwrap()), wanted);
}
