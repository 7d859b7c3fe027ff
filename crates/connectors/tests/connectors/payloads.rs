//! What devices send: times, nested JSON, NaN and gzip.

use std::io::Write;

use tributary_connectors::{Extraction, Meta, read_table};

use super::*;

/// From `key=value`, separated by `;`.
fn extraction(settings: &str) -> Extraction {
    let get = |key: &str| {
        settings.split(';').find_map(|it| it.strip_prefix(key)?.strip_prefix('=')).map(String::from)
    };
    Extraction {
        path: get("path"),
        meta: None,
        unit: get("unit"),
        format: get("format"),
        timezone: get("timezone"),
    }
}

/// The rows, and the complaints and notices.
fn read_with(
    columns: &str,
    from: Vec<(&str, Extraction)>,
    bytes: impl AsRef<[u8]>,
) -> (Vec<String>, String) {
    let ((_folder, files), mut duty) = (folder_with(bytes), file_source("in"));
    duty.spec.columns = from.into_iter().map(|(name, it)| (name.into(), it)).collect();
    let mut replay =
        Replay::open(&duty, &schema(columns), &files, 1_767_225_600_000, Bookmark::default())
            .unwrap();
    let pieces: Vec<_> = std::iter::from_fn(|| replay.next().unwrap()).collect();
    let said: Vec<_> =
        pieces.iter().flat_map(|it| it.complaints.clone()).chain(replay.take_notices()).collect();
    (rows(&pieces), said.join("\n"))
}

#[test]
fn a_time_reads_the_same_in_every_spelling() {
    for (settings, text) in [
        ("", "2026-07-01T12:30:00Z"),
        ("", "2026-07-01T14:30:00.000999+02:00"),
        ("", "2026-07-01 14:30:00+0200"),
        ("", "2026-07-01 14:30:00+02"),
        ("", "2026-07-01 12:30:00 UTC"),
        ("", "2026-07-01T12:30"),
        ("", "20260701T123000Z"),
        ("", "1782909000000"),
        ("timezone=Europe/Paris", "2026-07-01T14:30:00"),
        ("timezone=Asia/Tokyo", "2026-07-01T12:30:00Z"),
        ("unit=s", "1782909000"),
        ("unit=s", "1782909000.0004"),
        ("unit=us", "1782909000000999"),
        ("unit=ns", "1782909000000999999"),
        ("format=%d.%m.%Y %H:%M;timezone=Europe/Berlin", "01.07.2026 14:30"),
        ("format=%m/%d/%Y %I:%M %p %z", "7/1/2026 8:30 AM -0400"),
        ("format=%Y%m%d%H%M", "202607011230"),
    ] {
        let bare = text.parse::<f64>().map(|_| format!("{{\"t\":{text},\"v\":1}}"));
        for file in [format!("t;v\n{text};1"), format!("{{\"t\":\"{text}\",\"v\":1}}")]
            .into_iter()
            .chain(bare)
        {
            let read = read_with("t:timestamp v:int8", vec![("t", extraction(settings))], &file);
            assert_eq!(read, (vec!["2026-07-01T12:30:00Z|1".into()], String::new()), "{file}");
        }
    }
}

#[test]
fn a_doubtful_time_comes_with_its_remedy() {
    for (kind, settings, text, count, words) in [
        ("timestamp", "", "1782909000", 1, "looks like seconds, so give the column unit: s"),
        ("timestamp", "", "1782909000000000000", 0, "unit: ns"),
        ("timestamp", "unit=s", "1782909000000", 0, "unit: ms"),
        ("timestamp", "", "01/02/2026", 0, "give the column a format"),
        ("timestamp", "", "26-02-01", 0, "give the column a format"),
        ("timestamp", "", "2026-02-30", 0, "is not a time"),
        (
            "timestamp",
            "timezone=Europe/Paris",
            "2026-10-25 02:30",
            1,
            "read as 2026-10-25T00:30:00Z",
        ),
        (
            "timestamp",
            "timezone=Europe/Paris",
            "2026-03-29 02:30",
            1,
            "read as 2026-03-29T01:30:00Z",
        ),
        ("uint64", "", "2026-07-01T12:30:00", 0, "type: timestamp"),
    ] {
        let (rows, said) = read_with(
            &format!("t:{kind} v:int8"),
            vec![("t", extraction(settings))],
            format!("t,v\n{text},1"),
        );
        assert!(rows.len() == count && said.contains(words), "{text}: {said}");
    }
}

