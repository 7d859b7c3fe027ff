//! A month of real LoRaWAN messages, from a broker over TLS through two gateways and a hub into
//! PostgreSQL, under every policy.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tributary::Catalog;

use crate::cluster::{Cluster, eventually};
use crate::duckdb;
use crate::folder::Folder;
use crate::mosquitto::Mosquitto;
use crate::queue::NO_FAILURES;
use crate::servers::{Certificates, PostgreSql};

const SENSORS: [&str; 2] = ["door", "mast"];
const QUERY: &str = "
    SELECT start, COUNT(*) AS n, AVG(celsius) AS mean, STDDEV(celsius) AS deviation, APPROX_PERCENTILE(celsius, 0.95) AS p95,
           COUNT(DISTINCT gateway) AS gateways, APPROX_COUNT_DISTINCT(frame) AS frames, APPROX_PERCENTILE(rssi, 0.95) AS signal
    FROM uplinks WINDOW TUMBLING(ts, SIZE 1 DAY, TIMEZONE 'Europe/Paris')";
const IN_DUCKDB: &str = "
    SELECT epoch(date_trunc('day', (json->>'_date')::TIMESTAMPTZ AT TIME ZONE 'Europe/Paris') AT TIME ZONE 'Europe/Paris') AS day,
           count(*), avg(celsius), stddev(celsius), quantile_cont(celsius, 0.95), count(DISTINCT json->>'$.rxInfo[0].gatewayID'),
           count(DISTINCT json->>'fCnt'), quantile_cont((json->>'$.rxInfo[0].rssi')::DOUBLE, 0.95)
    FROM (SELECT json, (json->>'$.object.temperature')::DOUBLE AS celsius FROM read_ndjson_objects('*.ndjson.gz'))
    GROUP BY day ORDER BY day";
/// How far each column may be from DuckDB's. Sums of floats differ in their last digits.
const ERRORS: [f64; 8] = [0.0, 0.0, 1e-12, 1e-12, 0.01, 0.0, 0.02, 0.01];
/// Its day stays open, and closes those before it.
const LATER: &str = "{\"_date\": \"2023-09-01T00:00:00Z\"}\n";

fn scenario(
    broker: &Mosquitto,
    certificates: &Certificates,
    database: &PostgreSql,
    policies: &[&str],
) -> Value {
    let column =
        |name, kind, path| json!({"name": name, "type": kind, "path": path, "nullable": true});
    let schema = [
        column("ts", "timestamp", "_date"),
        column("celsius", "float64", "object.temperature"),
        column("rssi", "int16", "rxInfo[0].rssi"),
        column("gateway", "varsized", "rxInfo[0].gatewayID"),
        column("frame", "uint32", "fCnt"),
    ];
    let source = |node| {
        let address = format!("mqtts://127.0.0.1:{}", broker.port);
        let mqtt = json!({"address": address, "topic": "up/{node}", "user": node, "password": {"secret": node}, "ca": certificates.path("ca.pem")});
        json!({"node": node, "rate": 0.002, "idle_ms": 600_000, "mqtt": mqtt})
    };
    let url = format!("postgresql://ingest@127.0.0.1:{}/iot", database.0.port);
    let sink = |(at, _)| json!({"name": format!("t{at}"), "node": "cloud", "postgres": {"url": url, "password": {"secret": "db"}}});
    let links = [("door", "hub"), ("mast", "hub"), ("hub", "cloud")]
        .map(|(from, to)| json!({"from": from, "to": to}));
    json!({
        "nodes": ["door", "mast", "hub", "cloud"],
        "links": links,
        "streams": [{"name": "uplinks", "schema": schema, "sources": SENSORS.map(source)}],
        "sinks": policies.iter().enumerate().map(sink).collect::<Value>(),
    })
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn daily_statistics_in_postgresql_are_those_of_duckdb_under_every_policy() {
    let data = PathBuf::from(std::env::var("TRIBUTARY_DATA").unwrap()).join("lorawan");
    let (catalog, certificates, database) =
        (Catalog::new(), Certificates::new(), PostgreSql::new(None));
    let policies: Vec<_> = catalog.policies().iter().map(|policy| policy.name()).collect();
    let broker =
        Mosquitto::secured(&certificates, "user door\ntopic up/door\nuser mast\ntopic up/mast", "");
    let folder = Folder::with(&[(
        "scenario.yaml",
        &scenario(&broker, &certificates, &database, &policies).to_string(),
    )]);
    let secrets =
        Folder::with(&[("door", "door's word"), ("mast", "mast's word"), ("db", "ingest's word")]);
    let _busy = crate::cluster::CORES.read();
    let mut cluster = Cluster::serve(folder, NO_FAILURES);
    for node in ["door", "mast", "hub", "cloud"] {
        cluster.add_worker(node, &format!("--secrets {}", secrets.path().display()));
    }
    let submit =
        |(at, policy): (usize, &&str)| cluster.submit(&format!("{QUERY} INTO t{at}"), policy);
    let queries: Vec<_> = policies.iter().enumerate().map(submit).collect();
    let tree = &queries[policies.iter().position(|&it| it == "hierarchical").unwrap()];
    assert_eq!(cluster.hosts(tree, "partial-aggregate"), SENSORS);
    assert!(["merge", "aggregate"].iter().any(|kind| cluster.hosts(tree, kind) == ["hub"]));
    for query in &queries {
        cluster.await_execution(query, |it| {
            (0..2).all(|at| it["sources"][at]["watermark_ms"].is_u64())
        });
    }
    eventually(|| "the subscriptions".into(), || (broker.subscribers("up/") == 2).then_some(()));

    for sensor in SENSORS {
        let messages = Command::new("gzip")
            .arg("-dc")
            .arg(data.join(format!("{sensor}.ndjson.gz")))
            .output()
            .unwrap()
            .stdout;
        let mut publisher = broker.client("mosquitto_pub", &format!("up/{sensor}"));
        publisher.args([
            "-l",
            "--cafile",
            &certificates.path("ca.pem"),
            "-u",
            sensor,
            "-P",
            &format!("{sensor}'s word"),
        ]);
        let mut publisher = publisher.stdin(Stdio::piped()).spawn().unwrap();
        publisher.stdin.take().unwrap().write_all(&[&messages, LATER.as_bytes()].concat()).unwrap();
        assert!(publisher.wait().unwrap().success());
    }

    let expected = duckdb::ask(&data, &[IN_DUCKDB.into()]).remove(0);
    assert_eq!(expected.iter().map(|row| row[1].as_u64().unwrap()).sum::<u64>(), 7404);
    let mut sketches = Vec::new();
    for (at, (query, policy)) in queries.iter().zip(&policies).enumerate() {
        let figures = cluster.await_execution(query, |it| it["results"]["rows"] == expected.len());
        let list = "extract(epoch FROM start), n, mean, deviation, p95, gateways, frames, signal";
        let rows =
            database.ask(&format!("SELECT json_build_array({list}) FROM t{at} ORDER BY start"));
        assert_eq!(rows.len(), expected.len());
        for (ours, theirs) in rows.iter().zip(&expected) {
            let ours: Value = serde_json::from_str(ours).unwrap();
            let agree =
                (0..ERRORS.len()).all(|at| duckdb::agree(&ours[at], &theirs[at], ERRORS[at]));
            assert!(agree, "{policy}: {ours} is not {theirs:?}; {}", figures["notices"]);
        }
        sketches
            .push(database.ask(&format!("SELECT p95, frames, signal FROM t{at} ORDER BY start")));
    }
    assert!(sketches.iter().all(|it| *it == sketches[0]));
}
