//! Which single failures would lose a result.

use super::loads::Loads;
use super::{Case, Failures, NONE};
use crate::Job;

/// How many fatal nodes, and how many fatal links, a report names.
const NAMED: usize = 100;

/// A node by its number, or a used link by its number after all nodes.
pub(super) type Element = u32;

/// The elements without which something does not arrive, in any order and maybe repeated.
#[derive(Clone, Default)]
pub(super) struct Needs(Vec<Element>);

impl Needs {
    pub(super) fn of(elements: impl IntoIterator<Item = Element>) -> Self {
        Self(elements.into_iter().collect())
    }

    /// What is needed for both of two things.
    pub(super) fn extend(&mut self, mut other: Self) {
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        self.0.append(&mut other.0);
    }

    /// What is needed for either of two things.
    pub(super) fn common(mut self, mut other: Self) -> Self {
        other.0.sort_unstable();
        self.0.retain(|element| other.0.binary_search(element).is_ok());
        self
    }
}

pub(super) struct Fatal {
    nodes: usize,
    is_fatal: Vec<bool>,
    /// The job and the junction that last came to need each element, which spares most repeats.
    needed_by: Vec<[u32; 2]>,
    /// For each node, how many jobs have a source or their sink on it, and the last of them.
    ends: Vec<(u32, u32)>,
    jobs: u32,
}

impl Fatal {
    pub(super) fn new(case: &Case, loads: &Loads) -> Self {
        let nodes = case.nodes.ids.len();
        let elements = nodes + loads.links.len();
        let (is_fatal, needed_by) = (vec![false; elements], vec![[NONE; 2]; elements]);
        Self { nodes, is_fatal, needed_by, ends: vec![(0, NONE); nodes], jobs: 0 }
    }

    pub(super) fn link(&self, link: u32) -> Element {
        self.nodes as u32 + link
    }

    pub(super) fn add(
        &mut self,
        needs: &mut Needs,
        junction: u32,
        crossed: impl Iterator<Item = Element>,
    ) {
        let mark = [self.jobs, junction];
        let is_new = |&element: &Element| {
            std::mem::replace(&mut self.needed_by[element as usize], mark) != mark
        };
        needs.0.extend(crossed.filter(is_new));
    }

    /// Records what a job's sink needs.
    pub(super) fn settle(&mut self, case: &Case, job: &Job, needs: Needs) {
        for node in job.source_nodes(case.scenario).chain([job.sink]) {
            let (count, last) = &mut self.ends[node.index()];
            *count += u32::from(std::mem::replace(last, self.jobs) != self.jobs);
        }
        for element in needs.0.into_iter().map(|element| element as usize) {
            self.is_fatal[element] |= self.ends.get(element).is_none_or(|end| end.1 != self.jobs);
        }
        self.jobs += 1;
    }

    pub(super) fn report(&self, case: &Case, loads: &Loads) -> Failures {
        let id = |node: u32| case.nodes.ids.get(node as usize).to_owned();
        let nodes = || (0..self.nodes as u32).filter(|&node| self.is_fatal[node as usize]);
        let graph = case.nodes.space.graph.as_ref();
        let links = loads.flows.links.iter().zip(&self.is_fatal[self.nodes..]);
        let links = links.filter(|(_, is_fatal)| **is_fatal && graph.is_some());
        let mut links: Vec<[u32; 2]> = links.map(|(link, _)| [link.from, link.to]).collect();
        links.sort_unstable();
        let inner = self.ends.iter().filter(|end| end.0 < self.jobs).count();
        let possible = inner + graph.map_or(0, |graph| graph.edges().len());
        let (fatal_node_count, fatal_link_count) = (nodes().count(), links.len());
        let fatal = (fatal_node_count + fatal_link_count).min(possible);
        Failures {
            possible,
            survived_share: 1.0 - fatal as f64 / possible.max(1) as f64,
            fatal_node_count,
            fatal_link_count,
            fatal_nodes: nodes().take(NAMED).map(id).collect(),
            fatal_links: links.into_iter().take(NAMED).map(|ends| ends.map(id)).collect(),
        }
    }
}
