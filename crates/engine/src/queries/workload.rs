//! A scenario with the queries that are to run on it.

use std::collections::HashSet;
use std::sync::Arc;

use tributary_formats::{Contents, QueryRecord, ScenarioFile};
use tributary_governor::Policy;
use tributary_model::wording::{count, quoted};
use tributary_model::{
    Columns, Job, Limits, Message, Required, Scenario, Setting, Topology, message,
};

use super::Query;
use super::compile::{Compiler, asked_of};
use crate::PlaceOptions;
use crate::policies::{self, Catalog};
use crate::query_error::QueryError;

const MAX_QUERIES: usize = 100_000;

/// A scenario, and checked queries with their policies. Clones share the scenario.
///
/// ```
/// use tributary::{Catalog, Change, OperatorKind, PlaceOptions, Query, Workload};
/// use tributary::{SideFiles, TableOptions, read_scenario};
///
/// let scenario = "
/// nodes: [{id: meter, slots: 0}, {id: near, slots: 1}, {id: far, slots: 1}, {id: cloud, slots: 0}]
/// links:
///   - {from: meter, to: near, latency_ms: 1}
///   - {from: meter, to: far, latency_ms: 4}
///   - {from: near, to: cloud, latency_ms: 10}
///   - {from: far, to: cloud, latency_ms: 10}
/// streams: [{name: power, schema: [{name: watts, type: uint32}], sources: [{node: meter, rate: 5}]}]
/// sinks: [{name: alerts, node: cloud}]
/// ";
/// let file = read_scenario("home.yaml", scenario.into(), SideFiles::new(), &TableOptions::new())?;
/// let (catalog, options) = (Catalog::new(), PlaceOptions::new());
/// let query = Query::new("SELECT * FROM power WHERE watts > 900 INTO alerts");
/// let query = query.policy(catalog.find("low-latency")?);
/// let workload = Workload::new(file).with_queries(&[query], &catalog)?;
///
/// let plan = workload.place(&options)?;
/// let filter = plan.operators().find(|it| it.kind == OperatorKind::Filter).unwrap();
/// assert_eq!(workload.topology().id(filter.node), "near");
/// assert_eq!(plan.metrics().latency_ms.max, 11.0);
///
/// let (repaired, _moves) = plan.repair(&[Change::remove_node("near")], &options)?;
/// assert_eq!(repaired.metrics().latency_ms.max, 14.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Workload {
    pub(crate) file: Arc<ScenarioFile>,
    /// The scenario, once it differs from the file's.
    pub(crate) changed: Option<Arc<Scenario>>,
    pub(crate) jobs: Vec<Job>,
    pub(crate) records: Vec<QueryRecord>,
    pub(crate) policies: Vec<Policy>,
}

impl Workload {
    /// A scenario without any query yet.
    pub fn new(file: ScenarioFile) -> Self {
        Self::on(Arc::new(file), None)
    }

    pub(crate) fn on(file: Arc<ScenarioFile>, changed: Option<Arc<Scenario>>) -> Self {
        Self { file, changed, jobs: Vec::new(), records: Vec::new(), policies: Vec::new() }
    }

    /// The same scenario with these queries, and no others; at most 100,000.
    ///
    /// `catalog` has the policies that a scenario's queries name.
    pub fn with_queries(&self, queries: &[Query], catalog: &Catalog) -> Result<Self, QueryError> {
        if queries.len() > MAX_QUERIES {
            let [most, given] = [MAX_QUERIES, queries.len()].map(count);
            return Err(QueryError::new(format!("a plan has at most {most} queries, not {given}")));
        }
        let mut workload = Self::on(self.file.clone(), self.changed.clone());
        let (compiler, mut names) = (Compiler::new(self.scenario(), &self.file), HashSet::new());
        for (position, query) in queries.iter().enumerate() {
            if let Some(name) = query.record.name.as_ref().filter(|name| !names.insert(*name)) {
                return Err(QueryError::new(format!("two queries are named {}", quoted(name))));
            }
            let compiled = compiler.compile(query, position, catalog)?;
            workload.jobs.push(compiled.job);
            workload.records.push(compiled.record);
            workload.policies.push(compiled.policy);
        }
        Ok(workload)
    }

    /// The same queries, all under one policy.
    #[must_use]
    pub fn under(mut self, policy: &Policy) -> Self {
        self.policies.fill(policy.clone());
        self.records.iter_mut().for_each(|record| record.policy = Some(policies::record(policy)));
        for (job, record) in self.jobs.iter_mut().zip(&mut self.records) {
            job.requirements = asked_of(record, policy, &self.file);
        }
        self
    }

    /// The options for its tree, with what the scenario asks of that. The error says what cannot be asked.
    pub(crate) fn for_tree(&self, options: &PlaceOptions) -> Result<PlaceOptions, Message> {
        let requirements =
            options.limits.requirements.and(&Contents::of(&self.file).requirements)?;
        requirements.misfit(Columns::of(self.topology())).map_or(Ok(()), Err)?;
        Ok(options.clone().limits(options.limits.requirements(requirements)))
    }

    /// Why something that is asked of a query cannot be.
    pub(crate) fn misfit(&self, limits: &Limits) -> Option<Message> {
        self.jobs.iter().find_map(|job| {
            let problem = match job.required(limits) {
                Err(conflict) => conflict,
                Ok(all) if all.backup => message!(
                    "{} is for trees; the policy fault-tolerance gives a query a second copy",
                    Setting::Backup
                ),
                Ok(all) if all.row_bytes.is_some() => message!(
                    "{} is for trees; a query's rows have the size of their columns",
                    Setting::RowBytes
                ),
                Ok(all) => all.misfit(Columns::of(self.topology()))?,
            };
            Some(message!("the query {}: {}", quoted(&job.name), problem))
        })
    }

    /// Its queries, each with its name, policy and sink settled.
    pub fn queries(&self) -> Vec<Query> {
        let query =
            |(record, policy): (&QueryRecord, _)| Query::stored(record.clone()).policy(policy);
        self.records.iter().zip(&self.policies).map(query).collect()
    }

    /// The nodes and their network, with any changes that repairs have made.
    pub fn topology(&self) -> &Topology {
        &self.scenario().topology
    }

    /// The file that the scenario was read from.
    pub fn file(&self) -> &ScenarioFile {
        &self.file
    }

    /// What the queries' rates assume, a sentence each.
    pub fn notes(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let notes = self.jobs.iter().flat_map(|job| &job.query.notes).map(String::as_str);
        notes.filter(|note| seen.insert(*note)).collect()
    }

    /// The name of the queries' policy, or `mixed`.
    pub(crate) fn policy_name(&self) -> &str {
        let mut names = self.policies.iter().map(Policy::name);
        names.next().filter(|first| names.all(|name| name == *first)).unwrap_or("mixed")
    }

    pub(crate) fn scenario(&self) -> &Scenario {
        self.changed.as_deref().unwrap_or_else(|| Contents::of(&self.file).scenario())
    }
}
