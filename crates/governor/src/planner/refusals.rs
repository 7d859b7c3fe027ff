//! Says which limit binds, where, by how much, and what would help.

use std::rc::Rc;

use tributary_model::advice::Lever;
use tributary_model::wording::{amount, counted, listed, quoted};
use tributary_model::{BYTES_PER_MEGABIT, Job, Message, Pin, Refusal, Setting, message, refusal};

use super::Planner;
use crate::NONE;
use crate::context::Context;
use crate::draft::rules::Breach;
use crate::draft::{Draft, Start};
use crate::graph::{ALL_PAIRS, Budget, Excess, Network, ShortestPaths};
use crate::objectives::{Latency, PathCache, Pricing};
use crate::search::{PathQuery, Search, Stuck};

/// A refusal, and the limit that is in the way, if one is.
pub(crate) struct Setback {
    pub(crate) refusal: Refusal,
    pub(crate) lever: Option<Lever>,
}

impl From<Refusal> for Setback {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, lever: None }
    }
}

impl Planner<'_> {
    /// The proof that some sources have no route to the job's sink, if so.
    pub(super) fn cut_off(&self, job: &Job) -> Option<Refusal> {
        let Self { network, path_cache, .. } = *self;
        let (sink, budget) = (job.sink.index() as u32, Budget::for_one_of(1));
        let sources = || job.source_nodes(network.scenario).map(|node| node.index() as u32);
        if self
            .through_hub(job)
            .is_some_and(|hub| sources().all(|it| hub.is_reached_by(network, it)))
        {
            return None;
        }
        let toward = path_cache.shortest(sink, &Latency, true, &budget);
        let mut nodes: Vec<u32> =
            sources().filter(|&it| !toward.is_reached_by(network, it)).collect();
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
        let (on, sink) =
            (listed(nodes.iter().map(|&node| network.id(node))), quoted(network.id(sink)));
        let (what, has) = match sources {
            1 => ("the source".to_owned(), "has"),
            _ => (counted(sources, "source"), "have"),
        };
        let query = quoted(&job.name);
        let reason =
            format!("{what} on {on} {has} no route to the sink on {sink} of the query {query}");
        let is_proof = !network.is_complete || network.graph.node_count() <= ALL_PAIRS;
        Some(refusal(is_proof, reason, sources as f64, remedy))
    }

    /// The proof that the nodes that reach the job's sink have too few slots, if so.
    pub(super) fn too_few_slots(&self, job: &Job, needed: usize) -> Option<Refusal> {
        let Self { network, path_cache, .. } = *self;
        // The slots of the nodes that reach a root, if they are too few.
        let too_few = |toward: &ShortestPaths| {
            let reaches = |&node: &u32| network.is_complete || toward.is_reached_by(network, node);
            let mut nodes = (0..network.graph.node_count() as u32).filter(reaches);
            nodes.try_fold(0, |sum, node| {
                Some(sum + path_cache.empty.free_slots[node as usize] as usize)
                    .filter(|&it| it < needed)
            })
        };
        self.through_hub(job).map_or(Some(0), |hub| too_few(&hub))?;
        let slots = too_few(&path_cache.shortest(
            job.sink.index() as u32,
            &Latency,
            true,
            &Budget::for_one_of(1),
        ))?;
        let (query, needs) = (quoted(&job.name), counted(needed, "slot"));
        let reason = format!(
            "the query {query} needs {needs}, and the nodes that can reach its sink have {slots} in all"
        );
        (slots < needed)
            .then(|| refusal(true, reason, (needed - slots) as f64, "Give the nodes more slots."))
    }

    /// With very many jobs, the routes to the first one's sink, if that reaches this job's. They spare a
    /// search for each job.
    fn through_hub(&self, job: &Job) -> Option<Rc<ShortestPaths>> {
        let (hub, budget) = (self.task.jobs[0].sink.index() as u32, Budget::for_one_of(1));
        let paths = |is_toward| self.path_cache.shortest(hub, &Latency, is_toward, &budget);
        let is_useful = !self.path_cache.has_room_for(self.task.jobs.len())
            && paths(false).rank(self.network, job.sink.index() as u32) != NONE;
        is_useful.then(|| paths(true))
    }
}

