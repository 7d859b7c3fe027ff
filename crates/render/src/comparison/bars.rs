//! What each tree costs, as bars.

use tributary_model::wording::count;

use super::{Entry, Status};
use crate::chart::{colour, rounded};
use crate::markup::{label, put};

/// Appends a section each for overloads, depth, aggregators and run time.
pub(super) fn costs(out: &mut String, entries: &[Entry]) {
    let whole = |value: f64| count(value as usize);
    bars(out, "Overloaded nodes", entries, whole, |it| Some(it.tree_metrics()?.overloaded as f64));
    bars(out, "Depth in links", entries, whole, |it| Some(it.tree_metrics()?.depth.into()));
    bars(out, "Aggregators", entries, whole, |it| Some(it.tree_metrics()?.aggregators as f64));
    bars(out, "Run time in seconds", entries, rounded, |it| it.seconds);
}

/// A bar this many times the longest among the valid trees is cut short, or a chain's depth would
/// flatten all others.
const MOST_RATIO: f64 = 3.0;

fn bars(
    out: &mut String,
    title: &str,
    entries: &[Entry],
    show: fn(f64) -> String,
    measure: fn(&Entry) -> Option<f64>,
) {
    let rows: Vec<_> = entries.iter().filter_map(|entry| Some((entry, measure(entry)?))).collect();
    if rows.is_empty() {
        return;
    }
    let longest = |only_valid: bool| {
        let counted = rows.iter().filter(|(entry, _)| !only_valid || entry.status == Status::Valid);
        counted.map(|&(_, value)| value).fold(f64::MIN_POSITIVE, f64::max)
    };
    let (of_all, of_valid) = (longest(false), longest(true));
    let full =
        if of_valid > f64::MIN_POSITIVE { of_all.min(MOST_RATIO * of_valid) } else { of_all };
    put!(out, r#"<section class="bars"><h2>{title}</h2><table>"#);
    for (entry, value) in rows {
        let class = if entry.status == Status::Valid { "" } else { r#" class="invalid""# };
        put!(
            out,
            r#"<tr{class}><th scope="row">{}</th><td>{}</td>"#,
            label(&entry.name),
            show(value)
        );
        put!(
            out,
            r#"<td><div{} style="width:{:.1}%;background:{}"></div></td></tr>"#,
            if value > full { r#" class="cut""# } else { "" },
            100.0 * (value / full).min(1.0),
            colour(entry.colour)
        );
    }
    put!(out, "</table></section>");
}
