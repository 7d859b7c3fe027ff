//! A scenario with jobs, and the ways to place them.

use std::sync::Arc;
use std::time::Duration;

use tributary_governor as governor;
use tributary_governor::{Planned, PlanningTask, Policy, Prior};
use tributary_model::query::{Column, DataType};
use tributary_model::{Failure, Refusal, *};
use tributary_trees::{Effort, default_tree};

pub(crate) const FILTER: &str = "SELECT * FROM s WHERE v > 0";
pub(crate) const WINDOW: &str =
    "SELECT k, SUM(v) AS total FROM s WHERE v > 0 GROUP BY k WINDOW TUMBLING(ts, SIZE 1 SEC)";
pub(crate) const UNLIMITED: f64 = f64::INFINITY;

/// The paper's five, ours, and the two classics.
pub(crate) const POLICIES: [(&str, &str); 8] = [
    ("low-latency", "lowest-latency non-blocking-near-source replicate"),
    ("fault-tolerance", "all-paths shared-nodes replicate"),
    ("high-throughput", "widest non-blocking-near-source blocking-near-sink"),
    ("min-resource", "common-path share-operators avoid-replication"),
    ("min-energy", "common-path non-blocking-near-source share-operators avoid-replication"),
    ("hierarchical", "lowest-latency non-blocking-near-source replicate aggregation-tree"),
    ("bottom-up", "lowest-latency non-blocking-near-source blocking-near-source replicate"),
    ("top-down", "lowest-latency non-blocking-near-sink blocking-near-sink replicate"),
];

/// A policy by its name, or by its rules with blanks between.
pub(crate) fn policy(name: &str) -> Policy {
    let rules = POLICIES.iter().find(|it| it.0 == name).map_or(name, |it| it.1);
    let rules: Vec<&str> = rules.split(' ').collect();
    Policy::new("tested", "", &rules[..1], &rules[1..]).unwrap()
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) scenario: Scenario,
    pub(crate) jobs: Vec<Job>,
    pub(crate) limits: Limits,
}

/// A plan that the judge has passed.
pub(crate) struct Judged {
    pub(crate) plan: Plan,
    pub(crate) metrics: PlanMetrics,
    pub(crate) flows: Flows,
    pub(crate) warnings: Vec<String>,
    pub(crate) proven_optimal: bool,
}

/// The streams `s` and `t`, with rows of 20 bytes and 4 keys.
pub(crate) fn streams(sources: [Vec<Source>; 2]) -> Vec<Stream> {
    let stream = |((name, end), sources): ((&str, &str), _)| {
        let column = |(name, data_type, distinct): (&str, _, _)| Column {
            name: format!("{name}{end}"),
            data_type,
            nullable: false,
            distinct,
        };
        let schema = [
            ("ts", DataType::UInt64, None),
            ("k", DataType::UInt32, Some(4.0)),
            ("v", DataType::Float64, None),
        ];
        Stream { name: name.to_owned(), schema: schema.map(column).to_vec(), sources }
    };
    [("s", ""), ("t", "2")].into_iter().zip(sources).map(stream).collect()
}

pub(crate) fn topology(nodes: Vec<Node>, edges: Option<Vec<Edge>>) -> Topology {
    let mut columns = Columns::from_topology(Topology::new(nodes).unwrap());
    columns.space.graph = edges.map(|edges| Arc::new(Graph::new(columns.ids.len(), edges)));
    columns.into_topology().unwrap()
}

impl Case {
    /// `nodes` is like `a:1 b:0:50 k`: id, slots and capacity, with the sink last. `links` is like
    /// `a>b b>k:2:0.5`: ends, latency and bandwidth. Each of `sources` emits 100 rows of `s` a second.
    pub(crate) fn new(nodes: &str, links: &str, sources: &str, sql: &str) -> Self {
        let figure = |text: &str, at| text.split(':').nth(at).and_then(|it| it.parse::<f64>().ok());
        let name = |text: &str| text.split(':').next().unwrap().to_owned();
        let number =
            |id: &str| nodes.split(' ').position(|node| name(node) == name(id)).unwrap() as u32;
        let node = |text| {
            let slots = figure(text, 1).map_or(u32::MAX, |slots| slots as u32);
            Node::new(name(text))
                .at([0.0])
                .slots(slots)
                .capacity(figure(text, 2).unwrap_or(UNLIMITED))
        };
        let edge = |text: &str| {
            let (from, to) = text.split_once('>').unwrap();
            let (latency_ms, bandwidth_mbps) =
                (figure(to, 1).unwrap_or(1.0), figure(to, 2).unwrap_or(UNLIMITED));
            Edge { from: number(from), to: number(to), latency_ms, bandwidth_mbps }
        };
        let topology = topology(
            nodes.split(' ').map(node).collect(),
            Some(links.split_whitespace().map(edge).collect()),
        );
        let sources =
            sources.split(' ').map(|id| Source { node: NodeId::new(number(id)), rate: 100.0 });
        let streams = streams([sources.clone().collect(), sources.collect()]);
        let sinks = vec![Sink { name: "out".to_owned(), node: topology.nodes().last().unwrap() }];
        Self::of(Scenario { topology, tiers: Tiers::default(), streams, sinks, tables: Vec::new() })
            .with(sql)
    }

