//! What is to be placed, and the three ways to a solution: afresh, from an old one, and from a file.

use std::sync::Arc;

use tributary_formats::{Contents, QueryRecord, StoredTree};
use tributary_governor::Policy;
use tributary_model::wording::quoted;
use tributary_model::{
    Limits, Message, NodeId, Required, Scenario, Topology, Tree, Violation, check,
};
use tributary_network::RepairError;
use tributary_trees::repair::Repair;

use super::{Moved, Solution, Stored};
use crate::placement::JudgedTree;
use crate::policies::built_in;
use crate::queries::Workload;
use crate::queries::compile::{Compiler, pinned_steps, unpinnable};
use crate::{PlaceError, PlaceOptions, QueryError, place, place_from};

/// A scenario, with the queries to place on it or the sink of a tree. Clones share the scenario.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The scenario, and the queries if there are any.
    pub workload: Workload,
    /// With it, the problem is the plain aggregation tree that leads to this node.
    pub sink: Option<NodeId>,
}

impl From<Workload> for Problem {
    fn from(workload: Workload) -> Self {
        Self { workload, sink: None }
    }
}

impl Problem {
    /// The tree that leads to a node or a sink of the scenario, or without a name to the usual one.
    pub fn tree_to(&self, name: Option<&str>) -> Result<Self, Message> {
        let sink = Compiler::new(self.workload.scenario(), &self.workload.file).sink(name)?;
        Ok(Self { sink: Some(sink), ..self.clone() })
    }

    /// The network and its streams, with any changes that repairs have made.
    pub fn scenario(&self) -> &Scenario {
        self.workload.scenario()
    }

    /// The same problem on another scenario. With queries, that must have the same nodes and streams.
    #[must_use]
    pub fn on(&self, scenario: Arc<Scenario>) -> Self {
        Self { workload: Workload { changed: Some(scenario), ..self.workload.clone() }, ..*self }
    }

    /// Adds a [pin](crate::Query::pin) to each query that has such steps. At least one must.
    pub fn pinned(&self, steps: &str, place: &str) -> Result<Self, QueryError> {
        let (workload, mut queries, mut is_used) = (&self.workload, Vec::new(), false);
        for (job, query) in workload.jobs.iter().zip(workload.queries()) {
            let applies = !pinned_steps(&job.query, steps).map_err(QueryError::new)?.is_empty();
            is_used |= applies;
            queries.push(if applies { query.pin(steps, place) } else { query });
        }
        match &workload.jobs[..] {
            _ if is_used => workload.with_queries(&queries, built_in()).map(Self::from),
            [only] => Err(QueryError::new(unpinnable(&only.query, steps))),
            _ => Err(QueryError::new(format!("no query has a step {} to pin", quoted(steps)))),
        }
    }

    /// What a plan would say of each query, and the query's policy.
    pub fn queries(&self) -> impl Iterator<Item = (&QueryRecord, &Policy)> {
        self.workload.records.iter().zip(&self.workload.policies)
    }

    /// The name of the queries' policy, or `mixed`.
    pub fn policy_name(&self) -> &str {
        self.workload.policy_name()
    }

    /// Why something that is asked of it cannot be, such as a rule on a column that the nodes lack.
    pub fn misfit(&self, limits: Limits) -> Option<Message> {
        match self.sink {
            Some(_) => self.workload.for_tree(&PlaceOptions::new().limits(limits)).err(),
            None => self.workload.misfit(&limits),
        }
    }

    /// Places it afresh.
    pub fn place(&self, options: &PlaceOptions) -> Result<Solution, PlaceError> {
        Ok(match self.sink {
            Some(sink) => {
                let options = self
                    .workload
                    .for_tree(options)
                    .map_err(|it| PlaceError::Unsuitable(it.to_string()))?;
                Solution::of_tree(
                    &self.workload,
                    place(self.workload.topology(), sink, &options)?.judged,
                )
            }
            None => Solution::Plan(self.workload.place(options)?),
        })
    }

