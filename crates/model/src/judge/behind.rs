//! The sources behind each node: what its failure cuts off, and whether what it sends is raw.

use super::{Findings, Routes, ViolationKind};
use crate::footprint::Origins;
use crate::wording::{count, quoted};
use crate::{Columns, Footprint, Required, Requirements, Tariff, Tree, TreeLink, WorstFailure};

pub(super) struct Behind {
    /// At and below each node. A split stream counts by its parts' shares.
    pub(super) sources: Vec<f64>,
    pub(super) sends_raw: Vec<bool>,
}

impl Behind {
    /// Every stream must reach the sink.
    pub(super) fn of(nodes: &Columns, tree: &Tree, routes: &Routes) -> Self {
        let (links, sink) = (tree.links(), tree.sink().index());
        let is_source = |node: usize| node != sink && nodes.weight[node] > 0.0;
        let all = || 0..nodes.ids.len();
        let mut sources: Vec<f64> = all().map(|node| is_source(node).into()).collect();
        let mut sends_raw: Vec<bool> = all().map(is_source).collect();
        let own = |node| if is_source(node) { Origins::One(node as u32) } else { Origins::None };
        let mut origins: Vec<Origins> = all().map(own).collect();
        let from_leaves = links.iter().filter(|link| routes.received[link.node.index()] == 0.0);
        for link in from_leaves.chain(routes.order.iter().rev().map(|&at| &links[at as usize])) {
            let (node, parent) = (link.node.index(), link.parent.index());
            let mut sent = nodes.sends(node);
            match routes.forwards(node) {
                true => sent = nodes.weight[node] + routes.received[node],
                false => sends_raw[node] = origins[node] != Origins::Several,
            }
            sources[parent] += sources[node] * (link.load / sent).min(1.0);
            origins[parent] = origins[parent].with(origins[node]);
            sends_raw[parent] |= sends_raw[node];
        }
        Self { sources, sends_raw }
    }

    fn whole_sources(&self, node: usize) -> usize {
        (self.sources[node] * (1.0 - 1e-6)).ceil().max(self.sources[node].round()) as usize
    }

    pub(super) fn footprint(
        &self,
        nodes: &Columns,
        tree: &Tree,
        routes: &Routes,
        requirements: &Requirements,
    ) -> Footprint {
        let (sites, ends) =
            (nodes.labels.sites(), |it: &TreeLink| (it.node.index(), it.parent.index()));
        let between_sites = || {
            tree.links()
                .iter()
                .filter(|it| sites.is_none_or(|sites| sites.differ(ends(it).0, ends(it).1)))
        };
        let raw = between_sites().filter(|link| self.sends_raw[link.node.index()]);
        let senders = tree.links().iter().map(|link| link.node.index());
        let worst = senders.reduce(|a, b| if self.sources[b] > self.sources[a] { b } else { a });
        let cost = |tariff: Tariff| {
            let traffic = tree
                .links()
                .iter()
                .map(|it| tariff.link(ends(it).0, ends(it).1, it.load * requirements.unit_bytes()));
            traffic
                .chain(aggregators(tree, routes).map(|node| tariff.node(node)))
                .fold(0.0, |a, b| a + b)
        };
        Footprint {
            network_use: routes.network_use,
            raw_between_sites: raw.fold(0.0, |sum, link| sum + link.load),
            links_between_sites: sites.map(|_| between_sites().count()),
            worst_failure: worst.map(|node| WorstFailure {
                node: nodes.ids.get(node).to_owned(),
                sources: self.whole_sources(node),
            }),
            cost: Tariff::of(nodes).ok().map(cost),
        }
    }

    /// The rules on raw rows and on shares.
    pub(super) fn check(
        &self,
        nodes: &Columns,
        (tree, routes): (&Tree, &Routes),
        requirements: &Requirements,
        findings: &mut Findings,
    ) {
        match requirements.keep_raw_within.as_ref().map(|it| nodes.labels.named(it.as_str())) {
            Some(Err(lack)) => findings.add(ViolationKind::RawRows, || lack),
            Some(Ok(domains)) => {
                let ends = tree.links().iter().map(|it| (it.node.index(), it.parent.index()));
                for (from, to) in
                    ends.filter(|&(from, to)| self.sends_raw[from] && domains.differ(from, to))
                {
                    findings
                        .add(ViolationKind::RawRows, || raw_crossing(nodes, domains, [from, to]));
                }
            }
            None => {}
        }
        if requirements.max_share.is_some() {
            let all = self.sources[tree.sink().index()].round() as usize;
            let most = requirements.most_behind(all);
            for node in aggregators(tree, routes).filter(|&node| self.sources[node] > most) {
                findings.add(ViolationKind::Share, || {
                    too_many_behind(nodes, node, [self.whole_sources(node), all, most as usize])
                });
            }
        }
    }
}

fn aggregators(tree: &Tree, routes: &Routes) -> impl Iterator<Item = usize> {
    let merges = move |&node: &usize| {
        routes.received[node] > 0.0 && node != tree.sink().index() && !routes.forwards(node)
    };
    (0..routes.received.len()).filter(merges)
}

/// In words.
pub fn raw_crossing(nodes: &Columns, domains: &crate::Cells, ends: [usize; 2]) -> String {
    let [from, to] =
        ends.map(|it| format!("{} in {}", quoted(nodes.ids.get(it)), quoted(domains.text(it))));
    format!("raw rows go from {from} to {to}")
}

/// In words.
pub fn too_many_behind(nodes: &Columns, node: usize, figures: [usize; 3]) -> String {
    let ([behind, all, most], id) = (figures.map(count), quoted(nodes.ids.get(node)));
    format!("{id} has {behind} of the {all} sources behind it, and may have {most}")
}