#[test]
fn paths_lead_into_objects_and_lists() {
    let paths = [("a", "o.t"), ("b", "$.rx[1].rssi"), ("c", "[\"x.y\"][0][1]"), ("again", "o.t")];
    let from = paths.map(|(name, path)| (name, extraction(&format!("path={path}")))).into();
    let text = r#"{"t": 9, "o": {"o": {"t": 8}, "t": 1.5}, "rx": [{"rssi": 1}, {"rssi": -2}], "x.y": [[0, "z"]]}
                  {"o": null, "rx": [{"rssi": 1}], "x.y": 5}
                  {"o": {"t": {"deep": 1}}}"#;
    let (rows, said) = read_with("a:float64? b:int8? c:varsized? again:varsized?", from, text);
    assert_eq!(rows, ["1.5|-2|z|1.5", "∅|∅|∅|∅"]);
    assert_eq!(said, "in, line 3: column \"o.t\": a list or an object is not a finite FLOAT64");
    let titled = read_with(
        "c:float64 v:int8",
        vec![("c", extraction("path=[\"Temp [°C]\"]"))],
        "v,Temp [°C]\n1,2",
    );
    assert_eq!(titled.0, ["2.0|1"]);
}

#[test]
fn a_bare_nan_is_null_and_text_that_says_so_is_not() {
    let text = "{\"a\":NaN,\"b\":\"NaN \\\" nan\"}\n{\"a\":-nan,\"c\":[Infinity,-inf],\"b\":\"x\"}\n{\"a\":nano,\"b\":\"y\"}";
    let (rows, said) = read_with("a:float64? b:varsized", Vec::new(), text);
    assert!(rows == ["∅|NaN \" nan", "∅|x"] && said.contains("line 3"), "{rows:?} {said}");
}

#[test]
fn a_column_that_no_row_has_is_told_once_with_the_likely_path() {
    let text = "{\"id\":1,\"ENERGY\":{\"Power\":100},\"voltage\":3}\n{\"id\":2,\"rare\":null}";
    let columns = "id:int8 power:int8? voltag:int8? other:int8? rare:int8? wrong:int8?";
    let (_, said) = read_with(columns, vec![("wrong", extraction("path=energy.power"))], text);
    let wanted = [
        "\"power\"; the rows have ENERGY.Power, so give the column path: \"ENERGY.Power\"",
        "\"voltag\"; the rows have voltage",
        "\"other\"; `tributary infer`",
        "\"wrong\" at energy.power; the rows have ENERGY.Power",
    ];
    assert!(
        said.lines().count() == 4 && said.lines().zip(wanted).all(|(line, it)| line.contains(it)),
        "{said}"
    );
}

#[test]
fn meta_columns_are_no_cells_and_a_file_has_the_same_arrivals_each_time() {
    let meta = |meta| Extraction { meta: Some(meta), ..Extraction::default() };
    let from = vec![
        ("at", meta(Meta::Received)),
        ("node", meta(Meta::Node)),
        ("file", meta(Meta::Level(0))),
    ];
    let (rows, _) =
        read_with("at:timestamp a:int8 node:varsized b:int8 file:varsized", from, "1,2\nx,y\n3,4");
    assert_eq!(
        rows,
        ["2026-01-01T00:00:00Z|1|meter|2|in", "2026-01-01T00:00:00.002Z|3|meter|4|in"]
    );
}

#[test]
fn gzip_reads_as_the_plain_file_from_any_bookmark_and_a_cut_one_is_an_error() {
    let lines =
        |from: u32| (from..from + 9000).map(|row| format!("{row},a,\n")).collect::<String>();
    let packed = |text: String| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).unwrap()
    };
    let (bytes, columns) = ([packed(lines(0)), packed(lines(9000))].concat(), schema(AIR));
    let pieces = read(&columns, &bytes).unwrap();
    assert_eq!(pieces, read(&columns, lines(0) + &lines(9000)).unwrap());
    let open =
        |files: &Files, from| Replay::open(&file_source("in"), &columns, files, 0, from).unwrap();
    let (_folder, files) = folder_with(&bytes);
    let mut replay = open(&files, Bookmark::default());
    replay.next().unwrap();
    assert_eq!(rest_of(open(&files, replay.bookmark())), pieces[1..]);
    let (_folder, files) = folder_with(&bytes[..bytes.len() - 100]);
    let mut replay = open(&files, Bookmark::default());
    assert_refused((0..3).try_for_each(|_| replay.next().map(drop)), "cannot read in");
}

#[test]
fn a_table_is_read_whole_or_not_at_all() {
    let read = |text| read_table("limits.csv", text, &schema("device:varsized most:float64?"));
    for text in [
        "Most;Device\r\n1,5;a\r\n;b\r\n",
        "[{\"device\": \"a\", \"most\": 1.5},\n{\"device\": \"b\"}]",
    ] {
        let piece = Piece { batch: read(text).unwrap(), malformed: 0, complaints: Vec::new() };
        assert_eq!(rows(&[piece]), ["a|1.5", "b|∅"]);
    }
    assert_eq!(read("device,most\n").unwrap().num_rows(), 0);
    assert_refused(read("device,most\na,1\nb,high\n"), "limits.csv, line 3");
    assert_refused(read("{\"device\": \"a\", \"mast\": 1}"), "no row has the column \"most\"");
}
