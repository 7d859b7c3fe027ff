//! The sink, against a real PostgreSQL.

use tributary_connectors::{Postgres, SslMode};

use super::*;
use crate::servers::{Certificates, PostgreSql};

const DAILY: &str = "start:timestamp place:varsized level:float64?";

fn table(server: &PostgreSql, name: &str, access: &Access) -> Postgres {
    let (address, database) = (format!("127.0.0.1:{}", server.0.port), Some("iot".into()));
    Postgres {
        address,
        database,
        table: name.into(),
        access: access.clone(),
        ..Postgres::default()
    }
}

fn writer(settings: &Postgres, columns: &[Column], files: &Files) -> Writer {
    writer_of(&sink(Output::Postgres(settings.clone())), columns, files).unwrap()
}

/// A row for each window's end, whose level is that.
fn put(writer: &mut Writer, ends: &[u64]) -> Result<u64, Error> {
    let rows =
        batch(DAILY, &ends.iter().map(|end| format!("2026-01-01,a,{end}\n")).collect::<String>());
    writer.write(&Results { positions: Positions::Ends(ends), ..results(&rows, &[]) }, &patient())
}

#[test]
fn names_and_values_stay_text_and_every_type_reads_back() {
    let (server, (_folder, files, login)) =
        (PostgreSql::new(None), with_secret("ingest", "ingest's word"));
    server.ask("CREATE TABLE victim (a int); ALTER TABLE victim OWNER TO ingest");
    let types = "a:timestamp b:varsized c:float64? d:uint64 e:int8 f:boolean g:float32 h:varsized?";
    let mut columns = schema(types);
    columns[1].name = "Sum\"); DROP TABLE victim; --".into();
    let settings = table(&server, "x\" (a int); DROP TABLE victim; --", &login);
    let duty = SinkDuty {
        spec: SinkSpec { output: Output::Postgres(settings), missing_column: true },
        ..sink(Output::Print)
    };
    let rows = batch(
        types,
        "2026-03-29T03:00:00.5+02:00,'); DROP TABLE victim; --\\ ü,0.1,18446744073709551615,-8,true,1.5,",
    );
    let written = writer_of(&duty, &columns, &files)
        .unwrap()
        .write(&results(&rows, &["roof".into()]), &patient());
    assert_eq!((written, server.ask("SELECT count(*) FROM victim")), (Ok(0), vec!["0".into()]));
    assert_eq!(
        server
            .ask(r#"SELECT *, h IS NULL, pg_typeof(a) FROM "x"" (a int); DROP TABLE victim; --""#),
        [
            "2026-03-29 01:00:00.5+00|'); DROP TABLE victim; --\\ ü|0.1|18446744073709551615|-8|t|1.5||roof|t|timestamp with time zone"
        ]
    );
    columns[0].name = "x".repeat(64);
    assert_refused(writer_of(&duty, &columns, &files), "63 bytes");
    assert_refused(writer_of(&duty, &schema("missing:int8"), &files), "name each with AS");
}

#[test]
fn each_row_is_written_once_across_restarts_of_the_sink_and_the_server() {
    let (mut server, (_folder, files, login)) =
        (PostgreSql::new(None), with_secret("ingest", "ingest's word"));
    let (settings, columns) = (table(&server, "daily", &login), schema(DAILY));
    let mut first = writer(&settings, &columns, &files);
    assert_eq!(put(&mut first, &[10, 10, 20]), Ok(0));
    let mut successor = writer(&settings, &columns, &files);
    assert_eq!(put(&mut successor, &[10, 10, 20, 30]), Ok(0));
    assert_eq!(put(&mut first, &[30, 40]), Ok(0));

    server.0.stop();
    let notices = successor.notices();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| put(&mut successor, &[40, 50]));
        wait_until(|| notices.take().iter().any(|it| it.contains("results wait")));
        server.0.start();
        assert_eq!(waiting.join().unwrap(), Ok(0));
    });
    assert_eq!(
        server.ask("SELECT level FROM daily ORDER BY 1"),
        ["10", "10", "20", "30", "40", "50"]
    );
}

