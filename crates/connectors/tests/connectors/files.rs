//! Reading a file again, and which files may be opened.

use std::fmt::Write;
use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_bookmark_gives_the_same_pieces_again() {
    let mut text = String::from("level;ts;place\r\n");
    for row in 0..3000 {
        let place = ["Köln", "\"two\r\nlines\"", "too;many", "\"open"][row % 7 % 4];
        write!(text, "1,5;{row};{place}\r\n").unwrap();
    }
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        let ((_folder, files), mut duty) = (folder_with(bytes), source(Input::default()));
        duty.spec.input =
            Input::File(FileInput { path: "in".into(), format: None, is_paced: true });
        duty.rate = 70_000.0;
        let open = |from| Replay::open(&duty, &schema(AIR), &files, 0, from).unwrap();
        let (mut replay, all) = (open(Bookmark::default()), rest_of(open(Bookmark::default())));
        assert_eq!((all.len(), malformed(&all)), (5, 1286));
        for done in 0..=5 {
            let bookmark = replay.bookmark();
            assert_eq!((bookmark.pieces, bookmark.rows), (done, (700 * done).min(3000)));
            assert_eq!(rest_of(open(bookmark)), all[done as usize..]);
            assert!(!replay.skip_to(0));
            replay.next().unwrap();
        }
    }
}

#[test]
fn a_piece_is_bounded_in_rows_and_in_bytes() {
    let sizes = |text: String| -> Vec<usize> {
        read(&schema("a:varsized"), text).unwrap().iter().map(|it| it.batch.num_rows()).collect()
    };
    assert_eq!(sizes("x\n".repeat(8200)), [8192, 8]);
    assert_eq!(sizes(format!("x\n{}", ("x".repeat(1 << 19) + "\n").repeat(3))), [3, 1]);
}

#[test]
fn a_confined_worker_opens_nothing_outside_its_folder() {
    let (outer, _) = folder_with("1");
    let (inner, columns) = (outer.path().join("inner"), schema("a:int8"));
    fs::create_dir(&inner).unwrap();
    symlink("../in", inner.join("link")).unwrap();
    symlink("../absent", inner.join("loose")).unwrap();
    let files = Files::new(Some(inner)).unwrap();
    let absolute = outer.path().join("in");
    for path in ["../in", "../absent", "link", "loose", absolute.to_str().unwrap()] {
        assert_refused(check_source(&file_source(path), &columns, &files), "--files");
        assert_refused(writer_of(&file_sink(path, RowFormat::Csv), &columns, &files), "--files");
    }
    let duty = SourceDuty { folder: outer.path().to_str().map(String::from), ..file_source("in") };
    assert_refused(check_source(&duty, &columns, &files), "cannot read");
    check_source(&duty, &columns, &Files::new(None).unwrap()).unwrap();
    assert_refused(Files::new(Some(absolute)), "not a folder");
}

#[test]
fn no_sink_writes_over_a_source() {
    let ((folder, files), columns) = (folder_with("1"), schema("a:int8"));
    let prepare = |path| writer_of(&file_sink(path, RowFormat::Csv), &columns, &files);
    let check = || check_source(&file_source("in"), &columns, &files);
    fs::hard_link(folder.path().join("in"), folder.path().join("twin")).unwrap();
    let writer = prepare("./in").unwrap();
    assert_refused(check(), "both a source's file and a sink's");
    drop(writer);
    check().unwrap();
    assert_refused(prepare("twin"), "both a source's file and a sink's");
}
