//! `tributary bench governor`: what each policy takes for many sensors, many queries and many paths.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use serde::Serialize;
use tributary::{Catalog, Effort, Generator, Limits, Node, NodeId, Policy, Regime, Topology};
use tributary_governor::{PlanningTask, place};
use tributary_model::wording::count;
use tributary_model::{Columns, Edge, Graph, Job, Scenario, Source, Stream, check_plan};
use tributary_network::fog_scenario;
use tributary_trees::default_tree;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::one_of;
use crate::summary::table;

/// The nodes that the many queries share, and the sensors that each of them reads.
const SHARED_NODES: usize = 10_000;
const SENSORS_PER_QUERY: usize = 100;
const LADDER_LAYERS: u32 = 60;

#[derive(Args)]
pub(crate) struct Flags {
    /// The size of the large fog; a tenth of it is timed too
    #[arg(long, value_name = "N", default_value_t = 1_055_000, value_parser = clap::value_parser!(u32).range(100..))]
    nodes: u32,

    /// Its capacities, bandwidths and rates
    #[arg(long, default_value = "light", value_parser = one_of(Regime::ALL, Regime::name))]
    regime: Regime,

    /// How many queries go onto 10,000 nodes
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    queries: u32,

    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
}

/// One policy's seconds to place and judge.
#[derive(Default, Serialize)]
struct Timing<'a> {
    policy: &'a str,
    tenth_seconds: f64,
    full_seconds: f64,
    queries_seconds: f64,
    ladder_seconds: f64,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let catalog = Catalog::new();
    let named = |policy| Timing { policy: Policy::name(policy), ..Timing::default() };
    let mut timings: Vec<Timing> = catalog.policies().iter().map(named).collect();
    let fog = |nodes: usize| fog_scenario(&Generator::new(nodes).regime(flags.regime));
    let mut time = |(scenario, queries): (Scenario, Vec<String>), keep: fn(&mut Timing, f64)| {
        let jobs = queries.iter().map(|sql| job(&scenario, sql)).collect::<Result<Vec<_>, _>>()?;
        for (policy, timing) in catalog.policies().iter().zip(&mut timings) {
            console.step(&format!(
                "{} on {} nodes",
                policy.name(),
                count(scenario.topology.node_count())
            ));
            keep(timing, seconds(&scenario, &jobs, policy)?);
        }
        Ok::<_, Failure>(scenario.streams[0].sources.len())
    };
    let alone = |(scenario, sql): (Scenario, &str)| (scenario, vec![sql.to_owned()]);
    time(alone(ladder(fog(10)?)?), |timing, it| timing.ladder_seconds = it)?;
    time(many(fog(SHARED_NODES)?, flags.queries as usize)?, |timing, it| {
        timing.queries_seconds = it
    })?;
    time(alone(fog(flags.nodes as usize / 10)?), |timing, it| timing.tenth_seconds = it)?;
    let sensors = time(alone(fog(flags.nodes as usize)?), |timing, it| timing.full_seconds = it)?;
    let text = match flags.json {
        true => {
            serde_json::json!({"sensors": sensors, "queries": flags.queries, "policies": timings})
                .to_string()
        }
        false => text(flags, sensors, &timings),
    };
    console.result(&text, false)?;
    Ok(Verdict::Valid)
}

fn text(flags: &Flags, sensors: usize, timings: &[Timing]) -> String {
    let header = vec![
        "policy".to_owned(),
        format!("{} sensors (s)", count(sensors)),
        "over a tenth".to_owned(),
        format!("{} queries (s)", count(flags.queries as usize)),
        "ladder (ms)".to_owned(),
    ];
    let row = |it: &Timing| {
        let figures = [
            it.full_seconds,
            it.full_seconds / it.tenth_seconds,
            it.queries_seconds,
            1e3 * it.ladder_seconds,
        ];
        [it.policy.to_owned()]
            .into_iter()
            .chain(figures.map(|figure| format!("{figure:.2}")))
            .collect()
    };
    let rows: Vec<_> = [header].into_iter().chain(timings.iter().map(row)).collect();
    format!("The time to place and judge:\n\n{}", table(&rows).join("\n"))
}