#[test]
fn the_stored_progress_of_the_first_layout_is_continued() {
    let (server, (_folder, files, login)) =
        (PostgreSql::new(None), with_secret("ingest", "ingest's word"));
    let sample = include_str!("../../../tributary/tests/fixtures/postgres-progress-version-1.sql");
    server.ask(&format!("SET ROLE ingest; {sample}"));
    assert_eq!(
        put(&mut writer(&table(&server, "daily", &login), &schema(DAILY), &files), &[20, 30]),
        Ok(0)
    );
    assert_eq!(server.ask("SELECT level FROM daily"), ["30"]);
}

#[test]
fn a_row_that_the_table_refuses_is_counted_and_blocks_nothing() {
    let (server, (_folder, files, login)) =
        (PostgreSql::new(None), with_secret("ingest", "ingest's word"));
    let columns = "id serial, level numeric(3) UNIQUE DEFERRABLE INITIALLY DEFERRED CHECK (level <> 2), place text, start timestamptz";
    server.ask(&format!("SET ROLE ingest; CREATE TABLE daily ({columns})"));
    let mut writer = writer(&table(&server, "daily", &login), &schema(DAILY), &files);
    assert_eq!(put(&mut writer, &[1, 2, 3, 3, 4, 1000]), Ok(3));
    assert_eq!(server.ask("SELECT level FROM daily ORDER BY id"), ["1", "3", "4"]);
    let notices = writer.notices().take();
    assert!(
        notices.len() == 3
            && notices[0].contains("daily_level_check")
            && notices[0].contains("2.0"),
        "{notices:?}"
    );
}

#[test]
fn tls_is_verified_where_it_is_asked_for_and_wrong_settings_are_errors() {
    let (certificates, (_folder, files, login)) =
        (Certificates::new(), with_secret("ingest", "ingest's word"));
    let (server, columns) = (PostgreSql::new(Some(&certificates)), schema(DAILY));
    let start = |settings: &Postgres, files: &Files| {
        let mut writer = writer(settings, &columns, files);
        let (notices, told) = (writer.notices(), std::cell::RefCell::new(Vec::new()));
        let outcome = writer.start(true, &|| {
            told.borrow_mut().extend(notices.take());
            told.borrow().is_empty()
        });
        outcome.map(|()| writer).map_err(|error| format!("{error} {:?}", told.borrow()))
    };
    let usual = table(&server, "daily", &login);
    let trusting = Access { ca: Some(certificates.path("ca.pem")), ..login.clone() };
    let verified = Postgres { ssl_mode: SslMode::VerifyFull, ..usual.clone() };
    let _open = [&usual, &Postgres { access: trusting, ..verified.clone() }]
        .map(|it| start(it, &files).unwrap());
    assert_eq!(
        server.ask(
            "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'ingest'"
        ),
        ["t", "t"]
    );

    server.ask("SET ROLE ingest; CREATE TABLE narrow (level float8)");
    for (settings, files, words) in [
        (verified, &files, "ca: FILE"),
        (usual.clone(), &with_secret("ingest", "guess").1, "password authentication failed"),
        (Postgres { database: Some("absent".into()), ..usual.clone() }, &files, "does not exist"),
        (table(&server, "narrow", &login), &files, "column \"start\" of relation \"narrow\""),
    ] {
        let error = start(&settings, files).map(drop).unwrap_err();
        assert!(error.contains(words) && !error.contains("guess"), "{error}");
    }
}

#[test]
fn a_table_keeps_its_own_types_and_defaults_whatever_it_is_called() {
    let (server, (_folder, files, login)) =
        (PostgreSql::new(None), with_secret("ingest", "ingest's word"));
    server.ask("SET ROLE ingest; CREATE DOMAIN site AS text NOT NULL DEFAULT 'north'");
    server.ask("SET ROLE ingest; CREATE TABLE line (site site, doc jsonb, code varchar(2))");
    let columns = "doc:varsized code:varsized";
    let mut writer = writer(&table(&server, "line", &login), &schema(columns), &files);
    let rows = batch(columns, "doc,code\n[7],ab\n[8],abc\n[,cd\n");
    assert_eq!(writer.write(&results(&rows, &[]), &patient()), Ok(2));
    assert_eq!(server.ask("SELECT concat_ws(' ', site, doc->0, code) FROM line"), ["north 7 ab"]);
}
