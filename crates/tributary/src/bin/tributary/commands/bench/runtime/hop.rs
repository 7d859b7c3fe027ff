//! What one more aggregator on a route adds to the latency of a result, beside its link.

use serde_json::json;

use super::Figures;
use crate::commands::bench::rig::{Rig, number};
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

/// The aggregators of the shorter and of the longer chain.
const CHAINS: [usize; 2] = [1, 9];
const KEYS: [u32; 2] = [10, 1000];
const QUERY: &str =
    "SELECT start, k, COUNT(*), AVG(v) FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 250 MS)";

pub(super) fn measure(seconds: u64, console: &Console) -> Result<Figures, Failure> {
    let [short, long] = CHAINS.map(|count| format!("{count} in a chain"));
    let (mut rows, mut cases) =
        (vec![vec!["keys".to_owned(), short, long, "each hop".to_owned()]], Vec::new());
    for keys in KEYS {
        console.step(&format!("{keys} keys"));
        let [short, long] = CHAINS.map(|aggregators| median_ms(aggregators, keys, seconds));
        let (short, long) = (short?, long?);
        let hop_ms = (long - short) / (CHAINS[1] - CHAINS[0]) as f64;
        rows.push(
            [keys.to_string()]
                .into_iter()
                .chain([short, long, hop_ms].map(|ms| format!("{ms:.2}")))
                .collect(),
        );
        cases.push(json!({"keys": keys, "short_ms": short, "long_ms": long, "hop_ms": hop_ms}));
    }
    let title = "Median ms from the last source's closing a window to its result, over loopback.\n"
        .to_owned();
    Ok(Figures([vec![title], table(&rows)].concat(), json!({"cases": cases})))
}

/// Each node of the chain has a source, so each merges.
fn median_ms(aggregators: usize, keys: u32, seconds: u64) -> Result<f64, Failure> {
    let nodes: Vec<String> =
        (0..=aggregators).map(|at| format!("n{at}")).chain(["sink".to_owned()]).collect();
    let links: Vec<_> = nodes.windows(2).map(|it| json!({"from": it[0], "to": it[1]})).collect();
    let sources = json!([{"node": nodes[..=aggregators], "rate": 8 * keys, "generate": {}}]);
    let schema = json!(["ts", {"name": "k", "type": "uint32", "distinct": keys}, "v"]);
    let scenario = json!({
        "nodes": nodes, "links": links, "query": QUERY,
        "streams": [{"name": "s", "schema": schema, "sources": sources}],
        "sinks": [{"name": "out", "node": "sink", "file": "out.csv"}],
    });
    let summary = Rig::new(&scenario.to_string())?.run(&["--for", &seconds.to_string()])?;
    Ok(number(&summary["queries"][0]["latency"]["p50_ms"]))
}
