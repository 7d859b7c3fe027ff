//! Turns the operators of a plan JSON back into a tree.
//!
//! A tree has one vertex per node, so it cannot express two merges on a node, or a source that
//! bypasses its node's merge. Whatever would get lost on the way is a finding here. The rest, such
//! as cycles and overloads, survives in the tree and is left to the judge.

use std::collections::BTreeMap;

use serde::Deserialize;
use tributary_model::ViolationKind::{ImpossibleLink, MissingSource, WrongLoad};
use tributary_model::wording::{amount, quoted};
use tributary_model::{Columns, Findings, Ids, NodeId, TreeLink};

use super::stored::{NamedBackups, Names};
use super::{TOLERANCE, forwarding};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Source,
    Merge,
    Forward,
    Sink,
}

#[derive(Clone, Debug)]
pub(super) struct Operator {
    pub(super) id: u64,
    pub(super) kind: Kind,
    pub(super) rate: Option<f64>,
}

/// The share of a split stream that goes to one operator.
#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "a part")]
pub(super) struct Part {
    to: u64,
    rate: f64,
}

/// A plan's operators as the file has them. Positions index `list`; ids are the file's own.
#[derive(Clone, Debug, Default)]
pub(super) struct Operators {
    pub(super) list: Vec<Operator>,
    pub(super) hosts: Ids,
    /// The consumer's position and the producer's id.
    pub(super) inputs: Vec<(usize, u64)>,
    /// By the producer's position.
    pub(super) parts: BTreeMap<usize, Vec<Part>>,
    pub(super) backups: NamedBackups,
}

/// Operators whose nodes are all known.
struct Placed<'a> {
    operators: &'a Operators,
    nodes: &'a Columns,
    hosts: Vec<NodeId>,
}

/// Which operators a node runs.
#[derive(Clone, Copy, Default)]
struct Runs {
    source: bool,
    /// A merge or a forwarder.
    inner: bool,
}

impl Operators {
    /// Every host with the rate of its source, and the host of the sink.
    pub(super) fn weights(&self) -> (BTreeMap<&str, f64>, Option<&str>) {
        let (mut weights, mut sink) = (BTreeMap::new(), None);
        for (operator, host) in self.list.iter().zip(self.hosts.iter()) {
            let weight = weights.entry(host).or_default();
            match operator.kind {
                Kind::Source => *weight = operator.rate.unwrap_or(1.0),
                Kind::Sink => sink = Some(host),
                Kind::Merge | Kind::Forward => {}
            }
        }
        (weights, sink)
    }

    /// The links between nodes. They mean nothing if there are findings.
    pub(super) fn links(
        &self,
        names: &Names,
        sink: NodeId,
        findings: &mut Findings,
    ) -> Vec<TreeLink> {
        let hosts: Vec<_> = self.hosts.iter().filter_map(|id| names.find(id, findings)).collect();
        if hosts.len() < self.list.len() {
            return Vec::new();
        }
        let placed = Placed { operators: self, nodes: names.nodes, hosts };
        let runs = placed.check_hosts(sink, findings);
        let streams = placed.streams(findings);
        placed.check_merges(&streams, findings);
        let mut links = Vec::with_capacity(streams.len());
        for outputs in streams.chunk_by(|a, b| a.0 == b.0) {
            placed.add_links(outputs, &runs, &mut links, findings);
        }
        if names.nodes.space.graph.is_some() || self.list.iter().any(|it| it.kind == Kind::Forward)
        {
            forwarding::fill_in(names.nodes, &mut links);
            placed.check_kinds(&links, findings);
        }
        links
    }
}

