//! What an operator sees of running workers.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use serde_json::json;

use crate::cluster::{Cluster, eventually, program};
use crate::duckdb;
use crate::folder::{Folder, stderr, stdout};
use crate::server::Server;
use crate::servers::{Certificates, free_port};

const METERS: &str = "
nodes: [{id: m1, tier: meter}, {id: cloud, tier: cloud}]
links: [{from: m1, to: cloud}]
streams:
  - {name: s, schema: [site, v], sources: [{tier: meter, rate: 1, file: '{node}.csv'}]}
  - {name: ticks, schema: [n], sources: [{node: m1, rate: 10, generate: {rows: 25, columns: {n: sequence}}}]}
sinks: [{name: out, node: cloud, file: out.csv}]
";

fn status_of(port: u16, path: &str) -> Option<u16> {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    agent.get(format!("http://127.0.0.1:{port}{path}")).call().ok().map(|it| it.status().as_u16())
}

#[test]
fn a_worker_that_joins_a_tier_reads_what_its_sources_read() {
    let files =
        [("scenario.yaml", METERS), ("m1.csv", "site,v\n1,10\n"), ("m2.csv", "site,v\n2,20\n")];
    let mut cluster = Cluster::start(Folder::with(&files), "");
    cluster.add_worker("m2", "--tier Meter --link-to cloud");
    cluster.await_workers();
    cluster.kill_coordinator();
    cluster.restart_coordinator();
    cluster.await_state(&cluster.submit("SELECT * FROM s", "low-latency"), "finished");
    let mut rows = cluster.rows("out.csv");
    rows.sort();
    assert_eq!(rows, ["1,10", "2,20"]);
}

#[test]
fn tail_prints_each_row_once_and_ends_with_the_query() {
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", METERS)]), "");
    cluster.submit("SELECT n FROM ticks WHERE n < 18", "low-latency");
    let output = cluster.folder.run(&format!("tail q1 --coordinator {}", cluster.api.address), 0);
    assert_eq!(stdout(&output), (0..18).fold("n\n".to_owned(), |all, it| format!("{all}{it}\n")));
    assert!(stderr(&output).ends_with("the query has finished\n"));
}

#[test]
fn tail_and_the_history_keep_up_with_a_fast_query_and_outlast_its_stop() {
    let fast = METERS.replace("rate: 10, generate: {rows: 25", "rate: 500, generate: {rows: 2000");
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", &fast)]), "");
    let query = cluster.submit("SELECT n FROM ticks", "low-latency");
    let output = cluster.folder.run(&format!("tail q1 --coordinator {}", cluster.api.address), 0);
    let printed =
        Vec::from_iter(stdout(&output).lines().skip(1).map(|it| it.parse::<u32>().unwrap()));
    assert!(printed.len() > 500, "{}", stderr(&output));
    assert_eq!(printed, Vec::from_iter(printed[0]..2000));

    cluster.api.stop(&query);
    cluster.api.send("GET", "queries/1/execution", "").error(404, "not-found");
    assert_eq!(cluster.api.get("queries/1/execution?stopped=true")["results"]["rows"], 2000);
    let page = cluster.api.get("queries/1/results?from=1500&limit=2");
    assert_eq!(
        json!([page["rows"][0]["cells"], page["next"], page["more"]]),
        json!([["1500"], 1502, 498])
    );
}

#[test]
fn tail_counts_every_row_that_it_leaves_out() {
    let flood =
        METERS.replace("rate: 10, generate: {rows: 25", "rate: 100000, generate: {rows: 300000");
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", &flood)]), "");
    cluster.submit("SELECT n FROM ticks", "low-latency");
    let output = cluster.folder.run(&format!("tail q1 --coordinator {}", cluster.api.address), 0);
    let printed =
        Vec::from_iter(stdout(&output).lines().skip(1).map(|it| it.parse::<usize>().unwrap()));
    let said = stderr(&output).replace(',', "");
    let gaps = said.lines().filter(|it| it.contains("came too fast to be shown"));
    let left_out: usize =
        gaps.filter_map(|it| it.split(' ').find_map(|it| it.parse::<usize>().ok())).sum();
    assert!(left_out > 0 && printed.is_sorted_by(|a, b| a < b), "{said}");
    // What came before its start is not a gap.
    assert!([300_000 - printed[0], 300_000].contains(&(printed.len() + left_out)), "{said}");
    assert_eq!(printed.last(), Some(&299_999));
}

