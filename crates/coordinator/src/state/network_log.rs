//! A network, and the small changes since. Such a change costs as much as the nodes that it names.
//!
//! A change is *local* if it leaves the shortest route of every other node as it is. It is only
//! logged, and the whole network is built when someone asks for it. Any other change builds it at
//! once, and starts a new log.
//!
//! A node's *key* is its position in the network that the log starts from. Nodes that join get the next ones.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use imbl::{HashMap, HashSet, OrdSet, Vector};
use tributary_engine::{PlanFile, sharing};
use tributary_model::{Change, Columns, Event, EventKind, NodeId, Scenario, Whereabouts};
use tributary_network::changes;
use tributary_sql::Estimates;

use super::extract::{Streams, extract};
use super::network::{Failures, Size};
use super::{Amendment, Network, Overlay};
use crate::error::Result;

/// A larger batch is cheaper to apply to the whole network.
const MOST_AT_ONCE: usize = 1000;
/// On a larger network, a query is placed on an extract.
pub(super) const MOST_SEARCHED: usize = 10_000;
/// After so many, the log starts anew.
const MOST_LOGGED: usize = 100_000;
/// With two, a query that names no sink is as ambiguous in an extract as in the whole.
const FIRST_SINKS: usize = 2;

#[derive(Clone)]
pub(crate) struct NetworkLog {
    /// Its name, its file, its streams' schemas and its sinks are those of now.
    pub(crate) base: Arc<Network>,
    pub(crate) failures: Failures,
    pub(crate) size: Size,
    /// It is replaced when the topology changes, and not when something fails.
    pub(crate) edition: Arc<()>,
    changes: Vector<Change>,
    /// By key, the positions of the changes that concern a node.
    by_node: HashMap<u32, Vector<u32>>,
    /// By stream, the keys of the nodes that may have become its sources.
    by_stream: HashMap<usize, OrdSet<u32>>,
    /// By key, the other ends of the logged links: those that arrive, and those that leave.
    links: HashMap<u32, [OrdSet<u32>; 2]>,
    /// The nodes whose own route may differ from that in `base`.
    relinked: HashSet<u32>,
    joined: Vector<String>,
    joined_keys: HashMap<String, u32>,
    whole: OnceLock<Arc<Network>>,
}

/// What a change may have touched.
pub(crate) enum Reach {
    Everything,
    /// These nodes, by key, and the sources of these streams.
    Local(BTreeSet<u32>, BTreeSet<usize>),
}

impl NetworkLog {
    pub(crate) fn new(network: Network) -> Self {
        let base = Arc::new(network.keyed(Vec::new()));
        let (changes, by_node, by_stream, links, relinked, joined, joined_keys, edition) =
            Default::default();
        Self {
            failures: base.failures.clone(),
            size: base.size(),
            whole: base.clone().into(),
            base,
            edition,
            changes,
            by_node,
            by_stream,
            links,
            relinked,
            joined,
            joined_keys,
        }
    }

    /// The whole network as it is now.
    pub(crate) fn whole(&self) -> &Arc<Network> {
        self.whole.get_or_init(|| {
            let scenario = match self.changes.is_empty() {
                true => Ok(self.base.whole.clone()),
                false => changes::apply(&self.base.whole, &Vec::from_iter(self.changes.clone()))
                    .map(Arc::new),
            };
            let network = scenario
                .map_err(Into::into)
                .and_then(|it| self.network_of(it, self.failures.clone()));
            Arc::new(network.expect("each change was checked when it was logged"))
        })
    }

    fn network_of(&self, scenario: Arc<Scenario>, failures: Failures) -> Result<Network> {
        let keys =
            Columns::of(&scenario.topology).ids.iter().filter_map(|id| self.key(id)).collect();
        Ok(self.base.with(scenario, failures)?.keyed(keys))
    }

    /// That of a node which is or was in the network.
    fn key(&self, id: &str) -> Option<u32> {
        self.base.position(id).map(|it| it as u32).or_else(|| self.joined_keys.get(id).copied())
    }

    fn id(&self, key: u32) -> &str {
        let ids = &Columns::of(&self.base.whole.topology).ids;
        (key as usize)
            .checked_sub(ids.len())
            .map_or_else(|| ids.get(key as usize), |at| &self.joined[at])
    }

