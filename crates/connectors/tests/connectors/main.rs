//! Sources and sinks, on files and loopback servers of the tests' own.

mod files;
mod generator;
mod http;
mod infer;
mod influx;
mod mosquitto;
mod mqtt;
mod payloads;
mod postgres;
mod prometheus;
mod reading;
mod servers;
mod sinks;
mod tcp;
mod udp;

use std::fs;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use tempfile::{TempDir, tempdir};
use tributary_connectors::{
    Access, Bookmark, Error, FileInput, FileOutput, Files, Input, Live, Output, Piece, Positions,
    Printing, Replay, Results, RowFormat, SinkSetup, SinkSpec, SourceEvent, SourceSpec, Writer,
    cells, check_source,
};
use tributary_connectors::{Origin, RunId, SinkDuty, SourceDuty};
use tributary_model::query::{Column, ColumnRole, DataType};

const DEADLINE: Duration = Duration::from_secs(60);
const AIR: &str = "ts:uint64 place:varsized level:float64?";

/// From `name:type`, with `?` after a type that is nullable.
fn schema(columns: &str) -> Vec<Column> {
    let column = |text: &str| {
        let (name, kind) = text.split_once(':').unwrap();
        let data_type = DataType::from_name(kind.trim_end_matches('?')).unwrap();
        Column { name: name.into(), data_type, nullable: kind.ends_with('?'), distinct: None }
    };
    columns.split(' ').map(column).collect()
}

fn source(input: Input) -> SourceDuty {
    let (origin, spec) =
        (Origin::of_source(0, "meter", 0), SourceSpec { input, ..SourceSpec::default() });
    SourceDuty {
        origin,
        name: "meter".into(),
        node: "meter".into(),
        number: 3,
        rate: 1000.0,
        spec,
        folder: None,
    }
}

fn file_source(path: &str) -> SourceDuty {
    source(Input::File(FileInput { path: path.into(), format: None, is_paced: false }))
}

fn sink(output: Output) -> SinkDuty {
    let spec = SinkSpec { output, missing_column: false };
    SinkDuty { query: "alerts".into(), spec, folder: None, absent: Vec::new() }
}

fn file_sink(path: &str, format: RowFormat) -> SinkDuty {
    sink(Output::File(FileOutput { path: path.into(), format, append: false }))
}

fn setup<'a>(
    duty: &'a SinkDuty,
    columns: &'a [Column],
    roles: &'a [ColumnRole],
    files: &'a Files,
) -> SinkSetup<'a> {
    SinkSetup {
        duty,
        columns,
        roles,
        run: RunId { query: 1, nonce: 7 },
        lineage: None,
        files,
        printing: Printing::default(),
    }
}

/// Text is a key, as in rows that are not grouped.
fn writer_of(duty: &SinkDuty, columns: &[Column], files: &Files) -> Result<Writer, Error> {
    let role =
        |it: &Column| if it.data_type.is_text() { ColumnRole::Key } else { ColumnRole::Value };
    Writer::prepare(&setup(duty, columns, &columns.iter().map(role).collect::<Vec<_>>(), files))
}

fn results<'a>(batch: &'a RecordBatch, missing: &'a [String]) -> Results<'a> {
    Results {
        batch,
        missing,
        origin: Origin::of_step(1),
        positions: Positions::Batch(1),
        replaces: None,
    }
}

/// For a sink that is to wait, but not for ever.
fn patient() -> impl Fn() -> bool {
    let since = Instant::now();
    move || since.elapsed() < DEADLINE
}

/// A worker's files with one secret, `pass`, and the login that names it.
fn with_secret(user: &str, value: &str) -> (TempDir, Files, Access) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("pass"), format!("{value}\n")).unwrap();
    let files = Files::new(None).unwrap().with_secrets(Some(folder.path().into())).unwrap();
    (
        folder,
        files,
        Access { user: Some(user.into()), password: Some("pass".into()), ..Access::default() },
    )
}

/// A folder that holds the file `in`, and a worker's files that are confined to it.
fn folder_with(bytes: impl AsRef<[u8]>) -> (TempDir, Files) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("in"), bytes).unwrap();
    let files = Files::new(Some(folder.path().into())).unwrap();
    (folder, files)
}

fn rest_of(mut replay: Replay) -> Vec<Piece> {
    std::iter::from_fn(|| replay.next().unwrap()).collect()
}

fn read(schema: &[Column], bytes: impl AsRef<[u8]>) -> Result<Vec<Piece>, Error> {
    let (_folder, files) = folder_with(bytes);
    check_source(&file_source("in"), schema, &files)?;
    Ok(rest_of(Replay::open(&file_source("in"), schema, &files, 0, Bookmark::default()).unwrap()))
}

fn batch(columns: &str, text: &str) -> RecordBatch {
    read(&schema(columns), text).unwrap().remove(0).batch
}

/// Each row's cells between bars, with `∅` for NULL.
fn rows(pieces: &[Piece]) -> Vec<String> {
    let show = |cells: Vec<Option<String>>| {
        cells.iter().map(|it| it.as_deref().unwrap_or("∅")).collect::<Vec<_>>().join("|")
    };
    let batches = pieces.iter().map(|piece| &piece.batch);
    batches.flat_map(|it| (0..it.num_rows()).map(|row| show(cells(it, row)))).collect()
}

fn malformed(pieces: &[Piece]) -> u64 {
    pieces.iter().map(|piece| piece.malformed).sum()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, words: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[track_caller]
fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < DEADLINE, "it did not happen");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The pieces of the next so many records, which must be all that the source has to say.
#[track_caller]
fn hear(live: &mut Live, records: usize) -> Vec<Piece> {
    let (mut pieces, mut heard) = (Vec::new(), 0);
    while heard < records {
        let piece = match live.next(DEADLINE).unwrap() {
            SourceEvent::Rows(piece) => piece,
            other => panic!("{other:?} after {heard} records"),
        };
        heard += piece.batch.num_rows() + piece.malformed as usize;
        pieces.push(piece);
    }
    pieces
}

#[track_caller]
fn hear_notice(live: &mut Live, words: &str) {
    let heard = live.next(DEADLINE).unwrap();
    assert!(matches!(&heard, SourceEvent::Notice(text) if text.contains(words)), "{heard:?}");
}

const _: fn() = || {
    fn is_send<T: Send>() {}
    is_send::<(Files, Replay, Live, Writer, Error)>();
};
