//! Plans from files, and their judging.

use std::collections::HashMap;

use tributary_formats::{QueryRecord, StoredPlan};
use tributary_model::{Limits, PlanReport};
use tributary_text::ReadError;

use super::{ExecutionPlan, Query, Workload};
use crate::{Strategy, policies};

/// A well-formed plan JSON of queries, whoever wrote it.
///
/// ```
/// use tributary::{Catalog, PlanFile, SideFiles, TableOptions, Workload, read_scenario};
///
/// let scenario = "
/// nodes: [{id: meter, slots: 0}, {id: cloud}]
/// links: [{from: meter, to: cloud, latency_ms: 8}]
/// streams: [{name: power, schema: [{name: watts, type: uint32}], sources: [{node: meter, rate: 5}]}]
/// ";
/// let plan = r#"{
///   "format": 1,
///   "queries": [{"query": "SELECT * FROM power WHERE watts > 900", "sink": "cloud"}],
///   "operators": [
///     {"id": 1, "kind": "source", "node": "meter"},
///     {"id": 2, "kind": "filter", "node": "meter", "inputs": [1]},
///     {"id": 3, "kind": "sink", "node": "cloud", "inputs": [2]}
///   ]
/// }"#;
/// let file = read_scenario("home.yaml", scenario.into(), SideFiles::new(), &TableOptions::new())?;
/// let plan = PlanFile::parse("plan.json", plan.into())?;
/// let workload = Workload::new(file).with_queries(&plan.queries(), &Catalog::new())?;
///
/// let judged = workload.check(&plan, plan.limits())?;
/// assert!(judged.report().violations()[0].to_string().contains("take 1 slot, and it has 0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct PlanFile(pub(crate) StoredPlan);

impl PlanFile {
    /// Reads a plan. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self, ReadError> {
        StoredPlan::parse(name, bytes).map(Self)
    }

    /// Its queries, with their policies and pins. A hand-written plan may have none.
    pub fn queries(&self) -> Vec<Query> {
        let is_optimal = self.strategy() == Some(Strategy::Optimal.name());
        let query = |record: &QueryRecord| Query {
            policy_name: (is_optimal && record.policy.is_none())
                .then(|| policies::LIKE_OPTIMAL.into()),
            ..Query::stored(record.clone())
        };
        self.0.queries.iter().map(query).collect()
    }

    /// For each of its queries, the position of the one among `now` that has the same text, but for
    /// its spacing and a last `;`.
    pub(crate) fn partners<'a>(
        &self,
        now: impl DoubleEndedIterator<Item = &'a QueryRecord> + ExactSizeIterator,
    ) -> Vec<Option<u32>> {
        let key = |record: &QueryRecord| {
            let words = record.sql.trim_end().trim_end_matches(';').split_whitespace();
            words.collect::<Vec<_>>().join(" ")
        };
        let mut free: HashMap<String, Vec<u32>> = HashMap::new();
        for (position, record) in now.enumerate().rev() {
            free.entry(key(record)).or_default().push(position as u32);
        }
        self.0.queries.iter().map(|record| free.get_mut(&key(record))?.pop()).collect()
    }

    /// The policy or strategy that made it, if the file says.
    pub fn strategy(&self) -> Option<&str> {
        self.0.strategy.as_deref()
    }

    /// The strategy that placed its aggregation trees, if the file says.
    pub fn tree_strategy(&self) -> Option<Strategy> {
        self.0.options.as_ref()?.settings.get("tree_strategy")?.as_str()?.parse().ok()
    }

    /// The limits that it was made under.
    pub fn limits(&self) -> Limits {
        self.0.options.as_ref().map_or(Limits::new(), |options| options.limits)
    }
}

impl Workload {
    /// Judges a plan for these queries, which must be in the order of the plan's.
    ///
    /// A plan that breaks a limit is returned, and its [report](ExecutionPlan::report) says so.
    /// The error is the report of one that would give a wrong result.
    pub fn check(&self, file: &PlanFile, limits: Limits) -> Result<ExecutionPlan, PlanReport> {
        let plan = file.0.resolve(self.scenario(), &self.jobs)?;
        let mut options = self.options(limits);
        if let Some(stored) = file.0.options.clone() {
            (options.seed, options.device, options.settings) =
                (stored.seed, stored.device, stored.settings);
        }
        ExecutionPlan::judged(self.clone(), plan, file.strategy().unwrap_or("unknown"), options)
    }
}
