//! Endless streams whose rows are known, three queries over them, and what those must give.
//!
//! Every source emits `ts, n, id`: row n has the time 250 n. The stream `a` is generated, and so read
//! again after a failure. The stream `b` comes over TCP, and so must be kept.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cluster::{Cluster, eventually};

const STEP_MS: u64 = 250;
/// Ten minutes.
const MOST_ROWS: u64 = 2400;
const MOST_CONNECTIONS: usize = 20;

/// The streams and the sinks, for as many sources in each stream as there are nodes in `a` and `b`.
pub(crate) fn scenario(nodes: Vec<Value>, links: Vec<Value>, [a, b]: [&[String]; 2]) -> String {
    let rate = 1000 / STEP_MS;
    let columns = json!({"ts": "time", "n": "sequence", "id": "source"});
    let generated =
        json!([{"node": a, "rate": rate, "generate": {"start_ms": 0, "columns": columns}}]);
    let served = |(node, id)| json!({"node": node, "rate": rate, "tcp": server(id).to_string(), "idle_ms": 600_000});
    let served: Vec<_> = b.iter().zip(0..).map(served).collect();
    let schema = json!(["ts", {"name": "n", "type": "uint64", "distinct": 10}, {"name": "id", "type": "uint64", "distinct": a.len()}]);
    let stream = |name, sources| json!({"name": name, "schema": schema, "sources": sources});
    let sink = |it: Job| json!({"name": it.name(), "node": "sink", "file": it.file(), "missing_column": true});
    let streams = [stream("a", generated), stream("b", served.into())];
    json!({"nodes": nodes, "links": links, "streams": streams, "sinks": Job::ALL.map(sink)})
        .to_string()
}

/// Each client gets the rows from the first on.
fn server(id: u64) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut client in listener.incoming().take(MOST_CONNECTIONS).flatten() {
            let started = Instant::now();
            thread::spawn(move || {
                (0..MOST_ROWS).try_for_each(|n| {
                    thread::sleep(
                        Duration::from_millis(n * STEP_MS).saturating_sub(started.elapsed()),
                    );
                    client.write_all(format!("{},{n},{id}\n", n * STEP_MS).as_bytes())
                })
            });
        }
    });
    address
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Job {
    Filter,
    Join,
    Window,
}

impl Job {
    pub(crate) const ALL: [Self; 3] = [Self::Filter, Self::Join, Self::Window];

    fn name(self) -> &'static str {
        ["filtered", "joined", "summed"][self as usize]
    }

    pub(crate) fn file(self) -> String {
        format!("{}.csv", self.name())
    }

    /// Each result starts with a time.
    pub(crate) fn sql(self) -> String {
        let both = "(SELECT * FROM a UNION SELECT * FROM b)";
        let select = match self {
            Self::Filter => format!("SELECT ts, id FROM {both} WHERE n % 4 = 1"),
            Self::Join => "SELECT a.ts, a.id, b.n FROM a JOIN b ON a.id = b.id AND a.n = b.n WINDOW TUMBLING(ts, SIZE 500 MS)".into(),
            Self::Window => format!(
                "SELECT start, n % 2 AS odd, COUNT(*), SUM(n), MAX(id) FROM {both} GROUP BY odd WINDOW SLIDING(ts, SIZE 1500 MS, ADVANCE BY 500 MS)"
            ),
        };
        format!("{select} INTO {}", self.name())
    }

    /// The results before a time, with `sources` in each stream. None misses a source.
    pub(crate) fn expected(self, sources: u64, before: u64) -> Vec<String> {
        let rows =
            (0..before / STEP_MS).flat_map(|n| (0..sources).map(move |id| (n * STEP_MS, n, id)));
        let group = |(start, odd): (u64, u64)| {
            let numbers = (start / STEP_MS..(start + 1500) / STEP_MS).filter(|n| n % 2 == odd);
            let (count, sum) = (numbers.clone().count() as u64, numbers.sum::<u64>());
            format!("{start},{odd},{},{},{},", 2 * sources * count, 2 * sources * sum, sources - 1)
        };
        let mut expected: Vec<_> = match self {
            Self::Filter => {
                let passed = rows.filter(|(_, n, _)| n % 4 == 1);
                passed.flat_map(|(ts, _, id)| vec![format!("{ts},{id},"); 2]).collect()
            }
            Self::Join => rows.map(|(ts, n, id)| format!("{ts},{id},{n},")).collect(),
            Self::Window => {
                (0..before).step_by(500).flat_map(|it| [(it, 0), (it, 1)]).map(group).collect()
            }
        };
        expected.sort();
        expected
    }

    /// The time of the latest result.
    pub(crate) fn reach(self, cluster: &Cluster) -> u64 {
        cluster.rows(&self.file()).iter().map(|row| time_of(row)).max().unwrap_or(0)
    }

    /// Waits for results from rows that were emitted after this call, and insists that every result
    /// up to there has come exactly once.
    #[track_caller]
    pub(crate) fn check(jobs: &[Self], cluster: &Cluster, sources: u64, after: &str) {
        let horizon = |job: &Self| (job.reach(cluster) / 500 + 4) * 500;
        for (job, before) in jobs.iter().zip(jobs.iter().map(horizon).collect::<Vec<_>>()) {
            let expected = job.expected(sources, before);
            let written = || {
                let mut rows = cluster.rows(&job.file());
                rows.retain(|row| time_of(row) < before);
                rows.sort();
                rows
            };
            let what =
                || format!("{job:?} up to {before} after {after}: {}", cluster.api.get("queries"));
            let written =
                eventually(what, || Some(written()).filter(|it| it.len() >= expected.len()));
            let wrong =
                written.iter().zip(&expected).find(|(written, expected)| written != expected);
            assert_eq!((wrong, written.len()), (None, expected.len()), "{job:?} after {after}");
        }
    }
}

pub(crate) fn time_of(row: &str) -> u64 {
    row.split(',').next().unwrap().parse().unwrap()
}
