//! What a run has read and written, and what has crossed each link.

use std::collections::BTreeMap;

use serde_json::json;
use tributary_coordinator::{ExecutionDetail, SourceFigures, SourceState};
use tributary_model::wording::{count, counted, quoted};
use tributary_protocol::END;

use super::watch::{Ending, Watch, Watched};
use crate::summary::table;

const TRAFFIC: [&str; 3] = ["rows", "bytes", "messages"];

/// Summed over the queries, for each link that has carried something. The members of a group each have its
/// whole traffic, up to their own end.
fn links(watch: &Watch) -> BTreeMap<(&str, &str), [usize; 3]> {
    let mut by_run = BTreeMap::<_, [u64; 3]>::new();
    for query in &watch.queries {
        for link in &query.detail.links {
            let run = query.detail.group.ok_or(query.id);
            let most = by_run.entry(((&*link.from, &*link.to), run)).or_default();
            *most = [link.rows, link.bytes, link.messages].max(*most);
        }
    }
    let mut links = BTreeMap::<_, [usize; 3]>::new();
    for ((link, _), traffic) in by_run {
        let total = links.entry(link).or_default();
        total.iter_mut().zip(traffic).for_each(|(total, it)| *total += it as usize);
    }
    links.retain(|_, total| *total != [0; 3]);
    links
}

pub(super) fn json(watch: &Watch, ending: &Ending) -> String {
    let query = |query: &Watched| {
        let mut detail = json!(query.detail);
        if query.is_stopped {
            detail["execution"]["state"] = "stopped".into();
        }
        (detail["name"], detail["file"]) = (json!(query.name), json!(query.file));
        detail
    };
    let link = |((from, to), [rows, bytes, messages]): (_, [usize; 3])| json!({"from": from, "to": to, "rows": rows, "bytes": bytes, "messages": messages});
    let summary = json!({
        "finished": matches!(ending, Ending::Finished),
        "seconds": watch.seconds,
        "queries": watch.queries.iter().map(query).collect::<Vec<_>>(),
        "links": links(watch).into_iter().map(link).collect::<Vec<_>>(),
    });
    summary.to_string()
}

pub(super) fn text(watch: &Watch, ending: &Ending) -> String {
    let seconds = watch.seconds;
    let mut lines = vec![match ending {
        Ending::Finished if watch.queries.iter().any(|it| absent(it).next().is_some()) => {
            format!("\nThe sources that had not failed had ended after {seconds:.1} s.")
        }
        Ending::Dismissed => format!(
            "\nNo query was left after {seconds:.1} s. The open windows of a stopped one are not written."
        ),
        Ending::Finished => format!("\nAll sources had ended after {seconds:.1} s."),
        _ => {
            format!(
                "\nStopped after {seconds:.1} s. Open windows are not written, and the counts lack about the last second."
            )
        }
    }];
    lines.extend(watch.queries.iter().flat_map(query_lines));
    let row = |((from, to), traffic): (_, [usize; 3])| {
        [format!("{from} → {to}")].into_iter().chain(traffic.map(count)).collect()
    };
    let header = ["link"].into_iter().chain(TRAFFIC).map(String::from).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(links(watch).into_iter().map(row)).collect();
    lines.push(String::new());
    lines.extend(if rows.len() == 1 {
        vec!["Nothing has crossed a link.".to_owned()]
    } else {
        table(&rows)
    });
    lines.join("\n")
}

/// About a source that had records, none of which was a row.
pub(super) fn unread_source(watch: &Watch) -> Option<String> {
    let mut sources = watch.queries.iter().flat_map(|query| &query.detail.sources);
    let source = sources.find(|it| it.rows == 0 && it.malformed > 0)?;
    let [stream, name] = [&source.stream, &source.name].map(|it| quoted(it));
    Some(format!(
        "every row of {stream} on {name} is malformed; check its format, or have `tributary infer` print a schema for a sample"
    ))
}

fn absent(query: &Watched) -> impl Iterator<Item = &SourceFigures> {
    query.detail.sources.iter().filter(|source| source.state == SourceState::Absent)
}

fn query_lines(query: &Watched) -> Vec<String> {
    let ExecutionDetail { sources, results, latency, .. } = &query.detail;
    let rows = |number: u64| counted(number as usize, "row");
    let total = |of: fn(&SourceFigures) -> u64| sources.iter().map(of).sum::<u64>();
    let destination = query.file.as_ref().map(|file| format!(" to {file}")).unwrap_or_default();
    let mut facts = vec![
        (
            "read",
            format!("{} from {}", rows(total(|it| it.rows)), counted(sources.len(), "source")),
        ),
        ("written", rows(results.rows) + &destination),
    ];
    let dropped = [
        ("malformed", total(|it| it.malformed), "left out"),
        (
            "late",
            total(|it| it.late),
            if results.revision > 0 { "left to a revision" } else { "left out" },
        ),
        ("future", total(|it| it.future), "left out"),
        ("untimed", total(|it| it.untimed), "left out"),
        ("lost", total(|it| it.lost), "left out"),
        ("refused", results.refused_rows, "which the sink's server did not take"),
    ];
    let dropped = dropped.into_iter().filter(|it| it.1 > 0);
    facts.extend(dropped.map(|(name, number, fate)| (name, format!("{}, {fate}", rows(number)))));
    facts.extend(absent(query).map(|it| ("failed", format!("the source on {}", quoted(&it.name)))));
    if results.incomplete_rows > 0 {
        facts.push((
            "incomplete",
            rows(results.incomplete_rows) + " from windows that miss a source",
        ));
    }
    facts.extend(results.gaps.iter().map(|gap| {
        let (source, first, last) = (quoted(&gap.source), gap.first_end_ms, gap.last_end_ms);
        let until = if last == END { "on".to_owned() } else { format!("to {last}") };
        ("missing", format!("{source}, in the windows that end from {first} {until}"))
    }));
    if let Some((median, route)) = latency.p50_ms.zip(latency.predicted_max_ms) {
        facts.push((
            "latency",
            format!("{median:.1} ms at the median; the plan's slowest route has {route:.1} ms"),
        ));
    }
    let facts = facts.into_iter().map(|(name, value)| format!("  {name:<12}{value}"));
    [format!("\nThe query {}", quoted(&query.name))].into_iter().chain(facts).collect()
}