    /// The other ends of all links that a node has had: those that arrive, and those that leave.
    fn neighbours(&self, key: u32) -> [impl Iterator<Item = u32>; 2] {
        let graph = Columns::of(&self.base.whole.topology).space.graph.as_deref();
        let graph = graph.filter(|it| (key as usize) < it.node_count());
        [0, 1].map(|side| {
            let stored = graph.into_iter().flat_map(move |graph| {
                let (arriving, leaving) =
                    [(graph.arriving(key), 0..0), (&[], graph.leaving(key))][side].clone();
                let edges =
                    arriving.iter().copied().chain(leaving).map(|it| graph.edges()[it as usize]);
                edges.map(move |edge| [edge.from, edge.to][side])
            });
            stored.chain(
                self.links.get(&key).into_iter().flat_map(move |it| it[side].iter().copied()),
            )
        })
    }

    /// Whether no route passes through a node: nothing arrives there, or it has one neighbour.
    fn is_leaf(&self, key: u32) -> bool {
        let [mut arriving, leaving] = self.neighbours(key);
        arriving.next().is_none_or(|first| arriving.chain(leaving).all(|it| it == first))
    }

    /// The log after a batch of changes.
    pub(crate) fn after(&self, batch: &[Change]) -> Result<(Self, Reach)> {
        let is_small = batch.len() <= MOST_AT_ONCE && self.changes.len() < MOST_LOGGED;
        match is_small.then(|| self.logging(batch)).flatten() {
            Some(logged) => Ok(logged),
            // This also words what is wrong with a change.
            None => Ok(Self::anew(self.whole().on(changes::apply(&self.whole().whole, batch)?)?)),
        }
    }

    pub(crate) fn amended(&self, amendment: &Amendment) -> Result<(Self, Reach)> {
        match amendment.node() {
            Some(node) => self.after(&amendment.changes(&self.around([node])?.whole)),
            None => Ok(Self::anew(self.whole().on(amendment.apply(&self.whole().whole)?)?)),
        }
    }

    pub(crate) fn anew(network: Network) -> (Self, Reach) {
        (Self::new(network), Reach::Everything)
    }

    /// Nothing if a change is not local, or is wrong.
    fn logging(&self, batch: &[Change]) -> Option<(Self, Reach)> {
        let (whole, Failures { overlay, .. }) = (&self.base.whole, &self.failures);
        // A measurement holds for all nodes at a place.
        (Columns::of(&whole.topology).space.measured.is_none() && !whole.sinks.is_empty())
            .then_some(())?;
        let mut next = Self { whole: OnceLock::new(), edition: Arc::default(), ..self.clone() };
        let (mut keys, mut streams, mut around) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for change in batch {
            let Event { kind, id, fields, .. } = Event::of(change);
            if *kind == EventKind::Add && next.key(id).is_none() {
                next.joined_keys
                    .insert(id.clone(), (whole.topology.node_count() + next.joined.len()) as u32);
                next.joined.push_back(id.clone());
            }
            let mut key = next.key(id)?;
            around.insert(key);
            match kind {
                _ if matches!(fields.whereabouts, Some(Whereabouts::Measured(_))) => return None,
                // Only the whole network can count its tiers.
                _ if fields
                    .tier
                    .as_deref()
                    .is_some_and(|it| !it.is_empty() && whole.tiers.find(it).is_none()) =>
                {
                    return None;
                }
                EventKind::MoveSink => return None,
                EventKind::Update | EventKind::Add => {}
                EventKind::Remove if self.failures.has_failed(id) || !next.is_leaf(key) => {
                    return None;
                }
                EventKind::Remove => around.extend(next.neighbours(key).into_iter().flatten()),
                EventKind::AddLink(to) | EventKind::UpdateLink(to) => {
                    let ends = [key, next.key(to)?];
                    around.extend(ends);
                    next.links.entry(ends[0]).or_default()[1].insert(ends[1]);
                    next.links.entry(ends[1]).or_default()[0].insert(ends[0]);
                    key = ends.into_iter().find(|&it| next.is_leaf(it))?;
                }
            }
            next.relinked.extend((*kind != EventKind::Update).then_some(key));
            for name in fields.streams.keys() {
                let stream = self.stream(name)?;
                next.by_stream.entry(stream).or_default().insert(key);
                streams.insert(stream);
            }
            next.by_node.entry(key).or_default().push_back(next.changes.len() as u32);
            next.changes.push_back(change.clone());
            keys.insert(key);
        }
        keys.iter().all(|&key| !overlay.limits_or_cuts(next.id(key))).then_some(())?;
        next.resized(self, around, &streams).map(|next| (next, Reach::Local(keys, streams)))
    }

    fn stream(&self, name: &str) -> Option<usize> {
        self.base.whole.streams.iter().position(|it| it.name.eq_ignore_ascii_case(name))
    }

    /// Checks the latest changes on the nodes around them, and counts what they have added and removed.
    fn resized(
        mut self,
        before: &Self,
        around: BTreeSet<u32>,
        streams: &BTreeSet<usize>,
    ) -> Option<Self> {
        let size =
            |log: &Self| Some(log.extract(around.clone(), Streams::Declared(streams)).ok()?.size());
        self.size = before.size.changed_by(size(before)?, size(&self)?);
        Some(self)
    }

