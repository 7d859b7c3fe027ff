//! Each worker's standing orders: its tasks, and its peers.

use std::collections::{BTreeMap, BTreeSet};

use tributary_model::{Columns, NodeId};
use tributary_protocol::{
    HEARTBEAT, Orders, Origin, Peer, Progress, RunOrders, Standing, Task, patch,
};

use super::roster::Sent;
use super::{Control, Epoch, Run, Ticket, fingerprint};
use crate::state::{FIRST_GROUP, Network, Overlay};

/// How many peers a worker measures beside those that it sends to.
const SPARE_PEERS: usize = 3;
/// With a long heartbeat at either end, those are pinged only once in so many.
const BEATS_OF_A_SPARE: u64 = 16;

/// The orders for one worker process.
pub(super) struct WorkerOrders {
    pub(super) node: String,
    pub(super) incarnation: u64,
    pub(super) letter: Letter,
}

/// A worker's standing orders. They are kept as text, which takes a tenth of the memory of a tree of values.
pub(crate) struct Letter {
    pub(crate) version: u64,
    json: String,
    /// Of all that they were made from. While that stays, they need not be made again.
    stamp: u64,
}

impl Letter {
    pub(crate) fn standing(&self) -> Option<serde_json::Value> {
        serde_json::from_str(&self.json).ok()
    }
}

#[derive(Default)]
struct Draft<'a> {
    /// Each with its [stamp](Run::stamp).
    runs: Vec<(&'a Run, u64)>,
    readers: BTreeSet<u64>,
    targets: BTreeSet<&'a str>,
    /// Whether it may have a task from before a restart, whose targets only the worker knows.
    keeps_peers: bool,
}

/// The live workers by the hashes of their ids. One that comes or goes changes few others' peers.
type Ring<'a> = Vec<(u64, &'a str)>;

impl Control {
    pub(super) fn standing_orders(
        &self,
        network: &Network,
        overlay: &Overlay,
    ) -> Vec<WorkerOrders> {
        let heard = self.roster.0.iter().filter(|(_, worker)| worker.reports > 0);
        let mut drafts = heard.map(|(node, _)| (node.as_str(), Draft::default())).collect();
        self.runs.values().for_each(|run| self.list(run, &mut drafts));
        let live = self.roster.0.iter().filter(|(_, worker)| worker.is_live());
        let mut ring: Ring = live.map(|(node, _)| (scatter(node, 0), node.as_str())).collect();
        ring.sort_unstable();
        let worker_orders = |(node, draft): (&str, Draft)| {
            let (peers, worker) =
                (self.peers(node, &draft, (network, overlay), &ring), &self.roster.0[node]);
            let (incarnation, readers) = (worker.known.incarnation, Vec::from_iter(draft.readers));
            let is_in = |epoch: &Epoch| epoch.crew.get(node) == Some(&incarnation);
            let runs = draft
                .runs
                .iter()
                .map(|(run, stamp)| (stamp, Vec::from_iter(run.listed().map(is_in))));
            let stamp = fingerprint(&(Vec::from_iter(runs), &peers, &readers));
            if worker.mailbox.borrow().as_ref().is_some_and(|it| it.stamp == stamp) {
                return None;
            }
            let runs =
                draft.runs.iter().map(|(run, _)| run.orders_for(node, incarnation)).collect();
            let json = serde_json::to_string(&Standing { runs, peers, readers }).ok()?;
            let letter =
                Letter { version: tributary_connectors::fnv(json.bytes()).max(1), json, stamp };
            Some(WorkerOrders { node: node.into(), incarnation, letter })
        };
        drafts.into_iter().filter_map(worker_orders).collect()
    }

    /// What a worker lacks of its orders, the leads and its groups' progress. After a whole report it may lack any.
    pub(crate) fn news_for(&mut self, ticket: &Ticket, seen: u64, is_whole: bool) -> Orders {
        let worker = self
            .roster
            .0
            .get_mut(&ticket.node)
            .filter(|it| it.known.incarnation == ticket.incarnation);
        let Some(worker) = worker else { return Orders::default() };
        let (mut orders, Sent { orders: sent, leads, progress }) =
            (Orders::default(), &mut worker.sent);
        if let Some(mail) = ticket.mailbox.borrow().clone().filter(|mail| mail.version != seen) {
            let known = sent.replace(mail.clone()).filter(|it| it.version == seen);
            let whole = mail.standing();
            let patch = known.and_then(|it| patch::between(&it.standing()?, whole.as_ref()?));
            (orders.version, orders.is_patch) = (mail.version, patch.is_some());
            orders.standing = patch.or(whole);
        }
        let before = std::mem::take(leads);
        for part in worker.report.runs.iter().filter(|it| it.sources.iter().any(|it| it.wants_lead))
        {
            let run = self.runs.get(&part.id.query).filter(|run| run.id() == part.id);
            for lead in run.into_iter().flat_map(|run| run.tally.leads()) {
                leads.insert((part.id, lead.step), lead);
                orders.leads.extend(
                    (is_whole || before.get(&(part.id, lead.step)) != Some(&lead))
                        .then_some((part.id, lead)),
                );
            }
        }
        let before = std::mem::take(progress);
        for part in worker
            .report
            .runs
            .iter()
            .filter(|it| it.id.query >= FIRST_GROUP && !it.sources.is_empty())
        {
            let Some(run) = self.runs.get(&part.id.query).filter(|run| run.id() == part.id) else {
                continue;
            };
            let is_its = |origin: Origin| {
                origin == Origin::of_step(origin.step)
                    || part.sources.iter().any(|it| it.origin == origin)
            };
            let own: Progress =
                run.tally.progress.iter().copied().filter(|it| is_its(it.0)).collect();
            orders.progress.extend(
                (is_whole || before.get(&part.id) != Some(&own)).then(|| (part.id, own.clone())),
            );
            progress.insert(part.id, own);
        }
        orders
    }

