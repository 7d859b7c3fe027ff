//! `tributary bench repair`: what single changes cost a live tree, beside a full placement.

use std::time::Instant;

use clap::Args;
use serde::Serialize;
use tributary::{
    Change, Generator, Limits, LiveTree, PlaceOptions, Regime, Topology, Tree, check, place,
};
use tributary_model::Columns;
use tributary_model::wording::count;
use tributary_network::random::draw;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::one_of;
use crate::summary::table;

#[derive(Args)]
pub(crate) struct Flags {
    /// The size of the synthetic topology
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    nodes: usize,

    /// Its capacities and weights
    #[arg(long, default_value = "light", value_parser = one_of(Regime::ALL, Regime::name))]
    regime: Regime,

    /// How many changes of each kind to time
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    changes: u32,

    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
}

/// One kind of change, over many nodes.
#[derive(Serialize)]
pub(super) struct Timing {
    pub(super) change: &'static str,
    pub(super) median_seconds: f64,
    p99_seconds: f64,
    median_moves: usize,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    console.step("placing");
    let topology = Generator::new(flags.nodes).regime(flags.regime).build()?;
    let sink = topology.find("sink").ok_or_else(|| Failure("the topology has no sink".into()))?;
    let mut runs = Vec::new();
    for _ in 0..3 {
        let started = Instant::now();
        let placement = place(&topology, sink, &PlaceOptions::new())?;
        runs.push((started.elapsed().as_secs_f64(), placement.tree().clone()));
    }
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (full_seconds, tree) = runs.swap_remove(1);
    console.step("changing");
    let timings = time_changes(&topology, &tree, flags.changes)?;
    let text = if flags.json {
        serde_json::json!({"nodes": flags.nodes, "full_seconds": full_seconds, "changes": timings})
            .to_string()
    } else {
        let row = |it: &Timing| {
            let [median, p99] =
                [it.median_seconds, it.p99_seconds].map(|s| format!("{:.1}", 1e6 * s));
            let share = format!("1/{}", count((full_seconds / it.median_seconds) as usize));
            vec![it.change.to_owned(), median, p99, share, it.median_moves.to_string()]
        };
        let header = ["change", "median µs", "p99 µs", "of a placement", "median moves"];
        let rows: Vec<_> = [header.map(String::from).to_vec()]
            .into_iter()
            .chain(timings.iter().map(row))
            .collect();
        let (nodes, table) = (count(flags.nodes), table(&rows).join("\n"));
        format!("A full placement of {nodes} nodes takes {full_seconds:.3} s.\n\n{table}")
    };
    console.result(&text, false)?;
    Ok(Verdict::Valid)
}

/// Times changes one by one on a live tree, and judges the tree at the end.
///
/// Random nodes leave, at most a fiftieth of each kind. Leaves join under new ids, with the values
/// of those that left. Each lost aggregator returns, untimed, before the next is lost.
pub(super) fn time_changes(
    topology: &Topology,
    tree: &Tree,
    most: u32,
) -> Result<Vec<Timing>, Failure> {
    let mut receives = vec![false; topology.node_count()];
    tree.links().iter().for_each(|link| receives[link.parent.index()] = true);
    let choose = |aggregators: bool| {
        let senders = tree.links().iter().map(|link| link.node);
        let mut nodes: Vec<_> =
            senders.filter(|node| receives[node.index()] == aggregators).collect();
        nodes.dedup();
        nodes.sort_by_cached_key(|node| draw(0, node.index() as u32));
        nodes.truncate((most as usize).min(nodes.len().div_ceil(50).max(9)));
        nodes
    };
    let leave = |node: &tributary::NodeId| Change::remove_node(topology.id(*node));
    let join = |node: &tributary::NodeId| {
        let at: Vec<f64> =
            Columns::of(topology).space.axes.iter().map(|axis| axis[node.index()]).collect();
        let change = Change::add_node(format!("new-{}", topology.id(*node))).at(at);
        change.capacity(topology.capacity(*node)).weight(topology.weight(*node))
    };
    let (leaves, aggregators) = (choose(false), choose(true));
    let mut live = LiveTree::new(topology.clone(), tree, &PlaceOptions::new())?;
    let timings = [
        time(&mut live, "leaf leaves", leaves.iter().map(|node| (leave(node), None)))?,
        time(&mut live, "leaf joins", leaves.iter().map(|node| (join(node), None)))?,
        time(
            &mut live,
            "aggregator lost",
            aggregators.iter().map(|node| (leave(node), Some(join(node)))),
        )?,
    ];
    let (topology, tree) = live.export();
    match check(&topology, &tree, &Limits::new()).violations().first() {
        Some(violation) => Err(Failure(format!("the repaired tree is not valid: {violation}"))),
        None => Ok(timings.into_iter().flatten().collect()),
    }
}

/// Each change comes with an untimed one that follows it.
fn time(
    live: &mut LiveTree,
    change: &'static str,
    changes: impl Iterator<Item = (Change, Option<Change>)>,
) -> Result<Option<Timing>, Failure> {
    let (mut seconds, mut moves) = (Vec::new(), Vec::new());
    for (timed, untimed) in changes {
        let started = Instant::now();
        let repair = live.apply(&[timed])?;
        seconds.push(started.elapsed().as_secs_f64());
        moves.push(repair.moved.len());
        live.apply(untimed.as_slice())?;
    }
    seconds.sort_by(f64::total_cmp);
    moves.sort_unstable();
    Ok(moves.get(moves.len() / 2).map(|&median_moves| Timing {
        change,
        median_seconds: seconds[seconds.len() / 2],
        p99_seconds: seconds[seconds.len() * 99 / 100],
        median_moves,
    }))
}
