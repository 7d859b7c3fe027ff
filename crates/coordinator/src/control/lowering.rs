//! From a placed query to the task of each node.

use std::collections::{BTreeMap, BTreeSet};

use tributary_connectors::SinkSpec;
use tributary_formats::{Connections, Contents, PlanOutput};
use tributary_model::query::{Operation, Query, Reading, Window};
use tributary_model::wording::quoted;
use tributary_model::{Cuts, NodeId, OperatorKind as Kind, Part, Stream};
use tributary_protocol::{
    Absent, GROUPS_VERSION, GroupDuty, GroupQuery, OLDEST_VERSION, OnMissing, Operator, Origin,
    Piece, Port, SinkDuty, SourceDuty, StreamSchema, TableContent, Task, clocks, fingerprint,
    outline,
};

use super::{Combined, Share, Tapped, origins};
use crate::state::{Entry, Network, Placed, State, ordinals, source_name};

/// A plan as workers take it, and what the planner expects of it.
#[derive(Clone)]
pub(crate) struct Lowered {
    /// By node, without an epoch.
    pub(crate) tasks: BTreeMap<String, Task>,
    /// All that the query reads, the absent ones too.
    pub(crate) sources: Vec<Feed>,
    pub(super) sink: String,
    pub(super) on_missing: OnMissing,
    /// Under `wait`, the sources that it waits for.
    pub(crate) awaited: Vec<String>,
    /// Whether it has a second copy of anything.
    pub(super) is_redundant: bool,
    /// The rows per second that each operator should emit.
    pub(crate) rates: Vec<f64>,
    /// The rows and the bytes per second that should go from one node to another.
    pub(crate) links: BTreeMap<(String, String), [f64; 2]>,
    /// The steps under which its sink counts the results of windows.
    pub(super) windows: Vec<u32>,
    /// Its window, if it has only one.
    pub(super) window: Option<Window>,
    /// A fingerprint of what its steps do. Only this process may compare it.
    pub(super) operations: u64,
    /// In a group whose sources go by covering windows, each stream's clock. Those are then its `windows`.
    pub(super) clocks: BTreeMap<String, u32>,
    /// By stream, the column that its windows go by; none for ingestion time.
    pub(super) times: BTreeMap<String, Option<usize>>,
    /// Whether it is a group's, and has taps for sinks.
    pub(super) is_group: bool,
    /// If it only writes what a group computes.
    pub(crate) tapped: Option<Tapped>,
}

/// One source of one of a query's steps.
#[derive(Clone)]
pub(crate) struct Feed {
    pub(crate) stream: String,
    pub(crate) node: String,
    pub(crate) duty: SourceDuty,
    /// Whether its node has failed.
    pub(crate) is_absent: bool,
    /// Whether a window reads it.
    pub(crate) is_windowed: bool,
}

/// A plan for one query, and what it was made for.
pub(crate) struct Lowering<'a> {
    view: PlanOutput<'a>,
    network: &'a Network,
    /// The sink or node that the request named.
    sink: Option<&'a str>,
    folder: Option<&'a str>,
    on_missing: OnMissing,
}

impl Lowered {
    pub(super) fn is_unpaced(&self) -> bool {
        self.sources.iter().any(|feed| feed.duty.spec.input.is_unpaced())
    }

    pub(crate) fn lacks_all_sources(&self) -> bool {
        !self.sources.is_empty() && self.sources.iter().all(|feed| feed.is_absent)
    }

    /// The nodes that one sends to, some of them repeatedly.
    pub(super) fn targets(&self, node: &str) -> impl Iterator<Item = &String> {
        let operators = self.tasks.get(node).into_iter().flat_map(|task| &task.operators);
        operators.flat_map(|operator| &operator.readers).filter_map(|port| port.node.as_ref())
    }
}