    /// A worker keeps a run for as long as that lasts, since rows, progress and counts live in it.
    fn list<'a>(&self, run: &'a Run, drafts: &mut BTreeMap<&str, Draft<'a>>) {
        for node in run.source_nodes() {
            let Some(draft) = drafts.get_mut(node) else { continue };
            draft.readers.extend(run.holder().filter(|_| !run.has_own_hold(node)));
            draft.readers.extend(run.member.is_none().then(|| run.id().query));
        }
        let holders = run.tally.parts.iter().map(|(node, part)| (node, &part.incarnation));
        let members: BTreeSet<_> = run.listed().flat_map(|it| &it.crew).chain(holders).collect();
        let stamp = run.stamp();
        for (node, &incarnation) in members {
            let is_current = self.roster.same(node, incarnation).is_some();
            let Some(draft) = drafts.get_mut(node.as_str()).filter(|_| is_current) else {
                continue;
            };
            draft.runs.push((run, stamp));
            for epoch in run.listed() {
                match &epoch.plan {
                    Some(it) => draft.targets.extend(it.lowered.targets(node).map(String::as_str)),
                    None => draft.keeps_peers = true,
                }
            }
        }
    }

    fn peers(
        &self,
        node: &str,
        draft: &Draft,
        (network, overlay): (&Network, &Overlay),
        ring: &Ring,
    ) -> Vec<Peer> {
        let mut peers = draft.targets.clone();
        let cut = overlay.cut.iter().filter(|(from, _)| from == node);
        peers.extend(cut.map(|(_, to)| to.as_str()));
        let reported = self.roster.0[node].report.peers.iter().filter(|_| draft.keeps_peers);
        peers.extend(reported.map(|peer| peer.node.as_str()));
        let spare = self.spare_peers(node, network, ring).into_iter();
        let spare: Vec<_> =
            spare.filter(|it| !draft.targets.contains(it)).take(SPARE_PEERS).collect();
        let peer = |to: &str| {
            let other = self.roster.0.get(to)?;
            let delay_ms = self.latency_ms(network, node, to).filter(|_| self.emulates_latency);
            let mut ping_ms = self.roster.0[node].heartbeat().max(other.heartbeat());
            if ping_ms > HEARTBEAT.as_millis() as u64 && !peers.contains(to) {
                ping_ms = ping_ms.saturating_mul(BEATS_OF_A_SPARE);
            }
            Some(Peer {
                node: to.to_owned(),
                address: other.known.address.clone(),
                delay_ms: delay_ms.unwrap_or(0.0),
                ping_ms,
            })
        };
        peers
            .iter()
            .copied()
            .chain(spare)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(peer)
            .collect()
    }

    /// Live workers that one may measure, the first choices first.
    fn spare_peers<'a>(&self, node: &str, network: &'a Network, ring: &Ring<'a>) -> Vec<&'a str> {
        let topology = &network.whole.topology;
        if let Some(graph) = &Columns::of(topology).space.graph {
            let links = network.position(node).into_iter().flat_map(|at| graph.leaving(at as u32));
            let ends = links.map(|link| topology.id(NodeId::new(graph.edges()[link as usize].to)));
            return ends.filter(|end| self.roster.live(end).is_some()).collect();
        }
        let mut chosen = Vec::new();
        for choice in 1..=SPARE_PEERS {
            let point = scatter(node, choice);
            let (before, after) = ring.split_at(ring.partition_point(|&(hash, _)| hash < point));
            let mut around = after.iter().chain(before).map(|&(_, other)| other);
            let next = around.find(|other| *other != node && !chosen.contains(other));
            chosen.extend(next);
        }
        chosen
    }

    /// The topology's one-way latency between two nodes that have workers.
    pub(crate) fn latency_ms(&self, network: &Network, from: &str, to: &str) -> Option<f64> {
        let (from, to) = network.position(from).zip(network.position(to))?;
        let space = &Columns::of(&network.whole.topology).space;
        let is_linked =
            |graph: &tributary_model::Graph| graph.find(from as u32, to as u32).is_some();
        space.graph.as_deref().is_none_or(is_linked).then(|| space.latency_ms(from, to))
    }
}

impl Run {
    fn orders_for(&self, node: &str, incarnation: u64) -> RunOrders {
        let tasks = self.listed().filter_map(|epoch| epoch.task(node, incarnation));
        RunOrders {
            id: self.id(),
            epochs: self.listed().map(|epoch| epoch.number).collect(),
            tasks: tasks.map(|it| Task { lineage: self.lineage(), ..it }).collect(),
            revised: self.revisions.done,
        }
    }

    /// It changes with anything that its orders depend on, the crews apart.
    fn stamp(&self) -> u64 {
        let epoch = |it: &Epoch| {
            let plan = it.plan.as_ref().map(|plan| plan.fingerprint);
            fingerprint(&(it.number, plan, &it.start, it.revision, &it.idle, it.has_many_readers))
        };
        fingerprint(&(
            self.id(),
            self.lineage(),
            self.revisions.done,
            Vec::from_iter(self.listed().map(epoch)),
        ))
    }
}

/// Ids differ in their last bytes, which reach a fingerprint's high bits only when it is taken again.
fn scatter(node: &str, choice: usize) -> u64 {
    fingerprint(&fingerprint(&(node, choice)))
}