fn job(scenario: &Scenario, sql: &str) -> Result<Job, Failure> {
    let query = tributary_sql::parse(sql, &scenario.streams, &Default::default())?;
    let pins = vec![None; query.steps.len()];
    Ok(Job {
        name: "timed".to_owned(),
        requirements: Vec::new(),
        query,
        sink: scenario.sinks[0].node,
        pins,
    })
}

fn seconds(scenario: &Scenario, jobs: &[Job], policy: &Policy) -> Result<f64, Failure> {
    let (started, limits) = (Instant::now(), Limits::new());
    let planned = place(&PlanningTask {
        scenario,
        jobs,
        policies: &vec![policy; jobs.len()],
        limits,
        seed: 0,
        tree: &|request| default_tree(request, Effort::default()),
        tree_is_wedge: true,
        prior: None,
        time_limit: Duration::from_secs(10),
        progress: &|_| (),
    })?;
    match check_plan(scenario, jobs, &planned.plan, &limits).violations().first() {
        Some(violation) => {
            Err(Failure(format!("the plan of {} is not valid: {violation}", policy.name())))
        }
        None => Ok(started.elapsed().as_secs_f64()),
    }
}

/// Each query reads its own stream of some sensors, which together keep the fog's total rate.
/// All nodes but the sensors get slots in proportion to the queries.
fn many(
    (mut scenario, sql): (Scenario, &str),
    queries: usize,
) -> Result<(Scenario, Vec<String>), Failure> {
    let all = scenario.streams.remove(0);
    let share = (all.sources.len() as f64 / (queries * SENSORS_PER_QUERY) as f64).min(1.0) / 2.0;
    let mut sensors = all.sources.iter().cycle().map(|it| Source { rate: it.rate * share, ..*it });
    let stream = |number| {
        let sources = sensors.by_ref().take(SENSORS_PER_QUERY).collect();
        Stream { name: format!("{}{number}", all.name), schema: all.schema.clone(), sources }
    };
    scenario.streams = (0..queries).map(stream).collect();
    let mut nodes = Columns::from_topology(scenario.topology);
    let inner = all.sources[0].node.index();
    nodes.slots[..inner].iter_mut().for_each(|slots| *slots *= queries.div_ceil(16) as u32);
    scenario.topology = nodes.into_topology()?;
    let queries =
        scenario.streams.iter().map(|stream| sql.replace(&all.name, &stream.name)).collect();
    Ok((scenario, queries))
}

/// Layers of two nodes with a slot each, every one linked to both of the next: 2⁶⁰ paths.
fn ladder((mut scenario, sql): (Scenario, &str)) -> Result<(Scenario, &str), Failure> {
    let source = 2 * LADDER_LAYERS + 1;
    let node =
        |id: u32| Node::new(id.to_string()).at([0.0]).slots(u32::from(!id.is_multiple_of(source)));
    let mut nodes = Columns::from_topology(Topology::new((0..=source).map(node))?);
    let below = |from: u32| [2, 3].map(|back| (from.div_ceil(2) * 2).saturating_sub(back));
    let edge = |from, to| Edge {
        from,
        to,
        latency_ms: f64::from(1 + (from + to) % 2),
        bandwidth_mbps: 10.0,
    };
    let edges = (1..=source).flat_map(|from| below(from).map(|to| edge(from, to))).collect();
    nodes.space.graph = Some(Arc::new(Graph::new(source as usize + 1, edges)));
    (scenario.topology, scenario.tiers) = (nodes.into_topology()?, Default::default());
    scenario.streams[0].sources = vec![Source { node: NodeId::new(source), rate: 100.0 }];
    Ok((scenario, sql))
}
