//! Fails each node that receives streams in turn, and judges the tree that the backups then make.

use foldhash::HashMap;
use rayon::prelude::*;

use super::behind::{Behind, raw_crossing, too_many_behind};
use super::{Findings, Routes, TOLERANCE, ViolationKind};
use crate::wording::{amount, counted, quoted};
use crate::{Cells, Columns, Limits, Link, Required, Tree};

const NONE: u32 = u32::MAX;

/// A tree of whole streams, before any failure.
struct Standing<'a> {
    nodes: &'a Columns,
    limits: &'a Limits,
    routes: &'a Routes,
    sink: u32,
    parent: Vec<u32>,
    backup: Vec<u32>,
    /// What arrives at each node, and what it sends.
    inflow: Vec<Stream>,
    outflow: Vec<Stream>,
    /// The most links below each node.
    height: Vec<u32>,
    aggregators: usize,
    raw_domains: Option<&'a Cells>,
    failure_domains: Option<&'a Cells>,
}

/// Some streams together.
#[derive(Clone, Copy, Default)]
struct Stream {
    load: f64,
    sources: i64,
    /// How many of them are raw.
    raw: i64,
}

impl Stream {
    fn add(&mut self, other: Self, sign: i64) {
        self.load += sign as f64 * other.load;
        self.sources += sign * other.sources;
        self.raw += sign * other.raw;
    }
}

/// A node whose way to the sink, or whose inflow, a failure changes.
struct Affected {
    depth: u32,
    inflow: Stream,
}

pub(super) fn check(
    nodes: &Columns,
    (tree, routes, behind): (&Tree, &Routes, &Behind),
    limits: &Limits,
    findings: &mut Findings,
) {
    let mut report = |problem: String| findings.add(ViolationKind::Backup, || problem);
    let standing = match Standing::of(nodes, (tree, routes, behind), limits) {
        Ok(standing) => standing,
        Err(problem) => return report(problem),
    };
    let mut children: Vec<(u32, u32)> =
        (0..nodes.ids.len() as u32).map(|it| (standing.parent[it as usize], it)).collect();
    children.retain(|it| it.0 != NONE && it.0 != standing.sink);
    children.par_sort_unstable();
    let problem = |family: &[(u32, u32)]| {
        let problem = standing.without(family[0].0, family).err()?;
        Some(format!("if {} fails, {problem}", standing.id(family[0].0)))
    };
    let problems: Vec<String> =
        children.par_chunk_by(|a, b| a.0 == b.0).filter_map(problem).collect();
    problems.into_iter().for_each(report);
}

