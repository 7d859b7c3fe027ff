//! `tributary apply`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use tributary_coordinator::{Action, Applied, AppliedQuery, Source, SourceFile};
use tributary_formats::{as_text, table_as_text};
use tributary_model::wording::quoted;

use super::serve;
use crate::client::ClientFlags;
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::TableFlags;
use crate::{input, summary};

#[derive(Args)]
pub(crate) struct Flags {
    /// A scenario, a file that has only queries, or - for standard input
    scenario: PathBuf,

    /// Stop the queries that the file does not have
    #[arg(long)]
    prune: bool,

    /// Say what would change, and change nothing; a read-only token will do
    #[arg(long)]
    dry_run: bool,

    /// Print the outcome as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    client: ClientFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let client = flags.client.client(console)?;
    let mut source = serve::source(&flags.scenario, &flags.table, console)?;
    let named =
        source.load_tables(&|table| input::table_beside(&flags.scenario, table, console))?;
    let path =
        format!("apply{}?prune={}", if flags.dry_run { "/dry-run" } else { "" }, flags.prune);
    let body = upload(source, named)?.to_string();
    console.step("waiting for the coordinator");
    let applied: Applied = match client.call("POST", &path, body.as_bytes()) {
        Err(problem) if problem.code == "no-placement" => {
            console.say("error", &format!("{} Nothing was changed.", problem.in_words()));
            return Ok(Verdict::Invalid);
        }
        other => other?,
    };
    applied.warnings.iter().for_each(|it| console.say("warning", it));
    let text = match flags.json {
        true => summary::merged(json!(applied), json!({"dry_run": flags.dry_run})).to_string(),
        false => in_words(&applied, flags.dry_run),
    };
    console.result(&text, false).map(|()| Verdict::Valid)
}

/// The body of `PUT /topology`, whose keys are also those of the options.
fn upload(
    Source { topology, links, streams, rtt, tables, options, sink, .. }: Source,
    named: Vec<(String, bool)>,
) -> Result<Value, Failure> {
    let text = |SourceFile { name, bytes }| as_text(&name, bytes, &options);
    let name = topology.name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
    let [links, streams, rtt] = [links, streams, rtt].map(|it| it.map(text).transpose());
    let mut texts = BTreeMap::new();
    for (path, is_reference) in named {
        let text = match is_reference {
            true => table_as_text(&path, tables[&path].clone())?,
            false => as_text(&path, tables[&path].clone(), &options)?,
        };
        if texts.get(&path).is_some_and(|it| *it != text) {
            return Err(Failure(format!(
                "{} is both a reference table and part of the topology, and the reading options apply only to the topology; leave them out, or give the table a copy of the file",
                quoted(&path)
            )));
        }
        texts.insert(path, text);
    }
    let files = json!({"name": name, "text": text(topology)?, "links": links?, "streams": streams?, "rtt": rtt?, "tables": texts, "sink": sink});
    Ok(summary::merged(files, json!(options)))
}

fn in_words(Applied { topology, queries, .. }: &Applied, is_dry: bool) -> String {
    let sign = |action| match action {
        Action::Created => '+',
        Action::Changed => '~',
        Action::Stopped => '-',
        Action::Unchanged | Action::NotInFile => ' ',
    };
    let line = |AppliedQuery { id, name, action, keys }: &AppliedQuery| {
        let detail = match action {
            Action::Changed => format!(": {}", keys.join(", ")),
            Action::NotInFile => " is not in the file, and goes on; --prune stops it".to_owned(),
            _ => String::new(),
        };
        let id = if is_dry && *action == Action::Created {
            String::new()
        } else {
            format!(" (id {id})")
        };
        format!("{} query {}{id}{detail}", sign(*action), quoted(name))
    };
    let topology = topology.filter(|it| *it != Action::Unchanged);
    let mut lines = Vec::from_iter(topology.map(|it| format!("{} topology", sign(it))));
    lines.extend(queries.iter().filter(|it| it.action != Action::Unchanged).map(line));
    let [created, changed, stopped, unchanged] =
        [Action::Created, Action::Changed, Action::Stopped, Action::Unchanged]
            .map(|action| queries.iter().filter(|it| it.action == action).count());
    let counts =
        format!("{created} created, {changed} changed, {stopped} stopped, {unchanged} unchanged");
    lines.push(match (topology.is_none() && created + changed + stopped == 0, is_dry) {
        (true, _) => format!("Nothing to change. Queries: {unchanged} unchanged."),
        (false, true) => {
            format!("Nothing was changed. Without --dry-run, the queries would be: {counts}.")
        }
        (false, false) => format!("Applied. Queries: {counts}."),
    });
    lines.join("\n")
}
