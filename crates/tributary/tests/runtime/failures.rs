//! Results stay exact while nodes, links and the coordinator fail.

use std::io::Write;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::cluster::{CORES, Cluster, accept, eventually};
use crate::folder::Folder;
use crate::layers::Layers;
use crate::meters::{self, Job, time_of};
use crate::proxy::Proxy;

/// The sink has no slot, so only hubs can do a join.
fn layers(sources: u64, gateways: u64, hubs: u64) -> Folder {
    let layers = Layers::new(sources, gateways, hubs);
    let nodes = layers.nodes(12).chain([json!({"id": "sink", "slots": 0})]).collect();
    let [a, b] = &layers.sensors;
    Folder::with(&[("scenario.yaml", &meters::scenario(nodes, layers.links(), [a, b]))])
}

fn submit_all(cluster: &Cluster, strategy: &str) -> [Value; 3] {
    Job::ALL.map(|job| cluster.submit(&job.sql(), strategy))
}

/// The hub that the query's results come through.
fn hub_of(cluster: &Cluster, query: &Value) -> String {
    let plan = cluster.api.plan_of(query);
    let operators = plan["operators"].as_array().unwrap();
    let sink = operators.iter().find(|operator| operator["kind"] == "sink").unwrap();
    operators[sink["inputs"][0].as_u64().unwrap() as usize]["node"].as_str().unwrap().to_owned()
}

#[test]
fn thirty_workers_give_every_result_once_through_every_kind_of_failure() {
    let _alone = CORES.write();
    let mut cluster = Cluster::start(layers(8, 8, 5), "");
    assert_eq!(cluster.api.get("workers")["workers"].as_array().unwrap().len(), 30);
    let queries = submit_all(&cluster, "hierarchical");
    let check = |cluster: &Cluster, after| Job::check(&Job::ALL, cluster, 8, after);
    let busiest_hub = |cluster: &Cluster| {
        let hubs = queries.each_ref().map(|query| hub_of(cluster, query));
        assert!(hubs.iter().all(|hub| *hub == hubs[0]), "{hubs:?}");
        hubs[0].clone()
    };
    check(&cluster, "the start");

    cluster.kill(&cluster.hosts(&queries[2], "partial-aggregate")[0]);
    check(&cluster, "a partial aggregate's death");
    assert_eq!(cluster.hosts(&queries[2], "aggregate"), [busiest_hub(&cluster)]);
    cluster.kill(&busiest_hub(&cluster));
    check(&cluster, "the death of the join and the final aggregate");

    let frozen = busiest_hub(&cluster);
    cluster.worker(&frozen).signal("STOP");
    check(&cluster, "a freeze");
    cluster.worker(&frozen).signal("CONT");
    cluster.await_workers();
    check(&cluster, "a thaw");

    let links: String = (0..8).map(|gateway| format!(" --link-from g{gateway}=0.5")).collect();
    cluster.add_worker("new", &format!("--slots 12 --link-to sink=1{links}"));
    cluster.await_workers();
    cluster.api.set_failed(&busiest_hub(&cluster), true);
    assert_eq!(busiest_hub(&cluster), "new");
    // The old epoch would pass the check too. Operators' figures are those of the newest.
    for query in &queries {
        cluster.await_execution(query, |figures| {
            let operators = figures["operators"].as_array().unwrap();
            let has_read =
                |key, value| operators.iter().any(|it| it[key] == value && it["rows_in"] != 0);
            has_read("node", "new") && has_read("kind", "sink")
        });
    }
    check(&cluster, "a new node");

    cluster.kill_coordinator();
    let reach = Job::Window.reach(&cluster);
    eventually(
        || "results without a coordinator".into(),
        || (Job::Window.reach(&cluster) > reach).then_some(()),
    );
    cluster.kill("new");
    cluster.restart_coordinator();
    check(&cluster, "the coordinator's restart, and a death while it was away");
}

#[test]
fn the_other_copy_carries_on_without_a_repair() {
    let mut cluster = Cluster::start(layers(2, 2, 3), "--worker-timeout 10");
    let queries = submit_all(&cluster, "fault-tolerance");
    Job::check(&Job::ALL, &cluster, 2, "the start");

    // With the coordinator away, no repair can help.
    let hub = hub_of(&cluster, &queries[1]);
    cluster.kill_coordinator();
    cluster.kill(&hub);
    let reach = Job::ALL.map(|job| job.reach(&cluster));
    let has_gone_on =
        || Job::ALL.iter().zip(reach).all(|(job, was)| job.reach(&cluster) > was + 1000);
    eventually(|| "the other copy".into(), || has_gone_on().then_some(()));

    cluster.restart_coordinator();
    cluster.api.set_failed(&hub, true);
    cluster.await_execution(&queries[1], |it| it["execution"]["epoch"].as_u64() > Some(1));
    Job::check(&Job::ALL, &cluster, 2, "a new second copy");
}

