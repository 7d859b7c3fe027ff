//! `tributary status`. What is stuck, and why, comes first.

use std::time::UNIX_EPOCH;

use clap::Args;
use serde_json::{Value, json};
use tributary_coordinator::{ExecutionDetail, ExecutionState, SourceFigures, SourceState};
use tributary_model::wording::{amount, count, counted, listed, quoted};

use crate::client::{Client, ClientFlags, Query};
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::summary::{and_more, merged, table};

/// Of sources and of reasons; `--json` has all.
const LISTED: usize = 20;
const LAST_EVENTS: usize = 5;

#[derive(Args)]
pub(crate) struct Flags {
    /// A query's name or id [default: all queries, and the workers]
    query: Option<String>,

    /// Print it as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    client: ClientFlags,
}

struct Status {
    query: Query,
    detail: ExecutionDetail,
    /// If it has no placement, the nodes whose workers do not report.
    gone: Vec<String>,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let client = flags.client.client(console)?;
    let text = match &flags.query {
        Some(name) => {
            let query = client.find(name)?;
            let status = Status {
                detail: client.execution(query.id)?,
                gone: if query.error.is_some() { absent_workers(&client)?.0 } else { Vec::new() },
                query,
            };
            if flags.json {
                merged(json!(status.detail), status.json()).to_string()
            } else {
                status.in_full().join("\n")
            }
        }
        None => overview(&client, flags.json)?,
    };
    console.result(&text, false).map(|()| Verdict::Valid)
}

/// The nodes whose workers do not report, and how many workers there are in all.
fn absent_workers(client: &Client) -> Result<(Vec<String>, usize), Failure> {
    let workers = client.workers()?;
    let absent = workers.iter().filter(|it| it.state != "alive").map(|it| it.node.clone());
    Ok((absent.collect(), workers.len()))
}

fn overview(client: &Client, as_json: bool) -> Result<String, Failure> {
    let ((absent, workers), mut all) = (absent_workers(client)?, Vec::new());
    for query in client.queries()? {
        match client.execution(query.id) {
            Err(problem) if problem.code == "not-found" => {}
            detail => all.push(Status {
                detail: detail?,
                gone: if query.error.is_some() { absent.clone() } else { Vec::new() },
                query,
            }),
        }
    }

    if as_json {
        let queries = Vec::from_iter(all.iter().map(Status::json));
        return Ok(json!({"coordinator": client.url(), "queries": queries, "worker_count": workers, "workers_not_reporting": absent}).to_string());
    }
    let stuck = Vec::from_iter(
        all.iter().filter_map(|it| Some(format!("{} is stuck: {}", it.title(), it.why_stuck()?))),
    );
    let queries =
        if all.len() == 1 { "1 query".to_owned() } else { format!("{} queries", count(all.len())) };
    let reporting = format!("{} of {}", count(workers - absent.len()), counted(workers, "worker"));
    let mut lines = vec![format!(
        "{} leads, with {queries}, {} stuck. Reports come from {reporting}.",
        client.url(),
        count(stuck.len())
    )];
    lines.extend(stuck.iter().take(LISTED).cloned().chain(and_more(stuck.len(), LISTED)));
    lines.extend(
        (!absent.is_empty()).then(|| {
            format!("No reports come from {}.", listed(absent.iter().map(String::as_str)))
        }),
    );
    let lacking = all.iter().filter_map(|it| {
        Some(format!("{} lacks the rows of {}.", it.title(), it.absent_sources()?))
    });
    lines.extend(lacking.take(LISTED));
    if !all.is_empty() {
        let header =
            ["query", "id", "state", "rows", "incomplete", "last row"].map(String::from).into();
        lines.push(String::new());
        lines.extend(table(&Vec::from_iter(
            [header].into_iter().chain(all.iter().map(Status::row)),
        )));
    }
    Ok(lines.join("\n"))
}

impl Status {
    fn title(&self) -> String {
        format!("{} (id {})", quoted(&self.query.name), self.query.id)
    }

    fn why_stuck(&self) -> Option<String> {
        let refusal = self.query.error.as_ref().map(|it| match &*self.gone {
            [] => it.in_words(),
            gone => format!(
                "without the workers of {}, {}",
                listed(gone.iter().map(String::as_str)),
                it.in_words()
            ),
        });
        refusal.or(self.detail.stuck.clone())
    }

    fn absent_sources(&self) -> Option<String> {
        let absent = self.detail.sources.iter().filter(|it| it.state == SourceState::Absent);
        let absent = Vec::from_iter(absent.map(|it| it.name.as_str()));
        (!absent.is_empty()).then(|| listed(absent))
    }