#[test]
fn apply_reads_a_reference_table_without_the_topologys_decimal_mark() {
    let mut cluster = Cluster::serve(Folder::with(&[("scenario.yaml", METERS)]), "--allow-files .");
    let copy = "COPY (SELECT 3::UBIGINT AS n, 1.234::DOUBLE AS most) TO 'limits.parquet'";
    duckdb::ask(cluster.folder.path(), &[copy.to_owned()]);
    let table =
        "tables: [{name: limits, file: limits.parquet, schema: [n, {name: most, type: float64}]}]";
    std::fs::write(cluster.folder.path().join("git.yaml"), format!("{METERS}{table}")).unwrap();
    let apply = format!("apply git.yaml --decimal comma --coordinator {}", cluster.api.address);
    cluster.folder.run(&apply, 0);
    cluster.add_other_workers();
    let sql = "SELECT ticks.n, most FROM ticks JOIN limits ON ticks.n = limits.n";
    cluster.await_state(&cluster.submit(sql, "low-latency"), "finished");
    assert_eq!(cluster.rows("out.csv"), ["3,1.234"]);
}

#[test]
fn apply_refuses_a_decimal_mark_for_nodes_that_are_also_a_reference_table() {
    let both = "
nodes: sites.parquet
sinks: [{name: out, node: cloud}]
tables: [{name: sites, file: sites.parquet, schema: [{name: id, type: varsized}, {name: x, type: float64}]}]
";
    let files = [("scenario.yaml", METERS), ("git.yaml", both)];
    let cluster = Cluster::serve(Folder::with(&files), "");
    let rows = "VALUES ('m1', 1.234::DOUBLE, 0), ('cloud', 0, 0)";
    let copy = format!("COPY (FROM ({rows}) AS sites(id, x, y)) TO 'sites.parquet'");
    duckdb::ask(cluster.folder.path(), &[copy]);
    let apply = format!("apply git.yaml --coordinator {}", cluster.api.address);
    let said = stderr(&cluster.folder.run(&format!("{apply} --decimal comma"), 2)).to_owned();
    assert!(said.contains("is both a reference table and part of the topology"), "{said}");
    cluster.folder.run(&apply, 0);
}

#[test]
fn a_link_that_never_connects_has_carried_nothing() {
    let mut cluster = Cluster::serve(Folder::with(&[("scenario.yaml", METERS)]), "");
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    cluster.add_worker("m1", &format!("--reach cloud={}", mute.local_addr().unwrap()));
    cluster.add_other_workers();
    let query = cluster.submit("SELECT n FROM ticks", "low-latency");
    let detail = cluster.await_execution(&query, |it| it["sources"][0]["rows"] == 25);
    let links = detail["links"].as_array().unwrap();
    assert!(links.iter().all(|it| it["rows"] == 0 && it["bytes"] == 0), "{detail}");
}

#[test]
fn a_running_query_says_so_when_its_scenario_is_replaced_by_one_for_planning() {
    let endless = METERS.replace("rows: 25, ", "");
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", &endless)]), "");
    let query = cluster.submit("SELECT n FROM ticks", "low-latency");
    cluster.await_state(&query, "running");
    let upload = json!({"text": endless.replace("out.csv", "other.csv"), "or_plan_only": true});
    cluster.api.send("PUT", "topology", &upload.to_string()).json(200);
    let written = cluster.rows("out.csv").len() as u64;
    let detail =
        cluster.await_execution(&query, |it| it["results"]["rows"].as_u64() > Some(written + 15));
    let reason = detail["execution"]["reason"].as_str().unwrap();
    assert!(
        reason.contains("only for planning") && reason.contains("last epoch goes on"),
        "{reason}"
    );
    assert_eq!(detail["execution"]["epoch"], 1);
    assert!(!cluster.folder.path().join("other.csv").exists());
}

#[test]
fn a_scenario_that_is_only_for_planning_never_runs_even_after_a_restart() {
    let mut cluster = Cluster::start(Folder::with(&[("scenario.yaml", METERS)]), "");
    let upload = |or_plan_only| {
        json!({"text": METERS.replace("out.csv", "other.csv"), "or_plan_only": or_plan_only})
            .to_string()
    };
    cluster.api.send("PUT", "topology", &upload(false)).error(403, "forbidden");
    cluster.api.send("PUT", "topology", &upload(true)).json(200);
    let queries =
        ["low-latency", "shared-tree"].map(|it| cluster.submit("SELECT n FROM ticks", it));
    // A start with the file would bring that back.
    cluster.serve = cluster.serve.replace("scenario.yaml", "");
    for _ in 0..2 {
        cluster.await_workers();
        thread::sleep(std::time::Duration::from_secs(1));
        for detail in queries.iter().map(|it| cluster.execution(it)) {
            assert!(detail["execution"]["reason"].as_str().unwrap().contains("only for planning"));
            assert_eq!(detail["deployments"], json!([]));
        }
        cluster.kill_coordinator();
        cluster.restart_coordinator();
    }
    assert!(!cluster.folder.path().join("other.csv").exists());
}

