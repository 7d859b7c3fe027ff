//! Says which limit binds, where, by how much, and what would help.

use tributary_model::wording::{amount, counted, listed, quoted};
use tributary_model::{BYTES_PER_MEGABIT, Job, Pin, Refusal, Setting, message, refusal};

use crate::NONE;
use crate::context::Context;
use crate::draft::{Draft, Start};
use crate::graph::Network;
use crate::graph::budget::Budget;
use crate::graph::overlay::ALL_PAIRS;
use crate::graph::usage::Excess;
use crate::objectives::Pricing;
use crate::objectives::latency::Latency;
use crate::objectives::path_cache::PathCache;
use crate::search::a_star::{PathQuery, Search};
use crate::search::routing::Stuck;

/// The proof that some sources have no route to the job's sink, if so.
pub(crate) fn cut_off(network: &Network, path_cache: &PathCache, job: &Job) -> Option<Refusal> {
    let (sink, budget) = (job.sink.index() as u32, Budget::for_one_of(1));
    let toward = path_cache.shortest(sink, &Latency, true, &budget);
    let mut nodes: Vec<u32> = job
        .source_nodes(network.scenario)
        .map(|node| node.index() as u32)
        .filter(|&it| !toward.is_reached_by(network, it))
        .collect();
    let (&first, sources) = (nodes.first()?, nodes.len());
    nodes.dedup();
    let is_reversed =
        path_cache.shortest(sink, &Latency, false, &budget).rank(network, first) != NONE;
    let remedy = match (network.is_complete, is_reversed) {
        (true, _) => message!("Measure them against nodes that reach the sink, or drop {}.", Setting::MeasuredOnly),
        (_, true) => {
            "There is a route the other way, so the links seem to be reversed: they must point from the sources toward the sink.".into()
        }
        _ => "Add links toward the sink.".into(),
    };
    let (on, sink) = (listed(nodes.iter().map(|&node| network.id(node))), quoted(network.id(sink)));
    let (what, has) = if sources == 1 {
        ("the source".to_owned(), "has")
    } else {
        (counted(sources, "source"), "have")
    };
    Some(refusal(
        !network.is_complete || network.graph.node_count() <= ALL_PAIRS,
        format!(
            "{what} on {on} {has} no route to the sink on {sink} of the query {}",
            quoted(&job.name)
        ),
        sources as f64,
        remedy,
    ))
}

/// The proof that the nodes that reach the job's sink have too few slots, if so.
pub(crate) fn too_few_slots(
    network: &Network,
    path_cache: &PathCache,
    job: &Job,
    needed: usize,
) -> Option<Refusal> {
    let toward =
        path_cache.shortest(job.sink.index() as u32, &Latency, true, &Budget::for_one_of(1));
    let reaches = |&node: &u32| network.is_complete || toward.is_reached_by(network, node);
    let mut slots = 0;
    for node in (0..network.graph.node_count() as u32).filter(reaches) {
        slots += path_cache.empty.free_slots[node as usize] as usize;
        if slots >= needed {
            return None;
        }
    }
    Some(refusal(
        true,
        format!(
            "the query {} needs {}, and the nodes that can reach its sink have {slots} in all",
            quoted(&job.name),
            counted(needed, "slot"),
        ),
        (needed - slots) as f64,
        "Give the nodes more slots.",
    ))
    .filter(|_| slots < needed)
}

/// Why an attempt failed, which is no proof that all must.
pub(crate) fn of(cx: &Context, stuck: Stuck) -> Refusal {
    let plain =
        |(reason, short_by, remedy): (String, f64, String)| (reason, short_by, remedy.into());
    let (reason, short_by, remedy) = match stuck {
        Stuck::SingletonStep(singleton) => plain(no_host(cx, cx.layout.singletons[singleton].step)),
        Stuck::Branch { draft, branch, .. } => plain(no_way(cx, *draft, branch)),
        Stuck::Shape { depth, .. } if cx.task.limits.max_depth.is_some_and(|most| depth > most) => {
            let over = depth - cx.task.limits.max_depth.unwrap_or(0);
            (
                format!("a source is {depth} links from the sink"),
                over.into(),
                message!("Raise {}.", Setting::MaxDepth),
            )
        }
        Stuck::Shape { aggregators, .. } => (
            format!("it needs {}", counted(aggregators, "aggregator")),
            aggregators.saturating_sub(cx.aggregators_left) as f64,
            message!("Raise {}.", Setting::MaxAggregators),
        ),
    };
    let reason = format!("in the query {}, {reason}", quoted(&cx.job.name));
    refusal(false, reason, short_by, remedy)
}

fn no_host(cx: &Context, step: usize) -> (String, f64, String) {
    let kind = cx.job.query.steps[step].operation.kind().name();
    let (nodes, remedy) = match cx.job.pins[step] {
        Some(Pin::Node(node)) => (
            format!("its pin, {},", quoted(cx.network.id(node.index() as u32))),
            "Give that node more slots or links, or pin it elsewhere.",
        ),
        Some(Pin::Tier(tier)) => {
            let name = &cx.network.scenario.tiers.kinds[usize::from(tier)].name;
            (
                format!("each node of its tier, {},", quoted(name)),
                "Give that tier more slots or links, or drop the pin.",
            )
        }
        None => ("each node".to_owned(), "Give more slots to a node that all the sources reach."),
    };
    let reason = format!(
        "the {kind} has no host: {nodes} lacks free slots, or is not on a route from all its inputs to the sink"
    );
    (reason, 1.0, remedy.to_owned())
}