impl Placed<'_> {
    fn name(&self, position: usize) -> String {
        let (id, host) = (self.operators.list[position].id, self.operators.hosts.get(position));
        format!("operator {id} on {}", quoted(host))
    }

    /// An operator that states its rate must send what is `due`.
    fn check_rate(&self, position: usize, due: f64, findings: &mut Findings) {
        if let Some(rate) = self.operators.list[position].rate.filter(|&rate| differs(rate, due)) {
            findings.add(WrongLoad, || {
                format!(
                    "{} sends {} but must send {}",
                    self.name(position),
                    amount(rate),
                    amount(due)
                )
            });
        }
    }

    fn check_hosts(&self, sink: NodeId, findings: &mut Findings) -> Vec<Runs> {
        let (mut runs, mut has_sink) = (vec![Runs::default(); self.nodes.ids.len()], false);
        let id = |node: usize| quoted(self.nodes.ids.get(node));
        for (position, (operator, &host)) in self.operators.list.iter().zip(&self.hosts).enumerate()
        {
            let weight = self.nodes.weight[host.index()];
            let seen = match operator.kind {
                Kind::Source => &mut runs[host.index()].source,
                Kind::Merge | Kind::Forward => &mut runs[host.index()].inner,
                Kind::Sink => &mut has_sink,
            };
            let mut report =
                |kind, problem: &str| findings.add(kind, || self.name(position) + problem);
            if std::mem::replace(seen, true) {
                report(ImpossibleLink, " repeats another of its kind");
            }
            match (operator.kind, host == sink) {
                (Kind::Sink, true) => {}
                (Kind::Sink, false) => report(
                    ImpossibleLink,
                    &format!(" is a sink, but the sink is {}", id(sink.index())),
                ),
                (_, true) => report(ImpossibleLink, " is on the sink, which sends nothing"),
                (Kind::Source, _) if weight == 0.0 => {
                    report(WrongLoad, " is a source, but the node has weight 0")
                }
                (Kind::Source, _) => self.check_rate(position, weight, findings),
                _ => {}
            }
        }
        if !has_sink {
            findings.add(MissingSource, || "the plan has no sink operator".to_owned());
        }
        for (node, runs) in runs.iter().enumerate() {
            if !runs.source && self.nodes.weight[node] > 0.0 && node != sink.index() {
                findings
                    .add(MissingSource, || format!("source {} has no source operator", id(node)));
            }
        }
        runs
    }

    /// Every stream as the positions of its producer and consumer, in order.
    fn streams(&self, findings: &mut Findings) -> Vec<(usize, usize)> {
        let list = &self.operators.list;
        let mut by_id: Vec<(u64, usize)> = list.iter().map(|it| it.id).zip(0..).collect();
        by_id.sort_unstable();
        for pair in by_id.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            findings.add(ImpossibleLink, || format!("two operators have the id {}", pair[0].0));
        }
        let mut streams = Vec::with_capacity(self.operators.inputs.len());
        for &(consumer, input) in &self.operators.inputs {
            let fault = match by_id.binary_search_by_key(&input, |it| it.0).map(|at| by_id[at].1) {
                Err(_) => "which does not exist",
                Ok(_) if list[consumer].kind == Kind::Source => "but is a source",
                Ok(producer) if list[producer].kind == Kind::Sink => "which is a sink",
                Ok(producer) => {
                    streams.push((producer, consumer));
                    continue;
                }
            };
            findings.add(ImpossibleLink, || {
                format!("{} has the input {input}, {fault}", self.name(consumer))
            });
        }
        streams.sort_unstable();
        streams
    }

    /// Every stream must go somewhere, and every merge must have a child.
    fn check_merges(&self, streams: &[(usize, usize)], findings: &mut Findings) {
        let (mut is_read, mut has_child) =
            (vec![false; self.hosts.len()], vec![false; self.hosts.len()]);
        for &(producer, consumer) in streams {
            is_read[producer] = true;
            has_child[consumer] |= self.hosts[producer] != self.hosts[consumer];
        }
        for (position, operator) in self.operators.list.iter().enumerate() {
            if operator.kind != Kind::Sink && !is_read[position] {
                findings.add(MissingSource, || self.name(position) + " is no operator's input");
            }
            if matches!(operator.kind, Kind::Merge | Kind::Forward) && !has_child[position] {
                findings.add(ImpossibleLink, || {
                    let verb = if operator.kind == Kind::Merge { "merges" } else { "forwards" };
                    format!("{} {verb} nothing from another node", self.name(position))
                });
            }
        }
    }

    /// The judge tells a forwarder from a merge by its load, so each must have the load of its kind.
    fn check_kinds(&self, links: &[TreeLink], findings: &mut Findings) {
        let mut received = vec![0.0; self.nodes.ids.len()];
        links.iter().for_each(|link| received[link.parent.index()] += link.load);
        for (position, operator) in self.operators.list.iter().enumerate() {
            let node = self.hosts[position].index();
            let due = match operator.kind {
                Kind::Merge => self.nodes.sends(node),
                Kind::Forward => self.nodes.weight[node] + received[node],
                Kind::Source | Kind::Sink => continue,
            };
            self.check_rate(position, due, findings);
        }
    }

    /// Adds the links for all the streams of one producer.
    fn add_links(
        &self,
        outputs: &[(usize, usize)],
        runs: &[Runs],
        links: &mut Vec<TreeLink>,
        findings: &mut Findings,
    ) {
        let (list, producer) = (&self.operators.list, outputs[0].0);
        let (host, name) = (self.hosts[producer], || self.name(producer));
        let parts = self.operators.parts.get(&producer);
        if list[producer].kind == Kind::Source && runs[host.index()].inner {
            if outputs.len() > 1 || parts.is_some() || self.hosts[outputs[0].1] != host {
                let rule = "must feed the merge or forwarder on its node, once and whole";
                findings.add(ImpossibleLink, || format!("{} {rule}", name()));
            }
            return;
        }
        let is_forward = list[producer].kind == Kind::Forward;
        let usual = if is_forward { forwarding::UNKNOWN } else { self.nodes.sends(host.index()) };
        let rate = list[producer].rate.unwrap_or(usual);
        let Some(parts) = parts else {
            // Without parts each consumer gets the whole stream, and the judge counts them all.
            links.extend(outputs.iter().map(|&(_, to)| TreeLink::new(host, self.hosts[to], rate)));
            return;
        };
        let mut consumers: Vec<_> =
            outputs.iter().map(|&(_, to)| (list[to].id, self.hosts[to])).collect();
        let mut parts: Vec<&Part> = parts.iter().collect();
        consumers.sort_unstable();
        parts.sort_by_key(|part| part.to);
        if !consumers.iter().map(|it| it.0).eq(parts.iter().map(|part| part.to)) {
            findings.add(ImpossibleLink, || {
                format!("the parts of {} are not for the operators that read it", name())
            });
        } else if differs(parts.iter().map(|part| part.rate).sum(), rate) {
            findings.add(WrongLoad, || {
                format!("the parts of {} do not add up to {}", name(), amount(rate))
            });
        }
        let shares = consumers.iter().zip(parts);
        links.extend(shares.map(|(&(_, to), part)| TreeLink::new(host, to, part.rate)));
    }
}

fn differs(rate: f64, due: f64) -> bool {
    (rate - due).abs() > TOLERANCE * due.abs()
}