    /// The log in which exactly this has failed, as far as it exists.
    pub(crate) fn failing(&self, failures: Failures) -> Result<(Self, Reach)> {
        let locally = || {
            let next = Self { failures: failures.clone(), whole: OnceLock::new(), ..self.clone() };
            let differing = self.failures.differences(&failures)?;
            let keys = differing.iter().map(|id| self.key(id)).collect::<Option<BTreeSet<_>>>()?;
            let present = self.around(differing.iter().copied()).ok()?;
            let is_local = |(id, key): (&str, u32)| {
                let has_moved = self.failures.has_failed(id) != failures.has_failed(id);
                present.position(id).is_some()
                    && !self.base.has_sink_on(id)
                    && (!has_moved || self.is_leaf(key))
            };
            (!self.base.whole.sinks.is_empty()
                && keys.iter().map(|&key| (self.id(key), key)).all(is_local))
            .then_some(())?;
            let leaves = keys.iter().filter(|&&key| self.is_leaf(key));
            let around = leaves
                .flat_map(|&key| self.neighbours(key))
                .flatten()
                .chain(keys.clone())
                .collect();
            Some((
                next.resized(self, around, &BTreeSet::new())?,
                Reach::Local(keys, BTreeSet::new()),
            ))
        };
        locally().map_or_else(
            || {
                let network = self.whole().with(self.whole().whole.clone(), failures.clone())?;
                Ok((
                    Self { edition: self.edition.clone(), ..Self::new(network) },
                    Reach::Everything,
                ))
            },
            Ok,
        )
    }

    pub(crate) fn under(&self, overlay: Overlay) -> Result<(Self, Reach)> {
        self.failing(Failures { by_hand: self.failures.by_hand.clone(), overlay })
    }

