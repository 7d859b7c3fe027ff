//! `tributary tail`.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::{Value, json};
use tributary_coordinator::{ExecutionState, ResultRow};
use tributary_model::wording::{counted, listed};
use tributary_text::push_text;

use crate::client::ClientFlags;
use crate::console::{Console, printable};
use crate::failure::{Failure, Verdict};
use crate::flags::seconds;

/// Half of the time between a worker's reports.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Args)]
pub(crate) struct Flags {
    /// The query's name, or its id
    query: String,

    /// Stop after this long; 0 prints only the latest rows [default: when the query ends]
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds(0.0..=1e9))]
    duration: Option<Duration>,

    /// Print each row as a JSON object of texts, in place of CSV
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    client: ClientFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let (client, started) = (flags.client.client(console)?, Instant::now());
    let id = client.find(&flags.query)?.id;
    console.finish();
    let (mut seen, mut columns, mut trouble) = (None, Vec::new(), None);
    loop {
        let detail = match client.execution(id) {
            Err(problem) if problem.code == "not-found" => {
                break console.say("note", "the query was stopped");
            }
            other => other?,
        };
        let (results, mut lines) = (&detail.results, Vec::new());
        // After a change of leader the count may step back for a moment.
        let new = results.rows.saturating_sub(
            seen.unwrap_or(results.rows.saturating_sub(results.latest.len() as u64)),
        ) as usize;
        if let left_out @ 1.. = new.saturating_sub(results.latest.len()) {
            let rows = counted(left_out, "row");
            console.say(
                "warning",
                &format!("{rows} came too fast to be shown; the query's sink has them all"),
            );
        }
        if new > 0 && columns != results.columns {
            columns.clone_from(&results.columns);
            lines.extend((!flags.json).then(|| as_csv(columns.iter().map(|it| Some(&**it)))));
        }
        for row in &results.latest[results.latest.len().saturating_sub(new)..] {
            lines.push(if flags.json {
                as_json(&columns, row)
            } else {
                as_csv(row.cells.iter().map(Option::as_deref))
            });
            if !flags.json && !row.missing.is_empty() {
                console.say(
                    "warning",
                    &format!(
                        "a row's window misses {}",
                        listed(row.missing.iter().map(|it| &**it))
                    ),
                );
            }
        }
        match lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line))) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            other => other?,
        }
        seen = seen.max(Some(results.rows));
        if let Some(why) = detail.stuck.as_ref().filter(|_| trouble.is_none()) {
            console.say("note", &format!("the query is stuck: {why}"));
        }
        trouble = detail.stuck;
        if detail.execution.state == ExecutionState::Finished {
            break console.say("note", "the query has finished");
        } else if flags.duration.is_some_and(|it| started.elapsed() >= it) {
            break;
        }
        std::thread::sleep(PAUSE);
    }
    Ok(Verdict::Valid)
}

fn as_csv<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> String {
    let cell = |text: Option<&str>| {
        let mut cell = String::new();
        text.inspect(|it| {
            if it.parse::<f64>().is_ok() { cell.push_str(it) } else { push_text(&mut cell, it) }
        });
        cell
    };
    Vec::from_iter(cells.map(cell)).join(",")
}

/// In the order of the columns.
fn as_json(columns: &[String], row: &ResultRow) -> String {
    let missing = (!row.missing.is_empty()).then(|| ("_missing", json!(row.missing)));
    let members =
        columns.iter().map(String::as_str).zip(row.cells.iter().map(|it| json!(it))).chain(missing);
    format!(
        "{{{}}}",
        Vec::from_iter(members.map(|(key, value)| format!("{}:{value}", Value::from(key))))
            .join(",")
    )
}