    /// Carries a solution over from an earlier state of the network, and moves little.
    pub fn place_from(
        &self,
        old: &Stored,
        options: &PlaceOptions,
    ) -> Result<(Solution, Moved), RepairError> {
        match (old, self.sink) {
            (Stored::Tree(old), Some(sink)) => self.tree_from(old, sink, options),
            (Stored::Plan(old), None) => {
                let (plan, moves) = self.workload.place_from(old, options)?;
                Ok((Solution::Plan(plan), Moved::Operators(moves)))
            }
            _ => Err(RepairError::Unsuitable(
                "a tree and a plan for queries do not follow from each other".into(),
            )),
        }
    }

    /// Carries a tree over that is still in memory, with the network that it was placed on.
    pub fn tree_after(
        &self,
        old: &Solution,
        options: &PlaceOptions,
    ) -> Result<(Solution, Repair), RepairError> {
        let (Solution::Tree(old), Some(sink)) = (old, self.sink) else {
            return Err(RepairError::Unsuitable("only a tree follows from a tree".into()));
        };
        let old = (old.workload.topology(), &old.judged.tree);
        self.carry_over(old, sink, &self.for_repair(options)?)
    }

    fn tree_from(
        &self,
        old: &StoredTree,
        sink: NodeId,
        options: &PlaceOptions,
    ) -> Result<(Solution, Moved), RepairError> {
        let (topology, options) = (self.workload.topology(), &self.for_repair(options)?);
        let unchanged =
            old.was_made_for(topology, &options.limits).then(|| old.resolve(topology, sink).ok());
        let (solution, repair) = match unchanged.flatten() {
            Some(tree) => self.carry_over((topology, &tree), sink, options)?,
            None => {
                let no_tree =
                    |fault| RepairError::Unsuitable(format!("the old plan is no tree: {fault}"));
                let (ids, tree) = old.outline(topology.id(sink)).map_err(no_tree)?;
                self.carry_over((&ids, &tree), sink, options)?
            }
        };
        Ok((solution, Moved::Nodes(repair)))
    }

    fn for_repair(&self, options: &PlaceOptions) -> Result<PlaceOptions, RepairError> {
        self.workload.for_tree(options).map_err(|it| RepairError::Unsuitable(it.to_string()))
    }

    fn carry_over(
        &self,
        old: (&Topology, &Tree),
        sink: NodeId,
        options: &PlaceOptions,
    ) -> Result<(Solution, Repair), RepairError> {
        let (mut placement, repair) = place_from(self.workload.topology(), sink, old, options)?;
        placement.judged.warnings.clone_from(&repair.warnings);
        Ok((Solution::of_tree(&self.workload, placement.judged), repair))
    }

    /// Judges a file. A solution that breaks a limit is returned, and has violations. The error is
    /// the violations of one that would give a wrong result, and so has no figures.
    ///
    /// # Panics
    ///
    /// If the file is a tree, and the problem has no sink.
    pub fn check(&self, stored: &Stored, limits: Limits) -> Result<Solution, Vec<Violation>> {
        let file = match stored {
            Stored::Tree(file) => file,
            Stored::Plan(file) => {
                return self
                    .workload
                    .check(file, limits)
                    .map(Solution::Plan)
                    .map_err(|it| it.violations().to_vec());
            }
        };
        let (topology, sink) = (self.workload.topology(), self.sink.expect("a tree has a sink"));
        let tree = file.resolve(topology, sink).map_err(|it| it.violations().to_vec())?;
        let asked = limits
            .requirements
            .and(&Contents::of(self.workload.file()).requirements)
            .unwrap_or(limits.requirements);
        // A table has no options, but shows by its column that it was made with backups.
        let limits = limits.requirements(asked.backup(asked.backup || file.has_backups()));
        let report = check(topology, &tree, &limits);
        let metrics = report.metrics().cloned().ok_or_else(|| report.violations().to_vec())?;
        let mut options = file.options().cloned().unwrap_or_default();
        (options.sink, options.limits) = (topology.id(sink).to_owned(), limits);
        let (strategy, warnings) = ("unknown", Vec::new());
        let judged = JudgedTree {
            tree,
            report,
            metrics,
            strategy,
            options,
            warnings,
            proven_optimal: false,
        };
        Ok(Solution::of_tree(&self.workload, judged))
    }
}