/// The sources and windows whose rows reach a sink without passing another window.
fn last_origins(query: &Query) -> BTreeSet<usize> {
    let sinks = query.steps.iter().filter(|step| step.operation == Operation::Sink);
    let (mut due, mut origins): (Vec<usize>, _) =
        (sinks.flat_map(|it| it.inputs.clone()).collect(), BTreeSet::new());
    while let Some(at) = due.pop() {
        match &query.steps[at] {
            step if step.is_blocking() || step.inputs.is_empty() => _ = origins.insert(at),
            step => due.extend(&step.inputs),
        }
    }
    origins
}

impl<'a> Lowering<'a> {
    /// For a query that has a placement.
    pub(crate) fn of(entry: &'a Entry, state: &'a State) -> Option<Self> {
        Self::of_group(entry.standing.as_ref().ok()?, entry, state)
    }

    /// For the placement of a group, of which this query is a member.
    pub(super) fn of_group(placed: &'a Placed, entry: &'a Entry, state: &'a State) -> Option<Self> {
        let (sink, folder) = (entry.request.sink.as_deref(), state.folder.as_deref());
        Some(Self {
            view: placed.solution.plan().filter(|_| !placed.network.is_plan_only)?,
            network: &placed.network,
            sink,
            folder,
            on_missing: entry.request.on_missing.unwrap_or_default(),
        })
    }

    /// The plan of some of a group's queries, by their positions, and what each has of it.
    pub(super) fn lower_group(&self, positions: &[usize]) -> Result<(Lowered, Vec<Share>), String> {
        let Combined { job, plan, flows, has_cover, shares } = Combined::of(self.view, positions)
            .ok_or(
            "the queries of its group do not fit together, which is a fault in Tributary",
        )?;
        let view = PlanOutput {
            jobs: std::slice::from_ref(&job),
            plan: &plan,
            flows: &flows,
            ..self.view
        };
        let mut lowered = Lowering { view, ..*self }.lower()?;
        let query = |(&at, share): (&usize, &Share)| GroupQuery {
            sql: self.view.jobs[at].query.sql.clone(),
            steps: share.steps.clone(),
        };
        let group = GroupDuty {
            queries: positions.iter().zip(&shares).map(query).collect(),
            ..GroupDuty::default()
        };
        for task in lowered.tasks.values_mut() {
            (task.sql, task.group, task.needs) =
                (String::new(), Some(group.clone()), GROUPS_VERSION);
            task.operators.iter_mut().for_each(|operator| operator.sink = None);
        }
        let clocks = clocks(&job.query).into_iter().filter(|_| has_cover);
        let clocks: BTreeMap<_, _> =
            clocks.map(|(stream, it)| (job.query.stream_names[&stream].clone(), it)).collect();
        let windows = if has_cover {
            Vec::from_iter(BTreeSet::from_iter(clocks.values().copied()))
        } else {
            lowered.windows
        };
        Ok((Lowered { windows, clocks, is_group: true, ..lowered }, shares))
    }

