//! A source's file of CSV or JSON Lines. An input is a schema, as in `ts:uint64 level:float64?`,
//! and the file.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use tributary_connectors::{
    Bookmark, Error, FileInput, FileOutput, Files, Input, Output, Piece, Positions, Replay,
    Results, RowFormat, SinkSetup, SinkSpec, SourceSpec, Writer, cells,
};
use tributary_fuzz::{files, source};
use tributary_model::query::{Column, DataType};
use tributary_protocol::{Origin, RunId, SinkDuty};

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(files(input)));

fn check([schema, bytes]: [&[u8]; 2]) {
    let Some(schema) = str::from_utf8(schema).ok().and_then(columns) else { return };
    std::fs::write(FOLDER.path().join("in"), bytes).unwrap();
    let Ok(pieces) = read("in", &schema, Bookmark::default()) else { return };
    // A worker that starts again in the middle must get the same rows.
    if let Some((_, bookmark)) = pieces.first() {
        assert_eq!(read("in", &schema, *bookmark).unwrap(), pieces[1..]);
    }
    write("out", &schema, &pieces);
    assert_eq!(rows(&read("out", &schema, Bookmark::default()).unwrap()), rows(&pieces));
}

fn columns(text: &str) -> Option<Vec<Column>> {
    let column = |text: &str| {
        let (name, kind) = text.split_once(':').filter(|it| !it.0.is_empty())?;
        let data_type = DataType::from_name(kind.trim_end_matches('?'))?;
        Some(Column { name: name.into(), data_type, nullable: kind.ends_with('?'), distinct: None })
    };
    let schema: Vec<Column> = text.split(' ').map(column).collect::<Option<_>>()?;
    let names: std::collections::HashSet<_> =
        schema.iter().map(|it| it.name.to_lowercase()).collect();
    (names.len() == schema.len()).then_some(schema)
}

fn confined() -> Files {
    Files::new(Some(FOLDER.path().into())).unwrap()
}

/// Pieces of two records, each with the bookmark after it.
fn read(path: &str, schema: &[Column], from: Bookmark) -> Result<Vec<(Piece, Bookmark)>, Error> {
    let input = Input::File(FileInput { path: path.into(), format: None, is_paced: true });
    let duty = source(SourceSpec { input, ..SourceSpec::default() }, 200.0);
    let mut replay = Replay::open(&duty, schema, &confined(), 0, from)?;
    Ok(std::iter::from_fn(|| Some((replay.next().unwrap()?, replay.bookmark()))).collect())
}

/// As JSON Lines, because CSV has one spelling for NULL and for empty text.
fn write(path: &str, schema: &[Column], pieces: &[(Piece, Bookmark)]) {
    let output =
        Output::File(FileOutput { path: path.into(), format: RowFormat::JsonLines, append: false });
    let spec = SinkSpec { output, missing_column: false };
    let duty = SinkDuty { query: "q".into(), spec, folder: None, absent: Vec::new() };
    let (files, roles, run) = (&confined(), &[], RunId { query: 0, nonce: 0 });
    let setup = SinkSetup {
        duty: &duty,
        columns: schema,
        roles,
        run,
        lineage: None,
        files,
        printing: Default::default(),
    };
    let mut writer = Writer::prepare(&setup).unwrap();
    writer.start(true, &|| true).unwrap();
    for (Piece { batch, .. }, _) in pieces {
        let (origin, positions) = (Origin::of_step(0), Positions::Batch(1));
        writer
            .write(&Results { batch, missing: &[], origin, positions, replaces: None }, &|| true)
            .unwrap();
    }
}

fn rows(pieces: &[(Piece, Bookmark)]) -> Vec<Vec<Option<String>>> {
    let batches = pieces.iter().map(|(piece, _)| &piece.batch);
    batches.flat_map(|it| (0..it.num_rows()).map(|row| cells(it, row))).collect()
}
