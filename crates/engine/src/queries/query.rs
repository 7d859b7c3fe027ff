//! A query as its author gives it.

use std::sync::Arc;

use tributary_formats::{Contents, QueryRecord, QuerySpec, ScenarioFile};
use tributary_governor::Policy;
use tributary_model::Requirements;
use tributary_text::decode::decode_text;

use crate::policies;
use crate::query_error::QueryError;

/// A query's SQL, and what its author says about placing it.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) record: QueryRecord,
    /// The name of its policy in a catalog. It counts before the record's.
    pub(crate) policy_name: Option<String>,
    /// The longer text that it was cut from, and the byte at which it starts there.
    pub(crate) script: Option<(Arc<Script>, usize)>,
}

#[derive(Debug)]
pub(crate) struct Script {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Query {
    /// A query under the policy `hierarchical`. Its text is read by
    /// [`Workload::with_queries`](super::Workload::with_queries).
    pub fn new(sql: impl Into<String>) -> Self {
        Self::stored(QueryRecord { sql: sql.into(), ..QueryRecord::default() })
    }

    pub(crate) fn stored(record: QueryRecord) -> Self {
        Self { record, policy_name: None, script: None }
    }

    /// The queries that a scenario brings.
    pub fn all_in(file: &ScenarioFile) -> Vec<Self> {
        let query = |spec: &QuerySpec| {
            let QuerySpec { sql, name, strategy, selectivity, pins, requirements, .. } =
                spec.clone();
            let record = QueryRecord {
                sql,
                name,
                selectivity,
                pins,
                requirements,
                ..QueryRecord::default()
            };
            Self { policy_name: strategy, ..Self::stored(record) }
        };
        Contents::of(file).queries.iter().map(query).collect()
    }

    /// The queries of a text in which `;` separates them. `name` stands for it in messages.
    pub fn script(name: &str, bytes: Vec<u8>) -> Result<Vec<Self>, QueryError> {
        let is_blank = bytes.trim_ascii().is_empty();
        let text = if is_blank { Ok(String::new()) } else { decode_text(name, bytes) };
        let text = text.map_err(QueryError::new)?;
        let script = Arc::new(Script { name: name.to_owned(), text });
        let parts = tributary_sql::split(&script.text);
        let parts = parts.map_err(|error| QueryError::in_sql(name, &error))?;
        if parts.is_empty() {
            return Err(QueryError::new(format!("{name} holds no query")));
        }
        let query = |(start, sql)| Self { script: Some((script.clone(), start)), ..Self::new(sql) };
        Ok(parts.into_iter().map(query).collect())
    }

    /// Its text.
    pub fn sql(&self) -> &str {
        &self.record.sql
    }

    /// What messages and plans call it. The default is `q` and its position, from 0.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.record.name = Some(name.into());
        self
    }

    /// The policy that places it.
    #[must_use]
    pub fn policy(mut self, policy: &Policy) -> Self {
        (self.record.policy, self.policy_name) = (Some(policies::record(policy)), None);
        self
    }

    /// Makes every step of a kind (`filter`, `project`, `union`, `join` or `aggregate`), or the one
    /// step with a number, run at `place`: a node's id, or `tier:NAME`.
    #[must_use]
    pub fn pin(mut self, steps: impl Into<String>, place: impl Into<String>) -> Self {
        self.record.pins.insert(steps.into(), place.into());
        self
    }

    /// The share of rows, from 0 to 1, that each of its filters is taken to pass; 0.5 by default.
    #[must_use]
    pub fn selectivity(mut self, share: f64) -> Self {
        self.record.selectivity = Some(share);
        self
    }

    /// Its objective and its rules. Those of its policy, its scenario and the limits hold too.
    #[must_use]
    pub fn requirements(mut self, requirements: Requirements) -> Self {
        self.record.requirements = requirements;
        self
    }

    /// The node, or the scenario's sink, that gets its result, whatever `INTO` says.
    ///
    /// Without either, it is the node that all sinks are on, or else the node named `sink`.
    #[must_use]
    pub fn sink(mut self, name: impl Into<String>) -> Self {
        (self.record.sink, self.record.overrides_into) = (Some(name.into()), true);
        self
    }

    /// What it asks. One from [`Workload::queries`](crate::Workload::queries) also has the rules of its policy and its scenario.
    pub fn required(&self) -> Requirements {
        self.record.requirements
    }

    /// Takes what this query leaves open from an earlier one.
    pub(crate) fn or(mut self, earlier: &Self) -> Self {
        if self.policy_name.is_none() && self.record.policy.is_none() {
            self.policy_name.clone_from(&earlier.policy_name);
        }
        let (own, earlier) = (&mut self.record, earlier.record.clone());
        own.policy = own.policy.take().or(earlier.policy);
        own.selectivity = own.selectivity.or(earlier.selectivity);
        own.requirements =
            tributary_model::Required::after(&own.requirements, &earlier.requirements);
        if own.pins.is_empty() {
            own.pins = earlier.pins;
        }
        if own.sink.is_none() && earlier.overrides_into {
            (own.sink, own.overrides_into) = (earlier.sink, true);
        }
        self
    }
}
