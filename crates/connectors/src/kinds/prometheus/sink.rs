//! Serves the latest row of each key as gauges, for Prometheus to scrape.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tributary_model::query::{ColumnRole, DataType};
use tributary_model::time::{TimeParser, Zone};

use super::Prometheus;
use crate::Error;
use crate::common::lock;
use crate::kinds::{OpenSink, Positions, Results, Server, Sink, SinkSetup, check_distinct};
use crate::rows::cells;
use crate::system::{KeepGoing, Listener, Member, Notices};

/// Beyond so many keys, the half that was written longest ago is dropped.
const MAX_KEYS: usize = 100_000;
const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

struct Exporter {
    address: String,
    /// The label that tells it from other queries on the port.
    query: String,
    /// Each with its column's position.
    labels: Vec<(usize, String)>,
    gauges: Vec<(usize, DataType)>,
    board: Arc<Board>,
    listener: Option<Arc<Listener<Board>>>,
    rows: u64,
    has_warned: bool,
    server: Server,
}

struct Board {
    /// Those of the columns, and then the window's end and the number of sources that it misses.
    metrics: Vec<String>,
    /// By the labels of its key.
    latest: Mutex<BTreeMap<String, Row>>,
}

struct Row {
    number: u64,
    /// Of its window.
    end: Option<u64>,
    /// For each metric, what follows the key's labels on its line.
    samples: Vec<Option<String>>,
}

/// As Prometheus allows it for a metric or a label.
fn identifier(name: &str) -> String {
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    // A name cannot start with a digit, and one that starts with two `_` is Prometheus's own.
    let name = name.trim_matches('_');
    if name.starts_with(|it: char| it.is_ascii_alphabetic()) {
        name.to_owned()
    } else {
        format!("_{name}")
    }
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

impl OpenSink for Prometheus {
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error> {
        let metric = |name: &str| identifier(&format!("{}_{name}", self.prefix));
        let (mut labels, mut gauges, mut metrics) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (column, role)) in setup.columns.iter().zip(setup.roles).enumerate() {
            if *role == ColumnRole::Key {
                labels.push((at, identifier(&column.name)));
            } else {
                gauges.push((at, column.data_type));
                metrics.push(metric(&column.name));
            }
        }
        metrics.extend(["window_end_seconds", "missing_sources"].map(metric));
        let has_text = gauges.iter().any(|gauge| gauge.1.is_text());
        let own = ["query".to_owned(), if has_text { "text".to_owned() } else { String::new() }];
        check_distinct(&metrics, "Prometheus")?;
        check_distinct(labels.iter().map(|label| &label.1).chain(&own), "Prometheus")?;
        Ok(Box::new(Exporter {
            address: self.listen.clone(),
            query: label("query", &setup.duty.query),
            labels,
            gauges,
            board: Arc::new(Board { metrics, latest: Mutex::default() }),
            listener: None,
            rows: 0,
            has_warned: false,
            server: Server::new(format!("prometheus {}", self.listen), notices),
        }))
    }
}

/// A timestamp counts seconds, and text is a label of the value 1.
fn sample(cell: &str, data_type: DataType, times: &TimeParser) -> Option<String> {
    Some(match (data_type, cell) {
        (DataType::Char | DataType::VarSized, text) => format!(",{}}} 1", label("text", text)),
        (DataType::Timestamp, time) => format!("}} {}", times.parse(time)?.ms as f64 / 1000.0),
        (DataType::Boolean, truth) => format!("}} {}", u8::from(truth == "true")),
        (_, "inf") => "} +Inf".into(),
        (_, "-inf") => "} -Inf".into(),
        (_, number) => format!("}} {number}"),
    })
}

impl Sink for Exporter {
    fn start(&mut self, _: bool, _: KeepGoing) -> Result<(), Error> {
        self.listener = Some(Listener::join(&self.address, &self.board)?);
        Ok(())
    }

    fn write(&mut self, results: &Results, _: KeepGoing) -> Result<u64, Error> {
        let (times, mut latest) = (TimeParser::iso(Zone::UTC), lock(&self.board.latest));
        let earlier_rows = self.rows;
        for row in 0..results.batch.num_rows() {
            let cells = cells(results.batch, row);
            // To Prometheus, an empty label is one that is not there.
            let labels = self.labels.iter().filter_map(|(at, name)| {
                Some(label(name, cells[*at].as_deref().filter(|it| !it.is_empty())?))
            });
            let key = [self.query.clone()].into_iter().chain(labels).collect::<Vec<_>>().join(",");
            let values = self.gauges.iter();
            let values = values.map(|&(at, kind)| sample(cells[at].as_deref()?, kind, &times));
            let end =
                matches!(results.positions, Positions::Ends(_)).then(|| results.positions.of(row));
            let window =
                [end.map(|end| end as f64 / 1000.0), end.map(|_| results.missing.len() as f64)];
            let window = window.map(|figure| figure.map(|it| format!("}} {it}")));
            if results.replaces.is_some() && latest.get(&key).is_some_and(|it| it.end > end) {
                continue;
            }
            self.rows += 1;
            let samples = values.chain(window).collect();
            let before = latest.insert(key, Row { number: self.rows, end, samples });
            let is_duplicate = before.is_some_and(|it| it.end == end && it.number > earlier_rows);
            if end.is_some() && is_duplicate && !self.has_warned {
                self.has_warned = true;
                self.server.tell("rows of one window have the same labels, so only the last is shown; select every key of GROUP BY");
            }
            if latest.len() > MAX_KEYS {
                let mut numbers: Vec<u64> = latest.values().map(|row| row.number).collect();
                let (_, &mut middle, _) = numbers.select_nth_unstable(MAX_KEYS / 2);
                latest.retain(|_, row| row.number > middle);
                self.server.tell(&format!(
                    "there are more than {MAX_KEYS} keys, so the oldest are dropped"
                ));
            }
        }
        Ok(0)
    }
}

impl Member for Board {
    async fn answer(all: Vec<Arc<Self>>, request: Request) -> Response {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        if !is_read || request.uri().path() != "/metrics" {
            return (StatusCode::NOT_FOUND, "The results are at GET /metrics.\n").into_response();
        }
        // The lines of a metric must stand together, whichever query they are from.
        let mut lines = BTreeMap::<&str, String>::new();
        for board in &all {
            for (key, row) in &*lock(&board.latest) {
                for (metric, sample) in board.metrics.iter().zip(&row.samples) {
                    let Some(sample) = sample else { continue };
                    let lines =
                        lines.entry(metric).or_insert_with(|| format!("# TYPE {metric} gauge\n"));
                    _ = writeln!(lines, "{metric}{{{key}{sample}");
                }
            }
        }
        ([(header::CONTENT_TYPE, CONTENT_TYPE)], lines.into_values().collect::<String>())
            .into_response()
    }
}