/// Why an attempt failed, which is no proof that all must.
pub(crate) fn of(cx: &Context, stuck: Stuck) -> Setback {
    let mut lever = None;
    let plain =
        |(reason, short_by, remedy): (String, f64, String)| (reason, short_by, remedy.into());
    let (reason, short_by, remedy) = match stuck {
        Stuck::SingletonStep(singleton) => {
            under_rules(cx, plain(no_host(cx, cx.layout.singletons[singleton].step)))
        }
        Stuck::Branch { draft, branch, .. } => match no_way(cx, *draft, branch, &mut lever) {
            stuck if lever.is_some() => plain(stuck),
            stuck => under_rules(cx, plain(stuck)),
        },
        Stuck::Rule(Breach { rule, place }) => (
            place,
            1.0,
            message!("Give that part of the network an aggregator with room, or relax {}.", rule),
        ),
        Stuck::Shape { depth, .. } if cx.task.limits.max_depth.is_some_and(|most| depth > most) => {
            let over = depth - cx.task.limits.max_depth.unwrap_or(0);
            let remedy = message!("Raise {}.", Setting::MaxDepth);
            (format!("a source is {depth} links from the sink"), over.into(), remedy)
        }
        Stuck::Shape { aggregators, .. } => (
            format!("it needs {}", counted(aggregators, "aggregator")),
            aggregators.saturating_sub(cx.aggregators_left) as f64,
            message!("Raise {}.", Setting::MaxAggregators),
        ),
    };
    let reason = format!("in the query {}, {reason}", quoted(&cx.job.name));
    Setback { refusal: refusal(false, reason, short_by, remedy), lever }
}

/// Where nothing is in reach, a rule is the likelier cause.
fn under_rules(
    cx: &Context,
    (reason, short_by, remedy): (String, f64, Message),
) -> (String, f64, Message) {
    match (cx.requirements.keep_raw_within, cx.requirements.max_share) {
        (Some(column), _) => {
            let why = "Only an aggregation of two or more sources may leave a domain.";
            (
                format!("{reason}, while its raw rows stay within each {column:?}"),
                short_by,
                message!(
                    "{why} Aggregate before they leave, move the sink, or drop {}.",
                    Setting::KeepRawWithin
                ),
            )
        }
        (_, Some(_)) => (
            reason,
            short_by,
            message!(
                "{} Or relax {}, which keeps an aggregation of all sources on the sink's node.",
                remedy,
                Setting::MaxShare
            ),
        ),
        _ => (reason, short_by, remedy),
    }
}

fn no_host(cx: &Context, step: usize) -> (String, f64, String) {
    let kind = cx.job.query.steps[step].operation.kind().name();
    let (nodes, remedy) = match cx.job.pins[step] {
        Some(Pin::Node(node)) => (
            format!("its pin, {},", quoted(cx.network.id(node.index() as u32))),
            "Give that node more slots or links, or pin it elsewhere.",
        ),
        Some(Pin::Tier(tier)) => {
            let name = quoted(&cx.network.scenario.tiers.kinds[usize::from(tier)].name);
            let remedy = "Give that tier more slots or links, or drop the pin.";
            (format!("each node of its tier, {name},"), remedy)
        }
        None => ("each node".to_owned(), "Give more slots to a node that all the sources reach."),
    };
    let reason = format!(
        "the {kind} has no host: {nodes} lacks free slots, or is not on a route from all its inputs to the sink"
    );
    (reason, 1.0, remedy.to_owned())
}

/// Overlooks one kind of limit at a time, and finds the one without which the branch has a route.
fn binding_limit(cx: &Context, draft: &mut Draft, branch: usize) -> Option<Excess> {
    let start = Start { branch, twin: 0, stage: 0 };
    let shortest = cx.fastest_to(draft.target_node(branch));
    let kinds: [fn(&Excess) -> bool; 4] = [
        |excess| matches!(excess, Excess::Slots { .. }),
        |excess| matches!(excess, Excess::Capacity { .. }),
        |excess| matches!(excess, Excess::Bandwidth { .. }),
        |_| true,
    ];
    kinds.into_iter().find_map(|overlooks| {
        let mut search = Search::default();
        let query = PathQuery { overlooks, ..PathQuery::fastest(cx, start, &shortest, 5_000_000) };
        let end = search.run(draft, &query)?;
        let excess = draft.reserve(start, &search.moves, end).err();
        draft.release(branch, 0);
        excess
    })
}

