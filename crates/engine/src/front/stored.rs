//! A tree or a plan from a file, before it meets a scenario.

use tributary_formats::{PlanOptions, StoredSolution, StoredTree};
use tributary_text::ReadError;

use crate::queries::{PlanFile, Query};

/// A well-formed file of either kind.
#[derive(Debug)]
pub enum Stored {
    /// An aggregation tree, without a query.
    Tree(StoredTree),
    /// Placed queries.
    Plan(PlanFile),
}

impl Stored {
    /// Reads either kind, as [`StoredSolution::parse`] does.
    pub fn parse(name: &str, bytes: Vec<u8>, has_queries: bool) -> Result<Self, ReadError> {
        Ok(match StoredSolution::parse(name, bytes, has_queries)? {
            StoredSolution::Tree(tree) => Self::Tree(tree),
            StoredSolution::Queries(plan) => Self::Plan(PlanFile(plan)),
        })
    }

    /// The plan, unless it is a tree.
    pub fn plan(&self) -> Option<&PlanFile> {
        match self {
            Self::Tree(_) => None,
            Self::Plan(plan) => Some(plan),
        }
    }

    /// What it was made with, if the file says.
    pub fn options(&self) -> Option<&PlanOptions> {
        match self {
            Self::Tree(tree) => tree.options(),
            Self::Plan(plan) => plan.0.options.as_ref(),
        }
    }

    /// The strategy or policy that made it, if the file says.
    pub fn strategy(&self) -> Option<&str> {
        match self {
            Self::Tree(tree) => tree.strategy(),
            Self::Plan(plan) => plan.strategy(),
        }
    }
}

/// Gives each query the policy, pins and selectivity that the same SQL has in a plan, unless it has
/// its own. Also returns how many of the queries the plan has.
pub fn completed(mut queries: Vec<Query>, plan: &PlanFile) -> (Vec<Query>, usize) {
    let partners = plan.partners(queries.iter().map(|query| &query.record));
    for (earlier, now) in plan.queries().iter().zip(&partners) {
        if let Some(query) = now.map(|now| &mut queries[now as usize]) {
            *query = query.clone().or(earlier);
        }
    }
    (queries, partners.iter().flatten().count())
}