#[test]
fn status_names_the_source_or_the_sink_that_does_not_answer() {
    let [source, sink] = [(); 2].map(|()| free_port());
    let scenario = format!(
        "
nodes: [edge, cloud]
links: [{{from: edge, to: cloud}}]
streams:
  - {{name: quiet, schema: [v], sources: [{{node: edge, rate: 1, tcp: '127.0.0.1:{source}'}}]}}
  - {{name: busy, schema: [v], sources: [{{node: edge, rate: 10}}]}}
sinks: [{{name: file, node: cloud, file: out.csv}}, {{name: hook, node: cloud, http: 'http://127.0.0.1:{sink}/'}}]
"
    );
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", &scenario)]), "");
    for (number, (sql, words)) in (1..).zip([
        (
            "SELECT * FROM quiet INTO file",
            "is stuck: no source has rows for it; on \"edge\": ".to_owned(),
        ),
        (
            "SELECT * FROM busy INTO hook",
            format!("is stuck: its sink cannot write to http 127.0.0.1:{sink}"),
        ),
    ]) {
        cluster.submit(sql, "low-latency");
        let status = || {
            stdout(
                &cluster
                    .folder
                    .run(&format!("status {number} --coordinator {}", cluster.api.address), 0),
            )
        };
        eventually(status, || status().lines().next().unwrap().contains(&words).then_some(()));
    }
}

#[test]
fn a_worker_is_alive_without_its_coordinator_and_ready_with_it() {
    let (mut cluster, port) =
        (Cluster::serve(Folder::with(&[("scenario.yaml", METERS)]), ""), free_port());
    cluster.add_worker("m1", &format!("--health 127.0.0.1:{port}"));
    eventually(|| "it to be ready".into(), || status_of(port, "/ready").filter(|&it| it == 200));
    cluster.kill_coordinator();
    eventually(|| "it not to be".into(), || status_of(port, "/ready").filter(|&it| it == 503));
    assert_eq!(status_of(port, "/health"), Some(200));
}

/// A proxy that tunnels to one address, whatever it is asked for, and tells what that was.
fn tunnel_to(target: String) -> (u16, mpsc::Receiver<String>) {
    let (listener, (tell, told)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut near in listener.incoming().flatten().take(50) {
            let head = Vec::from_iter(
                BufReader::new(&near).lines().map_while(Result::ok).take_while(|it| !it.is_empty()),
            );
            let Ok(far) = TcpStream::connect(&target) else { return };
            _ = (tell.send(head[0].clone()), near.write_all(b"HTTP/1.1 200 OK\r\n\r\n"));
            for (mut from, mut to) in
                [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)]
            {
                thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (port, told)
}

#[test]
fn a_worker_uses_the_systems_certificates_and_proxy_only_when_asked() {
    let (folder, certificates) = (Folder::with(&[("scenario.yaml", METERS)]), Certificates::new());
    let [chain, key, authority] =
        ["server.pem", "server.key", "ca.pem"].map(|it| certificates.path(it));
    let server =
        Server::start(&folder, &format!("serve scenario.yaml --tls-cert {chain} --tls-key {key}"));
    let (proxy, asked) = tunnel_to(server.address.clone());
    let command = |words: &str| {
        let mut command =
            program(&folder, &format!("{words} --coordinator https://{}", server.address));
        [
            "NO_PROXY",
            "no_proxy",
            "HTTPS_PROXY",
            "https_proxy",
            "HTTP_PROXY",
            "http_proxy",
            "SSL_CERT_DIR",
        ]
        .iter()
        .for_each(|it| _ = command.env_remove(it));
        command
            .env("SSL_CERT_FILE", &authority)
            .env("ALL_PROXY", format!("http://127.0.0.1:{proxy}"));
        command
    };
    assert!(stderr(&command("worker --id m1").output().unwrap()).contains("--system-certs"));
    assert!(asked.try_recv().is_err());
    let _worker = crate::cluster::Process(
        command("worker --id m1 --system-certs --system-proxy")
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    assert_eq!(asked.recv().unwrap(), format!("CONNECT {} HTTP/1.1", server.address));
    let status = || {
        serde_json::from_slice::<serde_json::Value>(
            &command("status --json").output().unwrap().stdout,
        )
        .unwrap()
    };
    eventually(|| status().to_string(), || (status()["worker_count"] == json!(1)).then_some(()));
}
