//! The judge's verdict, for people and for programs.

use serde_json::{Value, json};
use tributary::{Latencies, Refusal, Report, Topology, Tree};
use tributary_model::Columns;
use tributary_model::text::{amount, count, counted};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::output::Outputs;

/// The verdict and the figures as JSON, with the fields of `more` beside them.
pub(crate) fn json(
    topology: &Topology,
    tree: Option<&Tree>,
    report: &Report,
    more: Value,
) -> String {
    let object = json!({
        "valid": report.is_valid(),
        "sink": tree.map(|tree| topology.id(tree.sink())),
        "metrics": report.metrics(),
        "violations": report.violations(),
    });
    merged(object, more).to_string()
}

/// The keys of two objects. Those of `more` win.
pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Says why there is no tree.
pub(crate) fn refusal(
    refusal: &Refusal,
    strategy: &str,
    as_json: bool,
    outputs: &Outputs,
    console: &Console,
) -> Result<Verdict, Failure> {
    console.say("error", &refusal.to_string());
    if as_json {
        let verdict = json!({"valid": false, "strategy": strategy, "refusal": refusal});
        console.result(&verdict.to_string(), outputs.take_stdout)?;
    }
    Ok(Verdict::Invalid)
}

/// The verdict and the figures as text.
pub(crate) fn text(topology: &Topology, tree: Option<&Tree>, report: &Report) -> String {
    let mut lines = vec![match report.is_valid() {
        true => "The tree is valid: every source reaches the sink, and no node is overloaded."
            .to_owned(),
        false => "The tree is NOT valid:".to_owned(),
    }];
    lines.extend(report.violations().iter().map(|violation| format!("  - {violation}")));
    if let (Some(tree), Some(metrics)) = (tree, report.metrics()) {
        lines.push(String::new());
        let figures = [metrics.latency_ms, metrics.direct_ms, metrics.delta_ms];
        lines.extend(latency_table("this tree", metrics.forwarders.is_some(), figures));
        let [own, direct, delta] = figures.map(|it| it.mean);
        if Columns::of(topology).space.measured.is_some() && (own - direct - delta).abs() > 0.001 {
            lines.push(
                "  The last two rows leave out sources with no measurement to the sink.".to_owned(),
            );
        }
        lines.push(String::new());
        let capacity = match topology.capacity(tree.sink()) {
            f64::INFINITY => "no limit".to_owned(),
            capacity => format!("capacity {}", amount(capacity)),
        };
        let facts = [
            (
                "sources",
                format!("{} of {}", count(metrics.sources), counted(metrics.nodes, "node")),
            ),
            ("aggregators", count(metrics.aggregators)),
            ("depth", counted(metrics.depth as usize, "link")),
            ("split streams", count(metrics.split_streams)),
            ("peak utilisation", format!("{:.0}%", 100.0 * metrics.peak_utilisation)),
            (
                "sink load",
                format!(
                    "{} at {:?} ({capacity})",
                    amount(metrics.sink_load),
                    topology.id(tree.sink())
                ),
            ),
            ("traffic", format!("{} over all links", amount(metrics.traffic))),
        ];
        let estimated = Columns::of(topology).space.measured.is_some().then(|| {
            let links = counted(tree.links().len(), "link");
            ("only estimated", format!("{} of {links}", count(metrics.estimated_links)))
        });
        let forwarders = metrics.forwarders.map(|nodes| ("forwarders", count(nodes)));
        let facts = facts.into_iter().chain(estimated).chain(forwarders);
        lines.extend(facts.map(|(name, value)| format!("  {name:<18}{value}")));
    }
    lines.join("\n")
}

pub(crate) fn latency_table(
    name: &str,
    has_links: bool,
    [own, direct, delta]: [Latencies; 3],
) -> Vec<String> {
    let row = |name: &str, figures: Latencies| {
        let Latencies { mean, p50, p90, p99, max, .. } = figures;
        [name.to_owned()].into_iter().chain([mean, p50, p90, p99, max].map(milliseconds)).collect()
    };
    let header = ["latency (ms)", "mean", "p50", "p90", "p99", "max"].map(String::from).to_vec();
    table(&[
        header,
        row(name, own),
        row(if has_links { "shortest route" } else { "direct to sink" }, direct),
        row("delta", delta),
    ])
}

/// The line that ends a list of which only the first are shown.
pub(crate) fn and_more(all: usize, shown: usize) -> Option<String> {
    (all > shown).then(|| format!("  and {} more; --json lists all", count(all - shown)))
}

/// Three decimals, and no minus sign on a zero.
pub(crate) fn milliseconds(value: f64) -> String {
    format!("{:.3}", if value.abs() < 0.0005 { 0.0 } else { value })
}

/// Rows in aligned columns: the first to the left, the others to the right.
pub(crate) fn table(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let cell = |(column, cell): (usize, &String)| match column {
        0 => format!("  {cell:<0$}", width(0)),
        _ => format!("  {cell:>0$}", width(column).max(7)),
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned())
        .collect()
}
