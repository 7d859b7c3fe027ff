//! Links that are thin, slow or idle, and certificates that are wrong.

use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;

use super::{BY_SECOND, Fleet, NODES, QUICK, pause, skew};
use crate::cluster::{Cluster, eventually, program};
use crate::folder::Folder;
use crate::server::Server;
use crate::servers::free_port;

/// Makes `NAME.pem` and `NAME.key` for loopback, for two days from some time. They are signed by the files of `ca`.
fn certify(folder: &Folder, name: &str, ca: Option<&str>, offset: &str) {
    let signed = |ca| {
        format!(
            "-CA {ca}.pem -CAkey {ca}.key -addext subjectAltName=IP:127.0.0.1,IP:::1 -addext basicConstraints=CA:FALSE"
        )
    };
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.pem {}",
        ca.map(signed).unwrap_or_default()
    );
    let mut openssl = Command::new("openssl");
    skew(openssl.current_dir(folder.path()).args(arguments.split_whitespace()), offset);
    assert!(openssl.output().unwrap().status.success());
}

fn tls(name: &str) -> String {
    format!(" --tls-ca ca.pem --tls-cert {name}.pem --tls-key {name}.key")
}

/// The workers talk to each other over TLS.
fn secured(flags: &str) -> Fleet {
    let mut fleet = Fleet::without_workers("idle_ms: 5000", "", flags);
    certify(&fleet.cluster.folder, "ca", None, "-1d");
    certify(&fleet.cluster.folder, "host", Some("ca"), "-1d");
    for flags in fleet.flags.values_mut() {
        *flags = flags.replace("--coordinator ", "--coordinator http://") + &tls("host");
    }
    fleet
}

#[test]
fn rows_arrive_over_tls_at_16_kbit_and_a_round_trip_of_one_and_a_half_seconds() {
    let mut fleet = secured("");
    fleet.uplinks["a"].bytes_per_s.store(2000, SeqCst);
    fleet.uplinks["a"].delay_ms.store(750, SeqCst);
    NODES.into_iter().for_each(|node| fleet.start(node));
    fleet.cluster.await_workers();
    let query = fleet.submit("SELECT * FROM s", "proceed");
    fleet.uplinks["a"].bytes.store(0, SeqCst);
    // Their 40,000 bytes take the link twenty seconds, in which it must not pass for cut.
    fleet.publish(
        "a",
        &(0..2500)
            .map(|row| format!("{},{}\n", u64::MAX / 3 - row, u64::MAX / 7 * (row % 7)))
            .collect::<String>(),
    );
    let detail = fleet.cluster.await_execution(&query, |it| it["results"]["rows"] == 2500);
    assert!(detail["links"][0]["bytes"].as_u64() < Some(50_000), "{detail}");
    // They cross it once, beside the reports.
    let bytes = fleet.uplinks["a"].bytes.load(SeqCst);
    assert!(bytes < 60_000 && detail["repairs"][0].is_null(), "{bytes} bytes: {detail}");
}

#[test]
fn a_wrong_certificate_between_workers_is_named_where_the_query_is() {
    for (ca, offset, cause) in [("ca", "-3d", "expired"), ("other", "-1d", "UnknownIssuer")] {
        let mut fleet = secured("");
        certify(&fleet.cluster.folder, "other", None, "-1d");
        certify(&fleet.cluster.folder, "bad", Some(ca), offset);
        fleet.flags.insert("cloud", fleet.flags["cloud"].replace("host.", "bad."));
        NODES.into_iter().for_each(|node| fleet.start(node));
        fleet.cluster.await_workers();
        let query = fleet.submit(BY_SECOND, "proceed");
        let held = fleet.cluster.await_execution(&query, |it| {
            it["held_back"]["reason"].as_str().is_some_and(|it| it.contains(cause))
        });
        assert!(held["held_back"]["source"].is_null());
        let error = eventually(
            || "the query to wait".into(),
            || Some(fleet.cluster.api.get("queries/1")["error"].take()).filter(|it| it.is_object()),
        );
        assert!(
            error["message"].as_str().unwrap().contains(cause)
                && !error.to_string().contains("Add links"),
            "{error}"
        );
    }
}

#[test]
fn tls_reaches_an_ipv6_literal() {
    let scenario = "
nodes: [edge, cloud]
links: [{from: edge, to: cloud}]
streams: [{name: s, schema: [ts], sources: [{node: edge, generate: 5}]}]
";
    let mut cluster = Cluster::serve(Folder::with(&[("scenario.yaml", scenario)]), "");
    certify(&cluster.folder, "ca", None, "-1d");
    certify(&cluster.folder, "host", Some("ca"), "-1d");
    for node in ["edge", "cloud"] {
        let arguments = format!(
            "worker --coordinator http://{} --id {node} --listen [::1]:0 {}",
            cluster.api.address,
            tls("host")
        );
        cluster.add_process(node, program(&cluster.folder, &arguments));
    }
    let query = cluster.api.post(
        "queries",
        &serde_json::json!({"query": "SELECT * FROM s", "sink": "cloud"}),
        201,
    );
    assert_eq!(cluster.await_state(&query, "finished")["results"]["rows"], 5);
}

#[test]
fn a_worker_whose_clock_is_before_the_certificates_start_waits() {
    let (folder, port) = (Folder::with(&[("scenario.yaml", "nodes: [edge]")]), free_port());
    certify(&folder, "ca", None, "-1d");
    certify(&folder, "host", Some("ca"), "+5");
    let _server = Server::start(
        &folder,
        &format!(
            "serve scenario.yaml --listen 127.0.0.1:{port} --tls-cert host.pem --tls-key host.key"
        ),
    );
    let mut worker = program(
        &folder,
        &format!("worker --coordinator 127.0.0.1:{port} --id edge --tls-ca ca.pem"),
    );
    let _worker = crate::cluster::Process(
        worker.stderr(std::fs::File::create(folder.path().join("log")).unwrap()).spawn().unwrap(),
    );
    eventually(|| folder.read("log"), || folder.read("log").contains("registered").then_some(()));
    assert!(folder.read("log").contains("check this machine's clock"));
}

#[test]
fn an_idle_gateway_sends_the_same_few_bytes_each_heartbeat_however_many_queries_it_has() {
    let mut fleet = Fleet::new(QUICK, "", "--heartbeat 1");
    let sql = serde_json::json!({"query": format!("{BY_SECOND} INTO out")});
    (1..10).for_each(|_| _ = fleet.cluster.api.post("queries", &sql, 201));
    let query = fleet.submit(BY_SECOND, "proceed");
    fleet.send_for(500);
    fleet.cluster.await_execution(&query, |it| {
        it["sources"][0]["state"] == "idle" && it["results"]["rows"] == fleet.expected(1000).len()
    });
    // 50 MB a month are 578 bytes each 30 seconds.
    let is_quiet = || {
        fleet.uplinks["a"].bytes.store(0, SeqCst);
        pause(4000);
        (1..4 * 500).contains(&fleet.uplinks["a"].bytes.load(SeqCst)).then_some(())
    };
    eventually(|| format!("fewer bytes than {:?}", fleet.uplinks["a"].bytes), is_quiet);
}