impl<'a> Standing<'a> {
    fn of(
        nodes: &'a Columns,
        (tree, routes, behind): (&Tree, &'a Routes, &Behind),
        limits: &'a Limits,
    ) -> Result<Self, String> {
        let (count, requirements) = (nodes.ids.len(), &limits.requirements);
        let domains = |name: Option<crate::ColumnName>| {
            name.map(|it| nodes.labels.named(it.as_str())).transpose()
        };
        let mut standing = Self {
            nodes,
            limits,
            routes,
            sink: tree.sink().index() as u32,
            parent: vec![NONE; count],
            backup: vec![NONE; count],
            inflow: vec![Stream::default(); count],
            outflow: vec![Stream::default(); count],
            height: vec![0; count],
            aggregators: 0,
            raw_domains: domains(requirements.keep_raw_within)?,
            failure_domains: domains(requirements.failure_domain)?,
        };
        for link in tree.links() {
            let (node, parent) = (link.node.index(), link.parent.index());
            if std::mem::replace(&mut standing.parent[node], parent as u32) != NONE {
                return Err(format!(
                    "{} is split, and only a whole stream has a backup",
                    standing.id(node as u32)
                ));
            }
            let stream = Stream {
                load: link.load,
                sources: behind.sources[node].round() as i64,
                raw: behind.sends_raw[node].into(),
            };
            standing.outflow[node] = stream;
            standing.inflow[parent].add(stream, 1);
            standing.height[parent] = 1;
        }
        for link in routes.order.iter().rev().map(|&at| &tree.links()[at as usize]) {
            let (node, parent) = (link.node.index(), link.parent.index());
            standing.height[parent] = standing.height[parent].max(standing.height[node] + 1);
            standing.aggregators += usize::from(!routes.forwards(node));
        }
        for (node, backup) in tree.backups() {
            standing.backup[node.index()] = backup.index() as u32;
        }
        Ok(standing)
    }

    fn id(&self, node: u32) -> String {
        quoted(self.nodes.ids.get(node as usize))
    }

    /// What is wrong once a node has failed. `family` has it with each of its children.
    fn without(&self, failed: u32, family: &[(u32, u32)]) -> Result<(), String> {
        family.iter().try_for_each(|&(_, child)| self.check_link(child, failed))?;
        let onward = |node: u32| match self.parent[node as usize] {
            parent if parent == failed => self.backup[node as usize],
            // An idle backup takes the place of the node that has failed.
            NONE => self.parent[failed as usize],
            parent => parent,
        };
        let mut affected = HashMap::default();
        affected.insert(self.sink, Affected { depth: 0, inflow: self.inflow[self.sink as usize] });
        let (above, mut path) = (self.parent[failed as usize], Vec::new());
        for start in family.iter().map(|it| it.1).chain([above]) {
            let mut node = start;
            while !affected.contains_key(&node) {
                path.push(node);
                node = onward(node);
                if path.len() > self.parent.len()
                    || path.len().is_power_of_two() && path.contains(&node)
                {
                    return Err(format!("the backups lead {} in a circle", self.id(start)));
                }
            }
            for (node, depth) in path.drain(..).rev().zip(affected[&node].depth + 1..) {
                affected.insert(node, Affected { depth, inflow: self.inflow[node as usize] });
            }
        }
        affected.entry(above).and_modify(|it| it.inflow.add(self.outflow[failed as usize], -1));
        let mut order: Vec<(u32, u32)> =
            affected.iter().map(|(&node, it)| (it.depth, node)).collect();
        order.sort_unstable_by(|a, b| b.cmp(a));
        let mut aggregators =
            self.aggregators - usize::from(!self.routes.forwards(failed as usize));
        let sources = self.inflow[self.sink as usize].sources
            - i64::from(self.nodes.weight[failed as usize] > 0.0);
        for (depth, node) in order {
            let (at, inflow) = (node as usize, affected[&node].inflow);
            self.check_load(node, inflow)?;
            if node == self.sink {
                break;
            }
            let (outflow, merges) = self.sent(at, inflow);
            let merged = self.inflow[at].sources > 0 && !self.routes.forwards(at);
            aggregators = aggregators + usize::from(merges) - usize::from(merged);
            self.check_rules([node, onward(node)], (outflow, merges), sources as usize)?;
            let has_moved = self.parent[at] == failed;
            if has_moved && self.limits.max_depth.is_some_and(|most| depth + self.height[at] > most)
            {
                return Err(format!(
                    "a source behind {} is too many links from the sink",
                    self.id(node)
                ));
            }
            affected.entry(onward(node)).and_modify(|next| {
                next.inflow.add(outflow, 1);
                next.inflow.add(self.outflow[at], -i64::from(!has_moved));
            });
        }
        match self.limits.max_aggregators.filter(|&most| aggregators > most as usize) {
            Some(most) => Err(format!(
                "the tree has {} and may have {most}",
                counted(aggregators, "aggregator")
            )),
            None => Ok(()),
        }
    }

    fn check_link(&self, child: u32, failed: u32) -> Result<(), String> {
        let backup = self.backup[child as usize];
        let is_cut = |from: u32, to: u32| {
            self.nodes.space.link(from as usize, to as usize) == Link::Unusable
        };
        let fault = if backup == NONE {
            return Err(format!("{} has no backup", self.id(child)));
        } else if backup == failed || backup == child {
            "is no other node"
        } else if backup != self.sink
            && self.parent[backup as usize] == NONE
            && is_cut(backup, self.parent[failed as usize])
        {
            "is idle, and cannot reach the parent of the node that it stands in for"
        } else if is_cut(child, backup) {
            "is out of its reach"
        } else if self
            .failure_domains
            .is_some_and(|it| !it.differ(failed as usize, backup as usize))
        {
            "is in the same domain"
        } else {
            return Ok(());
        };
        Err(format!("{}, the backup of {}, {fault}", self.id(backup), self.id(child)))
    }

    fn check_load(&self, node: u32, inflow: Stream) -> Result<(), String> {
        let (at, nodes) = (node as usize, self.nodes);
        let most = nodes.capacity[at] * (1.0 - self.limits.headroom);
        if inflow.sources > 0 && inflow.load > most * (1.0 + TOLERANCE) {
            Err(format!(
                "{} receives {} and may take {}",
                self.id(node),
                amount(inflow.load),
                amount(most)
            ))
        } else if inflow.sources > 0
            && node != self.sink
            && !nodes.has_slot(at)
            && nodes.space.graph.is_none()
        {
            Err(format!("{} aggregates but has no slot", self.id(node)))
        } else {
            Ok(())
        }
    }

    /// What a node sends, and whether it merges. A forwarder stays one, and a leaf merges if it can.
    fn sent(&self, node: usize, inflow: Stream) -> (Stream, bool) {
        let (weight, own) = (self.nodes.weight[node], i64::from(self.nodes.weight[node] > 0.0));
        let (sources, merged) = (inflow.sources + own, self.nodes.sends(node));
        let passes_on = self.nodes.space.graph.is_some()
            && (self.routes.forwards(node)
                || !self.nodes.has_slot(node)
                || self.nodes.forwards(node, inflow.load, merged));
        match (inflow.sources > 0, passes_on) {
            (false, _) => (Stream { load: weight, sources, raw: own }, false),
            (true, true) => (
                Stream { load: weight + inflow.load, sources, raw: (inflow.raw + own).min(1) },
                false,
            ),
            (true, false) => (Stream { load: merged, sources, raw: (sources < 2).into() }, true),
        }
    }

    fn check_rules(
        &self,
        ends: [u32; 2],
        (sent, merges): (Stream, bool),
        sources: usize,
    ) -> Result<(), String> {
        let ([from, to], requirements) = (ends.map(|it| it as usize), &self.limits.requirements);
        let most = requirements.most_behind(sources);
        match self.raw_domains.filter(|it| sent.raw > 0 && it.differ(from, to)) {
            Some(domains) => Err(raw_crossing(self.nodes, domains, [from, to])),
            None if merges && sent.sources as f64 > most => Err(too_many_behind(
                self.nodes,
                from,
                [sent.sources as usize, sources, most as usize],
            )),
            None => Ok(()),
        }
    }
}