    /// Those of some nodes that exist, with the links among them.
    pub(crate) fn around<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a str>,
    ) -> Result<Arc<Network>> {
        match self.base.whole.sinks.is_empty() {
            true => Ok(self.whole().clone()),
            false => {
                let keys = ids.into_iter().filter_map(|id| self.key(id)).collect();
                self.extract(keys, Streams::Declared(&BTreeSet::new())).map(Arc::new)
            }
        }
    }

    /// A network on which a plan is judged as on the whole: its hosts, its streams' sources, and their shortest routes.
    pub(crate) fn for_plan(&self, plan: &PlanFile) -> Arc<Network> {
        self.extract_for(plan).map_or_else(|| self.whole().clone(), Arc::new)
    }

    /// Whether a plan on so many nodes would take most of a large network along.
    pub(crate) fn is_mostly(&self, nodes: usize) -> bool {
        nodes > MOST_AT_ONCE && 2 * nodes > self.size.nodes
    }

    fn extract_for(&self, plan: &PlanFile) -> Option<Network> {
        let (hosts, records) = sharing::contents(plan);
        (!self.is_mostly(hosts.len())).then_some(())?;
        let mut keys: BTreeSet<u32> = hosts.iter().filter_map(|id| self.key(id)).collect();
        let mut streams = BTreeSet::new();
        for record in records {
            let (read, into) = self.ends_of(&record.sql)?;
            keys.extend(into.iter().flat_map(|name| self.named(name)));
            keys.extend(self.routes(self.sources_of(&read), self.key(record.sink.as_ref()?)?)?);
            streams.extend(read);
        }
        self.extract(keys, Streams::Whole(&streams)).ok()
    }

    /// Of a large network, the nodes that any plan of a query could use, unless those are most of it.
    /// `names` are of the sinks and the nodes that its request names.
    pub(crate) fn for_placing<'a>(
        &'a self,
        sql: &str,
        names: impl Iterator<Item = &'a String>,
    ) -> Option<Arc<Network>> {
        (self.size.nodes > MOST_SEARCHED && !self.base.whole.sinks.is_empty()).then_some(())?;
        let ((streams, into), nodes) = (self.ends_of(sql)?, Columns::of(&self.base.whole.topology));
        let mut keys = self.sources_of(&streams);
        (!self.is_mostly(keys.len())).then_some(())?;
        if nodes.space.graph.is_some() {
            let mut due = Vec::from_iter(keys.iter().copied());
            while let Some(key) = due.pop() {
                let [_, onward] = self.neighbours(key);
                // A leaf has no use, unless it is a sink. Those come by name.
                due.extend(onward.filter(|&it| !self.is_leaf(it) && keys.insert(it)));
            }
        } else {
            let hosts =
                (0..nodes.ids.len()).filter(|&it| nodes.has_slot(it) && nodes.capacity[it] > 0.0);
            (!self.is_mostly(hosts.clone().count())).then_some(())?;
            keys.append(
                &mut hosts.map(|it| it as u32).chain(self.by_node.keys().copied()).collect(),
            );
        }
        keys.extend(names.chain(&self.base.sink).flat_map(|name| self.named(name)));
        keys.extend(into.iter().flat_map(|name| self.named(name)));
        (!self.is_mostly(keys.len()))
            .then(|| self.extract(keys, Streams::Whole(&streams)).ok())?
            .map(Arc::new)
    }

    /// The positions of the streams that a query reads, and what its `INTO` says.
    pub(crate) fn ends_of(&self, sql: &str) -> Option<(BTreeSet<usize>, Option<String>)> {
        let Scenario { streams, tables, .. } = &*self.base.whole;
        let query =
            tributary_sql::parse_with_tables(sql, streams, tables, &Estimates::new()).ok()?;
        Some((query.stream_names.keys().copied().collect(), query.into))
    }

    /// Every node that is or was a source of these streams.
    fn sources_of(&self, streams: &BTreeSet<usize>) -> BTreeSet<u32> {
        let stored = streams.iter().flat_map(|&it| &self.base.whole.streams[it].sources);
        let logged = streams.iter().filter_map(|it| self.by_stream.get(it)).flatten();
        stored.map(|it| it.node.index() as u32).chain(logged.copied()).collect()
    }

    /// The node with a name, and that of the sink with it.
    fn named(&self, name: &str) -> impl Iterator<Item = u32> {
        let sink = self.base.whole.sinks.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        self.key(name).into_iter().chain(sink.map(|it| it.node.index() as u32))
    }

    /// Some nodes, with all on their shortest routes to a sink. Nothing if the links at the sink have changed.
    fn routes(&self, mut nodes: BTreeSet<u32>, sink: u32) -> Option<BTreeSet<u32>> {
        if Columns::of(&self.base.whole.topology).space.graph.is_none() {
            return Some(nodes);
        }
        let as_before =
            |key: u32| self.base.number_of(key).filter(|_| !self.relinked.contains(&key));
        let next_hops = self.base.next_hops(NodeId::new(as_before(sink)?));
        let mut due = Vec::from_iter(nodes.iter().copied());
        while let Some(key) = due.pop() {
            let onward: Vec<u32> = match as_before(key) {
                Some(number) => {
                    next_hops[number as usize].map(|it| self.base.key(it)).into_iter().collect()
                }
                None => self.neighbours(key).into_iter().skip(1).flatten().collect(),
            };
            due.extend(onward.into_iter().filter(|&it| nodes.insert(it)));
        }
        Some(nodes)
    }

    /// The network of these nodes as it is now.
    fn extract(&self, mut keys: BTreeSet<u32>, streams: Streams) -> Result<Network> {
        let whole = &self.base.whole;
        keys.extend(whole.sinks.iter().take(FIRST_SINKS).map(|it| it.node.index() as u32));
        // Without links, a cut takes its effect on either end.
        for (from, to) in &self.failures.overlay.cut {
            let ends = [from, to].map(|id| self.key(id));
            if Columns::of(&whole.topology).space.graph.is_none()
                && ends.iter().flatten().any(|it| keys.contains(it))
            {
                keys.extend(ends.into_iter().flatten());
            }
        }
        let stored = Vec::from_iter(keys.range(..whole.topology.node_count() as u32).copied());
        let mut scenario = extract(whole, &stored, streams)?;
        let logged: BTreeSet<u32> =
            keys.iter().filter_map(|it| self.by_node.get(it)).flatten().copied().collect();
        let is_here = |id: &String| self.key(id).is_some_and(|key| keys.contains(&key));
        let relevant = |at: u32| {
            let mut event = Event::of(&self.changes[at as usize]).clone();
            event.fields.streams.retain(|name, _| {
                self.stream(name).is_some_and(|it| streams.positions().contains(&it))
            });
            match &event.kind {
                EventKind::AddLink(to) | EventKind::UpdateLink(to)
                    if !(is_here(to) && is_here(&event.id)) =>
                {
                    None
                }
                _ => Some(event.into_change()),
            }
        };
        if !logged.is_empty() {
            scenario = changes::apply(
                &scenario,
                &Vec::from_iter(logged.into_iter().filter_map(relevant)),
            )?;
        }
        let failures = self.failures.among(Columns::of(&scenario.topology).ids.iter());
        Ok(Network { is_extract: true, ..self.network_of(Arc::new(scenario), failures)? })
    }
}