    /// The error says why workers cannot run the plan.
    pub(super) fn lower(&self) -> Result<Lowered, String> {
        let PlanOutput { plan, flows, jobs, .. } = self.view;
        let sources = self.feeds();
        let blank = Task {
            epoch: 0,
            sql: jobs[0].query.sql.clone(),
            streams: self.schemas(),
            tables: self.tables(),
            is_finite: sources.iter().all(|feed| feed.duty.spec.input.is_finite()),
            lacks_sources: sources.iter().any(|feed| feed.is_absent),
            operators: Vec::new(),
            start: None,
            needs: OLDEST_VERSION,
            outline: outline(&jobs[0].query),
            on_missing: self.on_missing,
            lineage: 0,
            revision: None,
            group: None,
            tap: None,
        };
        let mut tasks = BTreeMap::new();
        for (operator, placed) in self.operators(&sources)?.into_iter().zip(plan.operators()) {
            let task = tasks.entry(self.id(placed.node)).or_insert_with(|| blank.clone());
            if let Operation::Lookup(lookup) =
                &jobs[0].query.steps[operator.step as usize].operation
                && operator.kind == Kind::Filter.name()
            {
                let table = &self.view.scenario.tables[lookup.table];
                let own = task.tables.iter_mut().filter(|it| it.schema.name == table.name);
                own.for_each(|it| it.text = table.text.to_string());
            }
            task.operators.push(operator);
        }
        let links = flows.links.iter().map(|link| {
            let [from, to] = [link.from, link.to].map(|node| self.id(NodeId::new(node)));
            ((from, to), [link.rate, link.bytes_per_s])
        });
        // Without a window nothing is lost by going on, and a node that is failed by hand is given up.
        let query = &jobs[0].query;
        let windows = last_origins(query).into_iter().filter(|&it| query.steps[it].is_blocking());
        let windows: Vec<u32> = windows.map(|step| step as u32).collect();
        let times = windows
            .iter()
            .filter_map(|&step| query.time_columns(step as usize))
            .flatten()
            .collect::<Vec<_>>()
            .into_iter();
        let absent = sources
            .iter()
            .filter(|it| it.is_absent && !self.network.failures.by_hand.contains(&it.node));
        let awaited = absent
            .filter(|_| !windows.is_empty() && self.on_missing == OnMissing::Wait)
            .map(|it| it.duty.name.clone())
            .collect();
        Ok(Lowered {
            on_missing: self.on_missing,
            awaited,
            tasks,
            sources,
            sink: self.sink_node(),
            is_redundant: plan.roles.iter().any(|role| role.copy > 0 || role.drops_duplicates),
            rates: flows.rate.clone(),
            links: links.collect(),
            windows,
            window: Reading::of(query).and_then(|reading| reading.window),
            operations: fingerprint(&format!(
                "{:?}",
                Vec::from_iter(query.steps.iter().map(|it| &it.operation))
            )),
            clocks: BTreeMap::new(),
            times: times
                .filter_map(|(stream, it)| Some((query.stream_names.get(&stream)?.clone(), it)))
                .collect(),
            is_group: false,
            tapped: None,
        })
    }

    pub(crate) fn sink_node(&self) -> String {
        self.id(self.view.jobs[0].sink)
    }

    fn id(&self, node: NodeId) -> String {
        self.view.scenario.topology.id(node).to_owned()
    }

    fn connections(&self) -> &Connections {
        &Contents::of(self.network.workload.file()).connections
    }

    fn schemas(&self) -> Vec<StreamSchema> {
        let streams = self.view.jobs[0].query.stream_names.keys();
        let streams = streams.map(|&at| &self.view.scenario.streams[at]);
        streams.map(|stream| StreamSchema::new(&stream.name, &stream.schema)).collect()
    }

    /// Without their text, which only the nodes get that join them.
    fn tables(&self) -> Vec<TableContent> {
        let content = |&at: &usize| {
            let table = &self.view.scenario.tables[at];
            let schema = StreamSchema::new(&table.name, &table.schema);
            TableContent { schema, file: table.file.clone(), text: String::new() }
        };
        self.view.jobs[0].query.table_names.keys().map(content).collect()
    }

    pub(crate) fn feeds(&self) -> Vec<Feed> {
        let (whole, mut feeds) = (&self.network.whole, Vec::new());
        let unwindowed = last_origins(&self.view.jobs[0].query);
        for (logical, step) in self.view.jobs[0].query.steps.iter().zip(0..) {
            let Operation::Source(stream) = logical.operation else { continue };
            let stream @ Stream { name, sources, .. } = &whole.streams[stream];
            for (source, ordinal) in sources.iter().zip(ordinals(stream)) {
                let node = whole.topology.id(source.node);
                let tier = whole.tiers.of(source.node.index()).map(|it| it.name.as_str());
                let (number, spec) = self.connections().source_in(name, (node, tier), ordinal);
                let duty = SourceDuty {
                    origin: Origin::of_source(step, node, ordinal),
                    name: source_name(node, ordinal),
                    node: node.to_owned(),
                    number,
                    rate: source.rate,
                    spec,
                    folder: self.folder.map(str::to_owned),
                };
                let is_absent = self.network.live_number(source.node.index()).is_none();
                feeds.push(Feed {
                    stream: name.clone(),
                    node: node.into(),
                    duty,
                    is_absent,
                    is_windowed: !unwindowed.contains(&(step as usize)),
                });
            }
        }
        feeds
    }

