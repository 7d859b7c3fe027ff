//! `tributary tail`.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::{Value, json};
use tributary_coordinator::{ExecutionState, NumberedRow, ResultPage};
use tributary_model::wording::{counted, listed};
use tributary_text::push_text;

use crate::client::{Client, ClientFlags, Problem};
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
    let (mut place, mut columns, mut trouble) = (None, Vec::new(), None);
    loop {
        let detail = match client.execution(id) {
            Err(problem) if problem.code == "not-found" => None,
            other => Some(other?),
        };
        let page = match new_rows(&client, id, &mut place, console) {
            Err(problem) if problem.code == "not-found" && detail.is_none() => {
                ResultPage::default()
            }
            Err(problem) if problem.code == "not-found" => {
                return Err(Failure(
                    "this coordinator keeps no history of results; upgrade it".into(),
                ));
            }
            other => other?,
        };
        let (titles, mut lines) =
            (Vec::from_iter(page.columns.iter().map(|it| it.name.clone())), Vec::new());
        if !page.rows.is_empty() && columns != titles {
            columns = titles;
            lines.extend((!flags.json).then(|| as_csv(columns.iter().map(|it| Some(&**it)))));
        }
        for row in &page.rows {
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
        let stuck = detail.as_ref().and_then(|it| it.stuck.clone());
        if let Some(why) = stuck.as_ref().filter(|_| trouble.is_none()) {
            console.say("note", &format!("the query is stuck: {why}"));
        }
        trouble = stuck;
        match detail.map(|it| it.execution.state).filter(|_| page.more == 0) {
            None if page.more == 0 => break console.say("note", "the query was stopped"),
            Some(ExecutionState::Finished) => break console.say("note", "the query has finished"),
            _ if flags.duration.is_some_and(|it| started.elapsed() >= it) => break,
            _ => std::thread::sleep(PAUSE),
        }
    }
    Ok(Verdict::Valid)
}

/// At first the latest few, and then all since. `place` is the history's edition, and the next row's number.
fn new_rows(
    client: &Client,
    id: u64,
    place: &mut Option<(u32, u64)>,
    console: &Console,
) -> Result<ResultPage, Problem> {
    let get = |which: &str| {
        client.call::<ResultPage>("GET", &format!("queries/{id}/results?{which}"), &[])
    };
    let from = |number: u64| get(&format!("from={number}&limit=10000"));
    let Some((edition, next)) = *place else {
        return get("limit=20").inspect(|page| *place = Some((page.edition, page.next)));
    };
    let (mut page, mut expected) = (from(next)?, next);
    if edition != 0 && page.edition == 0 {
        // Another coordinator leads, and has only rows that are printed.
        return Ok(ResultPage::default());
    } else if edition != 0 && page.edition != edition {
        page = from(0)?;
        expected = page.rows.first().map_or(page.next, |row| row.number);
        if expected > 0 {
            console.say(
                "warning",
                "the coordinator's history has started anew, so some rows may be left out",
            );
        }
    }
    if let left_out @ 1.. = page.next.saturating_sub(expected + page.rows.len() as u64) {
        let rows = counted(left_out as usize, "row");
        console.say(
            "warning",
            &format!("{rows} came too fast to be shown; the query's sink has them all"),
        );
    }
    *place = Some((page.edition, page.next));
    Ok(page)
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
fn as_json(columns: &[String], row: &NumberedRow) -> String {
    let missing = (!row.missing.is_empty()).then(|| ("_missing", json!(row.missing)));
    let members =
        columns.iter().map(String::as_str).zip(row.cells.iter().map(|it| json!(it))).chain(missing);
    format!(
        "{{{}}}",
        Vec::from_iter(members.map(|(key, value)| format!("{}:{value}", Value::from(key))))
            .join(",")
    )
}
