//! The judge's verdict, for people and for programs.

pub(crate) mod explanation;
pub(crate) mod moves;
pub(crate) mod plan;

use serde_json::{Value, json};
use tributary::{Latencies, Refusal};
use tributary_engine::{Backtest, Solution};
use tributary_formats::TreeOutput;
use tributary_model::wording::{amount, count, counted};
use tributary_model::{Columns, Violation};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::output::Outputs;

/// The verdict and the figures as JSON, with the fields of `more` beside them.
pub(crate) fn json(solution: &Solution, more: Value) -> String {
    let (violations, options) = (solution.violations(), solution.options());
    let mut object = json!({
        "valid": violations.is_empty(), "metrics": solution.figures(), "violations": violations,
        "strategy": solution.strategy(), "sink": options.sink, "limits": options.limits,
    });
    if let Some(plan) = solution.plan() {
        object["queries"] = plan::json(&plan);
    }
    merged(object, more).to_string()
}

/// The keys of two objects. Those of `more` win.
pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Says why there is no placement.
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
pub(crate) fn text(solution: &Solution) -> String {
    let parts = match solution {
        Solution::Tree(tree) => tree_figures(&tree.output()),
        Solution::Plan(plan) => plan::figures(&plan.into()),
    };
    let parts = parts.iter().map(|lines| lines.join("\n"));
    [verdict(solution.plan().is_some(), solution.violations())]
        .into_iter()
        .chain(parts)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// What a placement on a history is worth on measurements that it did not see.
pub(crate) fn backtest(Backtest { held_out_count, mean_ms, gain_ms, .. }: &Backtest) -> String {
    let held_out = match held_out_count {
        1 => "the last measurement".to_owned(),
        several => format!("each of the last {several} measurements"),
    };
    let (mean, gain, side) = (
        milliseconds(*mean_ms),
        milliseconds(gain_ms.abs()),
        if *gain_ms < 0.0 { "above" } else { "below" },
    );
    format!(
        "The latencies above are those that it was planned on. Placed in the same way before {held_out},\nand judged on that, its mean is {mean} ms: {gain} ms {side} direct transmission."
    )
}

/// Whether a plan or a tree is valid, and if not, why.
pub(crate) fn verdict(is_plan: bool, violations: &[Violation]) -> String {
    let first = match (is_plan, violations.is_empty()) {
        (true, true) => {
            "The plan is valid: every source reaches its sink exactly once, within all limits."
        }
        (true, false) => "The plan is NOT valid:",
        (false, true) => {
            "The tree is valid: every source reaches the sink, and no node is overloaded."
        }
        (false, false) => "The tree is NOT valid:",
    };
    violations.iter().fold(first.to_owned(), |text, violation| format!("{text}\n  - {violation}"))
}

/// The latencies, and then the other figures.
fn tree_figures(&TreeOutput { topology, tree, report, .. }: &TreeOutput) -> Vec<Vec<String>> {
    let Some(metrics) = report.metrics() else { return Vec::new() };
    let figures = [metrics.latency_ms, metrics.direct_ms, metrics.delta_ms];
    let mut lines = latency_table("this tree", metrics.forwarders.is_some(), figures);
    let [own, direct, delta] = figures.map(|it| it.mean);
    if Columns::of(topology).space.measured.is_some() && (own - direct - delta).abs() > 0.001 {
        lines.push(
            "  The last two rows leave out sources with no measurement to the sink.".to_owned(),
        );
    }
    let capacity = match topology.capacity(tree.sink()) {
        f64::INFINITY => "no limit".to_owned(),
        capacity => format!("capacity {}", amount(capacity)),
    };
    let facts = [
        ("sources", format!("{} of {}", count(metrics.sources), counted(metrics.nodes, "node"))),
        ("aggregators", count(metrics.aggregators)),
        ("depth", counted(metrics.depth as usize, "link")),
        ("split streams", count(metrics.split_streams)),
        ("peak utilisation", format!("{:.0}%", 100.0 * metrics.peak_utilisation)),
        (
            "sink load",
            format!("{} at {:?} ({capacity})", amount(metrics.sink_load), topology.id(tree.sink())),
        ),
        ("traffic", format!("{} over all links", amount(metrics.traffic))),
    ];
    let estimated = Columns::of(topology).space.measured.is_some().then(|| {
        let links = counted(tree.links().len(), "link");
        ("only estimated", format!("{} of {links}", count(metrics.estimated_links)))
    });
    let forwarders = metrics.forwarders.map(|nodes| ("forwarders", count(nodes)));
    let backups = (!tree.backups().is_empty()).then(|| {
        (
            "backups",
            format!(
                "for {}, so that a failure cuts them off only until they switch",
                counted(tree.backups().len(), "node")
            ),
        )
    });
    let footprint = tributary_render::footprint_facts(&metrics.footprint, metrics.sources, "");
    let facts =
        facts.into_iter().chain(estimated).chain(forwarders).chain(footprint).chain(backups);
    vec![lines, facts.map(|(name, value)| format!("  {name:<18}{value}")).collect()]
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