/// Overlooks one kind of limit at a time, and finds the one without which the branch has a way.
fn binding_limit(cx: &Context, draft: &mut Draft, branch: usize) -> Option<Excess> {
    let (network, start) = (cx.network, Start { branch, twin: 0, stage: 0 });
    let singleton = draft.instance(draft.target(branch)).node;
    let shortest = cx.path_cache.shortest(singleton, &Latency, true, cx.budget);
    let kinds: [fn(&Excess) -> bool; 4] = [
        |excess| matches!(excess, Excess::Slots { .. }),
        |excess| matches!(excess, Excess::Capacity { .. }),
        |excess| matches!(excess, Excess::Bandwidth { .. }),
        |_| true,
    ];
    kinds.into_iter().find_map(|overlooks| {
        let (pricing, mut search) = (Pricing::new(network, &Latency), Search::default());
        let (old, banned, most_steps) = (None, NONE, 5_000_000);
        let ask = PathQuery {
            cx,
            start,
            pricing,
            shortest: &shortest,
            bound_factor: 1.0,
            old,
            banned,
            overlooks,
            fines: None,
            most_steps,
        };
        let end = search.run(draft, &ask)?;
        let excess = draft.book(start, &search.moves, end).err();
        draft.unbook(branch, 0);
        excess
    })
}

fn no_way(cx: &Context, mut draft: Draft, branch: usize) -> (String, f64, String) {
    let (network, singleton) = (cx.network, draft.instance(draft.target(branch)).node);
    let excess = binding_limit(cx, &mut draft, branch);
    let id = |node| quoted(network.id(node));
    let (excess, others) = excess.map(|it| with_followers(cx, &draft, branch, it)).unzip();
    let mut from = format!("the stream from {}", id(draft.branches[branch].node));
    if let Some(others @ 1..) = others {
        from += &format!(", with {} still to come that way,", counted(others, "other"));
    }
    match excess {
        Some(excess) => passed(network, excess, &from, singleton),
        None => (
            format!(
                "{from} has no route to {} that passes the nodes that its operators may run on",
                id(singleton)
            ),
            1.0,
            "Check the pins, and the links between those nodes.".to_owned(),
        ),
    }
}

/// Words the limit that a stream, which `from` names, passes on its way to a singleton step's node.
fn passed(network: &Network, excess: Excess, from: &str, singleton: u32) -> (String, f64, String) {
    let id = |node| quoted(network.id(node));
    let needed = |limit: f64, over: f64| amount(rounded(limit + over / network.usable));
    match excess {
        Excess::Slots { node, by } => (
            format!(
                "{from} finds too few free slots for its operators on its way to {}",
                id(singleton)
            ),
            by.into(),
            format!(
                "Give {} more to a node on its route, such as {}.",
                counted(by as usize, "slot"),
                id(node)
            ),
        ),
        Excess::Capacity { node, rows } => {
            let capacity = network.nodes.capacity[node as usize];
            (
                format!(
                    "{from} passes the capacity of {}, which is {} rows/s",
                    id(node),
                    amount(capacity)
                ),
                rounded(rows),
                format!(
                    "Raise that capacity to {} or more, or reduce the data before it.",
                    needed(capacity, rows)
                ),
            )
        }
        Excess::Bandwidth { link, bytes } => {
            let (edge, mbps) = (network.edge(link), bytes / BYTES_PER_MEGABIT);
            let (ends, bandwidth) =
                ([edge.from, edge.to].map(id).join(" to "), edge.bandwidth_mbps);
            (
                format!(
                    "{from} passes the bandwidth of the link from {ends}, which is {} Mbit/s",
                    amount(bandwidth)
                ),
                rounded(mbps),
                format!(
                    "Raise that bandwidth to {} or more, or reduce the data before it.",
                    needed(bandwidth, mbps)
                ),
            )
        }
    }
}

/// Adds the branches that are not booked yet and whose fastest route passes the same limit, at their
/// least rate. Also returns how many those are.
fn with_followers(
    cx: &Context,
    draft: &Draft,
    stuck: usize,
    mut excess: Excess,
) -> (Excess, usize) {
    let (network, pricing) = (cx.network, Pricing::new(cx.network, &Latency));
    let shortest =
        cx.path_cache.shortest(draft.instance(draft.target(stuck)).node, &Latency, true, cx.budget);
    let mut count = 0;
    for (number, branch) in draft.branches.iter().enumerate() {
        let pipeline = &cx.layout.pipelines[usize::from(branch.pipeline)];
        let is_due = branch.taps[0] == NONE && number != stuck && pipeline.combiner.is_none();
        if !is_due || draft.target(number) != draft.target(stuck) {
            continue;
        }
        let price = |hop| Some(pricing.hop(&draft.usage, branch.node, hop, PathCache::UNIT));
        let first = shortest.best_hop(network, branch.node, price).map(|(hop, _)| hop);
        let mut route = std::iter::successors(first, |hop| shortest.next(network, hop.to));
        let load = cx.layout.load_at(pipeline, branch.rate, pipeline.chain.len());
        match &mut excess {
            Excess::Capacity { node, rows } if route.any(|hop| hop.to == *node) => {
                *rows += load.rows
            }
            Excess::Bandwidth { link, bytes } if route.any(|hop| hop.link == *link) => {
                *bytes += load.bytes
            }
            _ => continue,
        }
        count += 1;
    }
    (excess, count)
}

/// To six digits, which hides the room that the books leave for rounding.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

pub(crate) fn unexplained() -> Refusal {
    refusal(
        false,
        "the queries do not fit the slots, capacities and bandwidths together".to_owned(),
        1.0,
        "Raise those limits, or place fewer queries.",
    )
}
