//! The HTTP sink, against a real InfluxDB.

use serde_json::{Value, json};
use tributary_connectors::HttpOutput;

use super::*;
use crate::servers::{Daemon, influxdb};

const POINTS: &str = "at:timestamp place:varsized count:uint64? level:float64? open:boolean?";

fn writer(server: &Daemon, parameters: &str, password: &str) -> Writer {
    let ((_folder, files, access), address) =
        (with_secret("ada", password), format!("127.0.0.1:{}", server.port));
    let (url, measurement) =
        (format!("http://{address}/write?{parameters}"), Some("air, inside".into()));
    writer_of(
        &sink(Output::Http(HttpOutput { url, address, measurement, access })),
        &schema(POINTS),
        &files,
    )
    .unwrap()
}

fn put(writer: &mut Writer, text: &str) -> Result<u64, Error> {
    writer.write(&results(&batch(POINTS, text), &[]), &patient())
}

fn points(server: &Daemon) -> Value {
    let query = "SELECT place::tag, \"count\", level, open FROM \"air, inside\"";
    server.ask("/query", &[("db", "iot"), ("q", query), ("u", "ada"), ("p", "word")])["results"][0]
        ["series"][0]["values"]
        .take()
}

#[test]
fn points_read_back_and_those_that_cannot_be_stored_are_counted() {
    let mut server = influxdb();
    let mut fine = writer(&server, "db=iot", "word");
    let rows = [
        r#"2026-01-01T00:00:00.123Z,"a b,c=d\e ""ü""",3,0.5,true"#,
        "2026-01-02,too large for InfluxDB,18446744073709551615,,",
        "2026-01-03,\"x level=1 1\nforged\",1,,",
        "2026-01-04,ends in \\,1,,",
        "2026-01-05,no field,,,",
        "2026-01-06,last,,1e21,",
    ];
    assert_eq!(put(&mut fine, &rows.join("\n")), Ok(4));
    assert_eq!(fine.notices().take().len(), 4);

    server.stop();
    let mut coarse = writer(&server, "db=iot&precision=s", "word");
    let notices = coarse.notices();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| put(&mut coarse, "2026-01-07,later,7,,"));
        wait_until(|| notices.take().iter().any(|it| it.contains("results wait")));
        server.start();
        assert_eq!(waiting.join().unwrap(), Ok(0));
    });
    let wanted = json!([
        ["2026-01-01T00:00:00.123Z", "a b,c=d\\e \"ü\"", 3, 0.5, true],
        ["2026-01-06T00:00:00Z", "last", null, 1e21, null],
        ["2026-01-07T00:00:00Z", "later", 7, null, null],
    ]);
    assert_eq!(points(&server), wanted);

    assert_eq!(put(&mut fine, "2026-01-08,twin,1,,\n2026-01-08,twin,2,,"), Ok(0));
    assert!(fine.notices().take().iter().any(|it| it.contains("replaces the one before")));
    assert_refused(put(&mut writer(&server, "db=absent", "word"), rows[0]), "database not found");
    assert_refused(put(&mut writer(&server, "", "word"), rows[0]), "database is required");
    assert_refused(put(&mut writer(&server, "db=iot", "guess"), rows[0]), "401");
}
