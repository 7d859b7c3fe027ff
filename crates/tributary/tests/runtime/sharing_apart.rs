//! What happens to one member of a group, or to its stream, costs no other member a row.

use serde_json::{Value, json};

use crate::cluster::{CORES, Cluster, eventually};
use crate::folder::Folder;
use crate::servers::free_port;

/// The streams `s` and `t` are posted to `edge`. The sink `far` is on a node of its own.
fn posted(workers: &[&str]) -> (Cluster, [u16; 2]) {
    let [s, t] = [free_port(), free_port()];
    let scenario = format!(
        "
nodes: [edge, cloud, branch]
links: [{{from: edge, to: cloud}}, {{from: edge, to: branch}}]
streams:
  - {{name: s, schema: [v], sources: [{{node: edge, http: {s}}}]}}
  - {{name: t, schema: [v], sources: [{{node: edge, http: {t}}}]}}
sinks: [{{name: one, node: cloud, file: one.csv}}, {{name: two, node: cloud, file: two.csv}}, {{name: far, node: branch, file: far.csv}}]
"
    );
    let mut cluster = Cluster::serve(Folder::with(&[("scenario.yaml", &scenario)]), "");
    workers.iter().for_each(|id| cluster.add_worker(id, ""));
    (cluster, [s, t])
}

fn post(port: u16, value: u32) {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    eventually(
        || "the source to listen".into(),
        || agent.post(format!("http://127.0.0.1:{port}")).send(format!("{{\"v\": {value}}}")).ok(),
    );
}

fn await_rows(cluster: &Cluster, query: &Value, rows: u64) -> Value {
    cluster.await_execution(query, |it| it["results"]["rows"].as_u64() >= Some(rows))
}

#[test]
fn a_member_that_waits_keeps_its_rows_while_the_group_is_deployed_anew() {
    let _busy = CORES.read();
    let (mut cluster, [s, t]) = posted(&["edge", "cloud", "branch"]);
    cluster.submit("SELECT v FROM s INTO one", "shared-tree");
    let waiting =
        cluster.submit("SELECT v FROM s UNION ALL SELECT v FROM t INTO far", "shared-tree");
    cluster.await_state(&waiting, "running");
    post(t, 1);
    await_rows(&cluster, &waiting, 1);
    cluster.kill("branch");
    cluster.await_execution(&waiting, |it| it["execution"]["state"] != "running");
    post(t, 2);
    let newcomer = cluster.submit("SELECT v + 1 AS w FROM s INTO two", "shared-tree");
    cluster.await_state(&newcomer, "running");
    post(s, 3);
    await_rows(&cluster, &newcomer, 1);
    post(t, 4);
    cluster.add_worker("branch", "");
    await_rows(&cluster, &waiting, 4);
    let mut rows = cluster.rows("far.csv");
    rows.sort();
    assert_eq!(rows, ["1", "2", "3", "4"]);
}

#[test]
fn a_member_that_is_edited_out_of_its_group_misses_no_row_before_it_runs_alone() {
    let _busy = CORES.read();
    let (mut cluster, [s, _]) = posted(&["edge", "cloud"]);
    let [staying, leaving] = ["one", "two"]
        .map(|sink| cluster.submit(&format!("SELECT v FROM s INTO {sink}"), "shared-tree"));
    _ = [&staying, &leaving].map(|query| cluster.await_state(query, "running"));
    post(s, 1);
    await_rows(&cluster, &leaving, 1);
    let edit = json!({"query": "SELECT v FROM s INTO far", "strategy": "hierarchical"});
    cluster.api.send("PUT", &format!("queries/{}", leaving["id"]), &edit.to_string()).json(200);
    for value in 2..=6 {
        post(s, value);
        await_rows(&cluster, &staying, value.into());
    }
    cluster.add_worker("branch", "");
    cluster.await_execution(&leaving, |it| {
        it["results"]["rows"] != 0 && it["execution"]["epoch"] == 2
    });
    eventually(|| "the last row".into(), || cluster.rows("far.csv").pop().filter(|it| it == "6"));
    // The old sink may still have got a row while the edit was on its way.
    let written = [cluster.rows("two.csv"), cluster.rows("far.csv")].concat();
    assert_eq!(written, ["1", "2", "3", "4", "5", "6"]);
}

fn generated(rate: u32, seed: u32) -> String {
    format!(
        "
nodes: [edge, cloud]
links: [{{from: edge, to: cloud}}]
streams:
  - {{name: s, schema: [ts, n, k], sources: [{{node: edge, rate: {rate}, generate: {{columns: {{n: sequence, k: source}}}}}}]}}
  - {{name: t, schema: [ts, n, k], sources: [{{node: edge, rate: 10, generate: {{seed: {seed}}}}}]}}
sinks: [{{name: one, node: cloud, file: one.csv}}, {{name: two, node: cloud, file: two.csv}}, {{name: three, node: cloud, file: three.csv}}]
"
    )
}

const COUNTS: &str = "SELECT COUNT(*) FROM s WINDOW TUMBLING(ts, SIZE 1 SEC) INTO one";

#[test]
fn a_change_of_one_stream_leaves_the_windows_of_another_whole() {
    let _busy = CORES.read();
    let cluster =
        Cluster::start(Folder::with(&[("scenario.yaml", &generated(10, 1))]), "--allow-files .");
    cluster.api.send("PUT", "topology", &generated(10, 1)).json(200);
    let counts = cluster.submit(COUNTS, "shared-tree");
    let both = cluster.submit("SELECT n FROM s UNION ALL SELECT n FROM t INTO two", "shared-tree");
    assert_eq!(counts["group"], both["group"]);
    await_rows(&cluster, &counts, 3);
    cluster.api.send("PUT", "topology", &generated(10, 2)).json(200);
    await_rows(&cluster, &counts, 7);
    assert_eq!(cluster.rows("one.csv")[1..7], ["10"; 6]);
}

#[test]
fn a_newcomer_does_not_take_its_time_from_another_column() {
    let _busy = CORES.read();
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", &generated(10, 1))]), "");
    cluster.submit("SELECT n FROM s INTO two", "shared-tree");
    let by_time = cluster.submit(COUNTS, "shared-tree");
    await_rows(&cluster, &by_time, 1);
    cluster.api.stop(&by_time);
    let by_number = cluster
        .submit("SELECT COUNT(*) FROM s WINDOW TUMBLING(n, SIZE 10 MS) INTO three", "shared-tree");
    assert_eq!(by_number["group"], by_time["group"]);
    await_rows(&cluster, &by_number, 2);
    assert_eq!(cluster.rows("three.csv")[..2], ["10"; 2]);
}

#[test]
fn an_operator_that_fails_stops_only_the_members_that_need_it() {
    let _alone = CORES.write();
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", &generated(3000, 1))]), "");
    let counts = cluster.submit(COUNTS, "shared-tree");
    await_rows(&cluster, &counts, 1);
    let huge = "SELECT a.n AS p, b.n AS q FROM s a JOIN s b ON a.k = b.k WINDOW TUMBLING(a.ts, b.ts, SIZE 5 SEC) INTO two";
    let huge = cluster.submit(huge, "shared-tree");
    assert_eq!(huge["group"], counts["group"]);
    cluster.await_state(&huge, "failed");
    let figures = cluster.execution(&counts);
    assert_ne!(figures["execution"]["state"], "failed");
    await_rows(&cluster, &counts, figures["results"]["rows"].as_u64().unwrap() + 2);
    assert!(cluster.rows("one.csv")[1..].iter().all(|count| count == "3000"));
}
