//! What a plan file says of a query.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::Requirements;
use tributary_model::query::Query;
use tributary_model::wording::quoted;

use crate::PolicyFile;

/// All that is needed to compile a query again, and the steps that this must give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "a query")]
pub struct QueryRecord {
    /// What messages call it.
    pub name: Option<String>,
    /// Its text.
    #[serde(rename = "query")]
    pub sql: String,
    /// The policy that placed it; none under `optimal`.
    pub policy: Option<PolicyFile>,
    /// From a kind of operator or a step's number to a node or `tier:NAME`.
    pub pins: BTreeMap<String, String>,
    /// The share of rows that its filters pass, if that was set.
    pub selectivity: Option<f64>,
    /// The id of the sink's node.
    pub sink: Option<String>,
    /// Whether `sink` counts although `INTO` may say otherwise.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overrides_into: bool,
    /// Its own objective and rules.
    #[serde(flatten)]
    pub requirements: Requirements,
    /// A file may leave them out.
    pub steps: Vec<StepRecord>,
}

/// A logical operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a step")]
pub struct StepRecord {
    /// The kind of an operator that does all of it.
    pub kind: String,
    /// What it does, as SQL.
    #[serde(default)]
    pub text: String,
    /// The positions of the steps that it reads.
    #[serde(default)]
    pub inputs: Vec<usize>,
    /// Rows per second, over all its instances.
    #[serde(default)]
    pub rate: f64,
}

impl QueryRecord {
    /// This record with the text and the steps of a query.
    #[must_use]
    pub fn describing(self, query: &Query) -> Self {
        let steps = query.steps.iter().enumerate().map(|(position, step)| StepRecord {
            kind: step.operation.kind().name().to_owned(),
            text: query.describe(position),
            inputs: step.inputs.clone(),
            rate: step.rate,
        });
        Self { sql: query.sql.clone(), steps: steps.collect(), ..self }
    }

    /// Where the steps of this record differ from those that its SQL gives now.
    ///
    /// Rates follow the scenario, and the wording of a text may change between releases, so neither
    /// counts.
    pub fn mismatch(&self, now: &Self) -> Option<String> {
        let (stored, now) = (&self.steps, &now.steps);
        let differs = |(a, b): (&StepRecord, &StepRecord)| a.kind != b.kind || a.inputs != b.inputs;
        let show = |step: &StepRecord| format!("{} of {:?}", quoted(&step.kind), step.inputs);
        if let Some(at) = stored.iter().zip(now).position(differs) {
            let (was, is) = (show(&stored[at]), show(&now[at]));
            return Some(format!("its step {at} is a {was} in the plan, and a {is} in its SQL"));
        }
        let (was, is) = (stored.len(), now.len());
        (was > 0 && was != is)
            .then(|| format!("it has {was} steps in the plan, and {is} in its SQL"))
    }
}
