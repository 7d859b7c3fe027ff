//! A running query with a table at either end.

use std::fs;

use serde_json::Value;

use crate::cluster::{Cluster, eventually};
use crate::folder::Folder;
use crate::servers::{PostgreSql, free_port};

const ROWS: usize = 3000;

#[test]
fn postgresql_has_each_row_once_after_kills_of_the_sink_and_the_server() {
    let mut database = PostgreSql::new(None);
    database.ask("SET ROLE ingest; CREATE TABLE raw (n bigint CHECK (n <> 5))");
    let url = format!("postgresql://ingest@127.0.0.1:{}/iot", database.0.port);
    let scenario = format!(
        "
nodes: [edge, cloud]
links: [{{from: edge, to: cloud}}]
streams:
  - name: s
    schema: [{{name: ts, type: timestamp}}, n]
    sources: [{{node: edge, rate: 300, generate: {{rows: {ROWS}, start_ms: 0, columns: {{n: sequence}}}}}}]
sinks:
  - {{name: raw, node: cloud, postgres: {{url: '{url}', password: {{secret: db}}}}}}
  - {{name: sums, node: cloud, postgres: {{url: '{url}', password: {{secret: db}}}}}}
"
    );
    let secrets = Folder::with(&[("db", "ingest's word")]);
    let flags = format!("--secrets {}", secrets.path().display());
    let mut cluster = Cluster::serve(Folder::with(&[("scenario.yaml", &scenario)]), "");
    cluster.add_worker("cloud", &flags);
    cluster.add_other_workers();
    let queries = [
        "SELECT n FROM s INTO raw",
        "SELECT start, n % 2 AS k, COUNT(*) AS n FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 100 MS) INTO sums",
    ];
    let queries = queries.map(|sql| cluster.submit(sql, "low-latency"));
    let await_rows = |database: &PostgreSql, least: usize| {
        let count = || database.try_ask("SELECT count(*) FROM raw").ok()?[0].parse::<usize>().ok();
        eventually(|| format!("{least} rows"), || count().filter(|&it| it >= least));
    };
    await_rows(&database, 300);
    cluster.kill("cloud");
    cluster.add_worker("cloud", &flags);
    await_rows(&database, 1000);
    database.0.stop();
    cluster.await_execution(&queries[0], |it| it["notices"].to_string().contains("results wait"));
    database.0.start();

    let [raw, _] = queries.each_ref().map(|query| cluster.await_state(query, "finished"));
    assert_eq!(
        database.ask("SELECT count(*), count(DISTINCT n) FROM raw"),
        [format!("{0}|{0}", ROWS - 1)]
    );
    assert_eq!(database.ask("SELECT count(*), sum(n) FROM sums"), [format!("200|{ROWS}")]);
    assert!(
        raw["results"]["refused_rows"] == 1 && raw["notices"].to_string().contains("raw_n_check"),
        "{raw}"
    );

    let mut stored =
        vec![raw.to_string().into_bytes(), cluster.api.get("topology").to_string().into_bytes()];
    let files = fs::read_dir(cluster.folder.path().join("tributary-data"))
        .unwrap()
        .map(|it| it.unwrap().path());
    stored.extend(
        files.chain([cluster.folder.path().join("cloud.log")]).map(|path| fs::read(path).unwrap()),
    );
    assert!(stored.iter().all(|bytes| !String::from_utf8_lossy(bytes).contains("s word")));
}

#[test]
fn a_changed_table_is_a_new_epoch_of_the_same_run() {
    let port = free_port();
    let scenario = format!(
        "
nodes: [edge, cloud]
links: [{{from: edge, to: cloud}}]
streams: [{{name: s, schema: [id], sources: [{{node: edge, http: {port}}}]}}]
tables: [{{name: names, file: names.csv, schema: [id, {{name: name, type: varsized}}]}}]
sinks: [{{name: out, node: cloud, file: out.csv}}]
"
    );
    let folder = Folder::with(&[("scenario.yaml", &scenario), ("names.csv", "id,name\n1,old\n")]);
    let mut cluster = Cluster::start(folder, "");
    let query = cluster.submit("SELECT name FROM s JOIN names ON s.id = names.id", "bottom-up");
    assert_eq!(cluster.hosts(&query, "filter"), ["edge"]);
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let post = |cluster: &Cluster, rows: usize| {
        eventually(
            || "the source to listen".into(),
            || agent.post(format!("http://127.0.0.1:{port}")).send("{\"id\": 1}").ok(),
        );
        cluster.await_execution(&query, |it| it["results"]["rows"] == rows)
    };
    post(&cluster, 1);
    fs::write(cluster.folder.path().join("names.csv"), "id,name\n1,new\n").unwrap();
    cluster.kill_coordinator();
    cluster.restart_coordinator();
    cluster.await_execution(&query, |it: &Value| it["execution"]["epoch"].as_u64() > Some(1));
    // The worker hears of the epoch with its next report.
    cluster.await_execution(&query, |it| {
        it["operators"].as_array().unwrap().iter().all(|it| it["rows_in"] == 0)
    });
    post(&cluster, 2);
    assert_eq!(cluster.rows("out.csv"), ["old", "new"]);
}