    fn operators(&self, feeds: &[Feed]) -> Result<Vec<Operator>, String> {
        let plan = self.view.plan;
        let node = |operator: u32| plan.operators()[operator as usize].node;
        let cuts = Cuts::of(self.view.jobs, plan);
        let part = |input: u32, reader: u32| {
            cuts.between(input as usize, reader as usize).unwrap_or_default().0
        };
        let origins = origins::count(plan, &|input, reader| !part(input, reader).rows.is_whole()).map_err(|aggregate| {
            format!(
                "the aggregate on {} would count rows twice, since two copies of a stream reach it in different partial aggregates; choose a policy without all-paths or without aggregation-tree",
                quoted(&self.id(node(aggregate)))
            )
        })?;
        // Within a step, these are in the order of the live stream's sources.
        let present: Vec<_> = feeds.iter().filter(|it| !it.is_absent).map(|it| &it.duty).collect();
        let port = |operator: u32, from: u32| Port {
            operator,
            node: (node(operator) != node(from)).then(|| self.id(node(operator))),
            part: Part::default(),
        };
        let mut pieces: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for id in 0..plan.operators().len() {
            let role = plan.role(id);
            if matches!(role.kind, Kind::Join | Kind::Aggregate) && !role.part.is_whole() {
                pieces.entry(role.duties[0].step).or_default().push(id as u32);
            }
        }
        let mut operators: Vec<Operator> = Vec::new();
        for (placed, id) in plan.operators().iter().zip(0..) {
            let (role, inputs) = (plan.role(id as usize), plan.inputs(id as usize));
            let step = role.duties[0].step;
            let source = || {
                let first = present.partition_point(|duty| duty.origin.step < step);
                present[first + placed.replica as usize].clone()
            };
            for &input in inputs {
                operators[input as usize]
                    .readers
                    .push(Port { part: part(input, id), ..port(id, input) });
            }
            let piece = pieces.get(&step).and_then(|all| {
                Some(Piece { number: all.binary_search(&id).ok()? as u32, count: all.len() as u32 })
            });
            operators.push(Operator {
                id,
                kind: role.kind.name().to_owned(),
                step,
                inputs: inputs.iter().map(|&input| port(input, id)).collect(),
                readers: Vec::new(),
                origins: origins[id as usize],
                drops_duplicates: role.drops_duplicates,
                piece,
                source: (role.kind == Kind::Source).then(source),
                sink: (role.kind == Kind::Sink).then(|| self.sink_duty(feeds)),
            });
        }
        Ok(operators)
    }

    fn sink_duty(&self, feeds: &[Feed]) -> SinkDuty {
        let absent = feeds.iter().filter(|feed| feed.is_absent).map(|feed| &feed.duty);
        let absent = absent.map(|it| Absent { step: it.origin.step, name: it.name.clone() });
        SinkDuty {
            query: self.view.jobs[0].name.clone(),
            spec: self.sink_spec(),
            folder: self.folder.map(str::to_owned),
            absent: absent.collect(),
        }
    }

    pub(crate) fn sink_spec(&self) -> SinkSpec {
        let job = &self.view.jobs[0];
        let names = [self.sink, self.network.sink.as_deref(), job.query.into.as_deref()];
        let name = self.view.scenario.sink_on(job.sink, names.into_iter().flatten());
        name.map(|name| self.connections().sink(name)).unwrap_or_default()
    }
}