    pub(crate) fn of(scenario: Scenario) -> Self {
        Self { scenario, jobs: Vec::new(), limits: Limits::new() }
    }

    pub(crate) fn with(mut self, sql: &str) -> Self {
        let query = tributary_sql::parse(sql, &self.scenario.streams, &Default::default()).unwrap();
        let (name, pins) = (format!("q{}", self.jobs.len()), vec![None; query.steps.len()]);
        self.jobs.push(Job {
            name,
            query,
            sink: self.scenario.sinks[0].node,
            pins,
            requirements: Vec::new(),
        });
        self
    }

    pub(crate) fn attempt(&self, name: &str, prior: Option<Prior>) -> Result<Judged, Refusal> {
        let policy = policy(if name == "optimal" { "low-latency" } else { name });
        let task = PlanningTask {
            scenario: &self.scenario,
            jobs: &self.jobs,
            policies: &vec![&policy; self.jobs.len()],
            limits: self.limits,
            seed: 0,
            tree: &|request| default_tree(request, Effort::None),
            tree_is_wedge: true,
            prior,
            time_limit: Duration::from_secs(60),
            progress: &|_| (),
        };
        match if name == "optimal" { governor::optimal(&task) } else { governor::place(&task) } {
            Ok(Planned { plan, warnings, proven_optimal }) => {
                let report = check_plan(&self.scenario, &self.jobs, &plan, &self.limits);
                assert!(report.is_valid(), "{name}: {:?}\n{}", report.violations(), self.sketch());
                let (metrics, flows) =
                    (report.metrics().unwrap().clone(), Flows::of(&report).unwrap().clone());
                Ok(Judged {
                    plan,
                    metrics,
                    flows,
                    warnings: warnings.iter().map(ToString::to_string).collect(),
                    proven_optimal,
                })
            }
            Err(Failure::Refused(refusal)) => Err(refusal),
            Err(other) => panic!("{name}: {other}"),
        }
    }

    pub(crate) fn place(&self, name: &str) -> Judged {
        self.attempt(name, None)
            .unwrap_or_else(|refusal| panic!("{name}: {refusal}\n{}", self.sketch()))
    }

    /// The nodes of all operators of a kind, sorted, with blanks between.
    pub(crate) fn hosts(&self, judged: &Judged, kind: OperatorKind) -> String {
        let operators = judged
            .plan
            .operators()
            .iter()
            .enumerate()
            .filter(|it| judged.plan.role(it.0).kind == kind);
        let mut ids: Vec<&str> = operators.map(|it| self.scenario.topology.id(it.1.node)).collect();
        ids.sort_unstable();
        ids.join(" ")
    }

    /// The case in a few lines, for a failure's message.
    pub(crate) fn sketch(&self) -> String {
        let nodes = Columns::of(&self.scenario.topology);
        let edges = nodes.space.graph.iter().flat_map(|graph| graph.edges()).take(99);
        let links: Vec<_> = edges
            .map(|it| format!("{}>{}:{}:{}", it.from, it.to, it.latency_ms, it.bandwidth_mbps))
            .collect();
        let sources =
            self.scenario.streams.iter().map(|it| {
                it.sources.iter().take(20).map(|it| (it.node.index(), it.rate)).collect()
            });
        let jobs: Vec<_> =
            self.jobs.iter().map(|job| (&job.query.sql, job.sink, &job.pins)).collect();
        let count = nodes.ids.len().min(40);
        let (slots, sources): (_, Vec<Vec<_>>) = (nodes.slots.get(..count), sources.collect());
        format!(
            "slots {slots:?}\ncapacity {:?}\n{}\n{sources:?}\n{jobs:?}\n{:?}",
            &nodes.capacity[..count],
            links.join(" "),
            self.limits
        )
    }
}