fn no_way(
    cx: &Context,
    mut draft: Draft,
    branch: usize,
    lever: &mut Option<Lever>,
) -> (String, f64, String) {
    let (network, singleton) = (cx.network, draft.target_node(branch));
    let excess = binding_limit(cx, &mut draft, branch);
    let id = |node| quoted(network.id(node));
    let (excess, others) = excess.map(|it| with_others(cx, &draft, branch, it)).unzip();
    let mut from = format!("the stream from {}", id(draft.branches[branch].node));
    if let Some(others @ 1..) = others {
        from += &format!(", with {} still to come that way,", counted(others, "other"));
    }
    if let Some(excess) = excess.filter(|it| !matches!(it, Excess::Border { .. })) {
        *lever = Some(match excess {
            Excess::Slots { node, .. } | Excess::Border { node } => Lever::Slots(node),
            Excess::Capacity { node, .. } => Lever::Capacity(node),
            Excess::Bandwidth { link, .. } => {
                Lever::Bandwidth(network.edge(link).from, network.edge(link).to)
            }
        });
        return passed(network, excess, &from, singleton);
    }
    let to = id(singleton);
    let reason =
        format!("{from} has no route to {to} that passes the nodes that its operators may run on");
    (reason, 1.0, "Check the pins, and the links between those nodes.".to_owned())
}

/// Words the limit that a stream, which `from` names, passes on its route to a singleton step's node.
fn passed(network: &Network, excess: Excess, from: &str, singleton: u32) -> (String, f64, String) {
    let id = |node| quoted(network.id(node));
    let raise = |what: &str| format!("Raise that {what}, or reduce the data before it.");
    let kept_free = if network.usable < 1.0 { " before headroom" } else { "" };
    match excess {
        Excess::Border { node } => {
            (format!("{from} may not enter {} raw", id(node)), 1.0, String::new())
        }
        Excess::Slots { node, by } => {
            let (to, node) = (id(singleton), id(node));
            let reason =
                format!("{from} finds too few free slots for its operators on its way to {to}");
            let remedy = format!("Give more slots to a node on its route, such as {node}.");
            (reason, by.into(), remedy)
        }
        Excess::Capacity { node, rows } => {
            let capacity = network.nodes.capacity[node as usize];
            let (node, most) = (id(node), amount(capacity));
            let reason =
                format!("{from} passes the capacity of {node}, which is {most} rows/s{kept_free}");
            (reason, rounded(rows / network.usable), raise("capacity"))
        }
        Excess::Bandwidth { link, bytes } => {
            let (edge, mbps) = (network.edge(link), bytes / BYTES_PER_MEGABIT);
            let (ends, most) =
                ([edge.from, edge.to].map(id).join(" to "), amount(edge.bandwidth_mbps));
            let reason = format!(
                "{from} passes the bandwidth of the link from {ends}, which is {most} Mbit/s{kept_free}"
            );
            (reason, rounded(mbps / network.usable), raise("bandwidth"))
        }
    }
}

/// Adds the branches that are not reserved yet and whose fastest route passes the same limit, at their
/// least rate. Also returns how many those are.
fn with_others(cx: &Context, draft: &Draft, stuck: usize, mut excess: Excess) -> (Excess, usize) {
    let (network, pricing) = (cx.network, Pricing::new(cx.network, &Latency));
    let shortest = cx.fastest_to(draft.target_node(stuck));
    let mut count = 0;
    for (number, branch) in draft.branches.iter().enumerate() {
        let pipeline = cx.layout.pipeline(branch);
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

/// To six digits, which hides the room that limits leave for rounding.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

pub(crate) fn unexplained() -> Setback {
    let reason = "the queries do not fit the slots, capacities and bandwidths together";
    refusal(false, reason.to_owned(), 1.0, "Raise those limits, or place fewer queries.").into()
}
