//! A judged placement, of a query or of the plain tree, with the network that it was made for.

use std::io;
use std::sync::{Arc, OnceLock};

use tributary_engine::{ExecutionPlan, internal};
use tributary_formats::{Plan, PlanFormat, PlanOptions};
use tributary_model::{NodeId, Report, Tree};

use crate::books::Books;
use crate::network::Network;
use crate::problem::{Result, bad_input};
use crate::views::Atlas;

pub(crate) struct Placed {
    pub(crate) network: Arc<Network>,
    pub(crate) topology_revision: u64,
    /// The name of the policy or strategy that was asked for.
    pub(crate) strategy: String,
    pub(crate) seconds: f64,
    pub(crate) warnings: Vec<String>,
    pub(crate) outcome: Outcome,
    /// What it takes. A tree counts in weights and not in rows, and takes nothing.
    pub(crate) reservation: Books,
    /// The nodes with an operator of a query, in order.
    pub(crate) hosts: Vec<NodeId>,
    pub(crate) atlas: OnceLock<Atlas>,
}

pub(crate) enum Outcome {
    Query(Box<ExecutionPlan>),
    Tree(Box<JudgedTree>),
}

/// Its report has metrics.
pub(crate) struct JudgedTree {
    pub(crate) tree: Tree,
    pub(crate) report: Report,
    pub(crate) options: PlanOptions,
}

/// A placement under its id, among all reservations, of which its own is one.
#[derive(Clone)]
pub(crate) struct Sight {
    pub(crate) id: String,
    pub(crate) placed: Arc<Placed>,
    pub(crate) books: Arc<Books>,
}

impl Placed {
    pub(crate) fn plan(&self) -> Option<&ExecutionPlan> {
        match &self.outcome {
            Outcome::Query(plan) => Some(plan),
            Outcome::Tree(_) => None,
        }
    }

    /// How many single failures stop it, if its policy asks for a second copy.
    pub(crate) fn exposure(&self) -> Option<usize> {
        let plan = self.plan()?;
        let mut rules = internal::policies(plan.workload()).iter().flat_map(|it| it.rules());
        let failures = &plan.metrics().failures;
        let is_doubled = rules.any(|rule| rule.name == "all-paths");
        is_doubled.then_some(failures.fatal_node_count + failures.fatal_link_count)
    }

    pub(crate) fn atlas(&self) -> &Atlas {
        self.atlas.get_or_init(|| Atlas::of(self))
    }

    /// The file that the command line would write.
    pub(crate) fn file(&self, format: PlanFormat) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let written: io::Result<()> = match &self.outcome {
            Outcome::Query(plan) => plan.write(format, &mut bytes),
            Outcome::Tree(judged) => {
                let JudgedTree { tree, report, options } = &**judged;
                let (topology, strategy) = (&self.network.live.topology, &self.strategy);
                Plan { topology, tree, report, strategy, options }.write(format, &mut bytes)
            }
        };
        written.map(|()| bytes).map_err(bad_input)
    }
}