    fn state(&self) -> &'static str {
        match self.query.execution.state {
            _ if self.why_stuck().is_some() => "stuck",
            ExecutionState::Finished => "finished",
            ExecutionState::Running => "running",
            _ => "deploying",
        }
    }

    fn last_row(&self) -> String {
        self.detail.results.written_at_ms.map_or("none".to_owned(), ago)
    }

    fn row(&self) -> Vec<String> {
        let [rows, incomplete] = [self.detail.results.rows, self.detail.results.incomplete_rows]
            .map(|it| count(it as usize));
        vec![
            self.query.name.clone(),
            self.query.id.to_string(),
            self.state().into(),
            rows,
            incomplete,
            self.last_row(),
        ]
    }

    fn json(&self) -> Value {
        let (Query { id, name, query, strategy, .. }, results) =
            (&self.query, &self.detail.results);
        json!({
            "id": id, "name": name, "query": query, "strategy": strategy, "state": self.state(), "stuck": self.why_stuck(),
            "rows": results.rows, "incomplete_rows": results.incomplete_rows, "written_at_ms": results.written_at_ms,
        })
    }

    fn in_full(&self) -> Vec<String> {
        let ExecutionDetail { results, sources, notices, repairs, lag_ms, .. } = &self.detail;
        let mut lines = vec![match (self.why_stuck(), self.state()) {
            (Some(why), _) => format!("{} is stuck: {why}", self.title()),
            (None, "finished") => format!("{} has finished.", self.title()),
            (None, state) => format!("{} is {state}.", self.title()),
        }];
        lines.extend(
            self.absent_sources()
                .map(|it| format!("Its results lack the rows of {it}, whose nodes have failed.")),
        );
        let (rows, incomplete) =
            (counted(results.rows as usize, "row"), count(results.incomplete_rows as usize));
        lines.push(match results.written_at_ms {
            Some(ms) => format!(
                "It has written {rows}, {incomplete} of them from incomplete windows; the last {}.",
                ago(ms)
            ),
            None => format!("It has written {rows}."),
        });
        lines.extend(
            lag_ms.map(|ms| format!("Its lowest watermark is {} behind the clock.", span(ms))),
        );
        lines.push(format!("\nUnder {}:", self.query.strategy));
        lines.extend(self.query.query.trim().lines().map(|it| format!("  {it}")));
        lines.extend(source_lines(sources));
        let repairs = repairs
            .iter()
            .rev()
            .take(LAST_EVENTS)
            .map(|it| format!("  {}, {}: {}", ago(it.at_ms), quoted(&it.node), it.cause));
        let notices = notices
            .iter()
            .rev()
            .take(LAST_EVENTS)
            .map(|it| format!("  {}: {}", quoted(&it.node), it.text));
        for (title, events) in
            [("repairs", Vec::from_iter(repairs)), ("notices", Vec::from_iter(notices))]
        {
            lines.extend((!events.is_empty()).then(|| format!("\nThe latest {title}:")));
            lines.extend(events);
        }
        lines
    }
}

/// Those with a trouble come first, and then those that are furthest behind.
fn source_lines(sources: &[SourceFigures]) -> Vec<String> {
    let mut sorted = Vec::from_iter(sources);
    sorted.sort_by_key(|it| (it.reason.is_none(), it.watermark_ms));
    let row = |it: &&SourceFigures| {
        let (state, rate) = (
            json!(it.state).as_str().unwrap_or_default().to_owned(),
            it.rate.map(|it| amount((it * 10.0).round() / 10.0)),
        );
        let dropped = it.malformed + it.late + it.untimed + it.future + it.lost;
        vec![
            format!("{} on {}", it.stream, it.name),
            state,
            count(it.rows as usize),
            rate.unwrap_or_default(),
            count(dropped as usize),
        ]
    };
    let header = ["source", "state", "rows", "rows/s", "left out"].map(String::from).into();
    let mut lines =
        table(&Vec::from_iter([header].into_iter().chain(sorted.iter().take(LISTED).map(row))));
    for (line, source) in lines[1..].iter_mut().zip(&sorted) {
        line.extend(source.reason.iter().flat_map(|it| ["  ", it]));
    }
    let lines = [String::new()].into_iter().chain(lines).chain(and_more(sources.len(), LISTED));
    lines.filter(|_| !sources.is_empty()).collect()
}

fn ago(ms: u64) -> String {
    format!(
        "{} ago",
        span((UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64).saturating_sub(ms))
    )
}

fn span(ms: u64) -> String {
    let units = [(86_400_000, "days"), (3_600_000, "hours"), (60_000, "min")];
    let (size, unit) = units.into_iter().find(|it| ms >= 2 * it.0).unwrap_or((1000, "s"));
    format!("{} {unit}", count((ms / size) as usize))
}
