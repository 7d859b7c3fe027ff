//! A judged placement, of a query or of the plain tree, with the network that it was made for.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use tributary_engine::{ExecutionPlan, PlanFile, Solution, sharing};
use tributary_formats::PlanFormat;
use tributary_model::NodeId;

use super::improving::Review;
use super::{MapIndex, Network, Reservations};
use crate::error::{Result, bad_input, internal};

pub(crate) struct Placed {
    /// On its own nodes, it agrees with the network of any state that has the placement.
    pub(crate) network: Arc<Network>,
    pub(crate) topology_revision: u64,
    /// The name of the policy or strategy that was asked for.
    pub(crate) strategy: String,
    pub(crate) seconds: f64,
    pub(crate) warnings: Vec<String>,
    pub(crate) solution: Solution,
    /// Of a tree that was carried over, how many nodes got another parent.
    pub(crate) moved_count: Option<usize>,
    /// What it takes. A tree counts in weights and not in rows, and takes nothing.
    pub(crate) reservation: Reservations,
    /// The nodes with an operator of a query, in order.
    pub(crate) hosts: Vec<NodeId>,
    pub(crate) map_index: OnceLock<MapIndex>,
    pub(crate) review: Review,
}

/// A placement, with the reservations of all queries when it was read.
#[derive(Clone)]
pub(crate) struct PlacementSnapshot {
    pub(crate) id: String,
    pub(crate) placed: Arc<Placed>,
    pub(crate) reserved: Arc<Reservations>,
}

impl Placed {
    pub(crate) fn plan(&self) -> Option<&ExecutionPlan> {
        match &self.solution {
            Solution::Plan(plan) => Some(plan),
            Solution::Tree(_) => None,
        }
    }

    /// The positions of the streams that it reads.
    pub(super) fn streams(&self) -> impl Iterator<Item = usize> {
        sharing::jobs(self.solution.workload())
            .iter()
            .flat_map(|job| job.query.stream_names.keys().copied())
    }

    /// The nodes of its sources that have failed, each once.
    pub(crate) fn failed_sources(&self) -> BTreeSet<&str> {
        let Network { whole, live, .. } = &*self.network;
        let thinned = self
            .streams()
            .filter(|&at| whole.streams[at].sources.len() > live.streams[at].sources.len());
        let nodes = thinned.flat_map(|at| &whole.streams[at].sources).map(|it| it.node);
        nodes
            .filter(|it| self.network.live_number(it.index()).is_none())
            .map(|it| whole.topology.id(it))
            .collect()
    }

    /// How many single failures stop it, if its policy asks for a second copy.
    pub(crate) fn exposure(&self) -> Option<usize> {
        let plan = self.plan()?;
        let mut rules = self.solution.policies().iter().flat_map(|it| it.rules());
        let failures = &plan.metrics().failures;
        let is_doubled = rules.any(|rule| rule.name == "all-paths");
        is_doubled.then_some(failures.fatal_node_count + failures.fatal_link_count)
    }

    pub(crate) fn map_index(&self) -> &MapIndex {
        self.map_index.get_or_init(|| MapIndex::of(self))
    }

    /// A plan's file names nodes by their ids, which outlast a change as their numbers do not.
    pub(super) fn saved(&self) -> Result<PlanFile> {
        PlanFile::parse("the plan", self.file(PlanFormat::Json)?).map_err(internal)
    }

    /// The file that the command line would write.
    pub(crate) fn file(&self, format: PlanFormat) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.solution.write(format, &mut bytes).map(|()| bytes).map_err(bad_input)
    }
}