#[test]
fn windows_that_miss_a_dead_source_say_so() {
    let mut cluster = Cluster::start(layers(2, 2, 1), "");
    let query = cluster.submit(&Job::Window.sql(), "hierarchical");
    Job::check(&[Job::Window], &cluster, 2, "the start");
    let last_says = |cluster: &Cluster, missing: &str| {
        let says = || {
            cluster.rows("summed.csv").pop().filter(|row| row.rsplit(',').next() == Some(missing))
        };
        eventually(
            || format!("a window that misses {missing:?}: {}", cluster.execution(&query)),
            says,
        )
    };

    cluster.kill("a1");
    last_says(&cluster, "a1");
    let figures = cluster.await_execution(&query, |it| it["results"]["incomplete_rows"] != 0);
    assert_eq!(figures["results"]["gaps"][0]["source"], "a1");
    cluster.add_worker("a1", "");
    last_says(&cluster, "");

    let rows = cluster.rows("summed.csv");
    let whole = Job::Window.expected(2, time_of(rows.last().unwrap()) + 1);
    assert!(
        rows.chunks(2).zip(0..).all(|(it, window)| time_of(&it[0]) == 500 * window),
        "{rows:?}"
    );
    for row in rows {
        // Three of four sources have 3 odd and 3 even rows in each window.
        let lacks_a1 = row.ends_with(",a1") && row.split(',').nth(2) == Some("9");
        assert!(lacks_a1 || whole.contains(&row), "{row}");
    }
}

#[test]
fn a_restarted_generator_whose_times_may_fall_skips_no_row_that_is_still_needed() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let scenario = json!({
        "nodes": [{"id": "a", "slots": 0}, "sink"],
        "links": [{"from": "a", "to": "sink"}],
        "streams": [{"name": "s", "schema": ["n"], "sources": [
            {"node": "a", "rate": 10, "generate": {"rows": 9, "columns": {"n": "sequence"}}},
            {"node": "sink", "tcp": server.local_addr().unwrap().to_string(), "idle_ms": 600_000},
        ]}],
        "sinks": [{"name": "out", "node": "sink", "file": "out.csv"}],
    });
    let mut cluster = Cluster::start(Folder::with(&[("scenario.yaml", &scenario.to_string())]), "");
    // Row 5 lies far ahead, between rows whose window is written before the restart.
    let times = "SELECT CASE WHEN n = 5 THEN n + 9000 ELSE n END AS t FROM s";
    let sql =
        format!("SELECT start, COUNT(*) FROM ({times}) WINDOW TUMBLING(t, SIZE 1 SEC) INTO out");
    let query = cluster.submit(&sql, "low-latency");
    let mut other = accept(&server);
    other.write_all(b"4000\n").unwrap();
    cluster.await_execution(&query, |it| it["results"]["rows"] == 1);

    cluster.kill("a");
    cluster.await_execution(&query, |it| it["sources"][0]["state"] == "absent");
    cluster.add_worker("a", "");
    cluster.await_execution(&query, |it| it["sources"][0]["state"] == "ended");
    drop(other);
    cluster.await_state(&query, "finished");
    assert_eq!(cluster.rows("out.csv"), ["0,5", "4000,1", "9000,1"]);
}

/// Returns with every job running over the proxy, which stands for the link from `g0` to `h0`.
fn over_a_proxy(gateways: u64, hubs: u64) -> (Cluster, Proxy) {
    let mut cluster = Cluster::serve(layers(1, gateways, hubs), "");
    cluster.add_worker("h0", "");
    cluster.await_workers();
    let proxy = Proxy::to(cluster.api.get("workers")["workers"][0]["address"].as_str().unwrap());
    cluster.add_worker("g0", &format!("--reach h0={}", proxy.address));
    cluster.add_other_workers();
    submit_all(&cluster, "low-latency");
    Job::check(&Job::ALL, &cluster, 1, "the start");
    (cluster, proxy)
}

fn await_link(cluster: &Cluster, is_cut: bool) {
    let is_so = || {
        let workers = cluster.api.get("workers");
        let workers = workers["workers"].as_array().unwrap();
        let gateway = workers.iter().find(|it| it["node"] == "g0").unwrap();
        let link = gateway["peers"].as_array().unwrap().iter().find(|it| it["node"] == "h0")?;
        (link["cut"] == is_cut && workers.iter().all(|it| it["failed"] == false)).then_some(())
    };
    eventually(|| format!("the link to be cut: {is_cut}"), is_so);
}

#[test]
fn a_cut_link_is_avoided_while_both_of_its_ends_live() {
    let (cluster, proxy) = over_a_proxy(2, 2);
    proxy.set_cut(true);
    await_link(&cluster, true);
    Job::check(&Job::ALL, &cluster, 1, "the cut");
    proxy.set_cut(false);
    await_link(&cluster, false);
}

#[test]
fn results_catch_up_when_the_only_link_heals() {
    let (cluster, proxy) = over_a_proxy(1, 1);
    proxy.set_cut(true);
    await_link(&cluster, true);
    proxy.set_cut(false);
    Job::check(&Job::ALL, &cluster, 1, "the cut has healed");
}
