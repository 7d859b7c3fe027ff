//! Several plans for the same queries, set side by side.

use serde::Serialize;
use tributary_model::text::counted;
use tributary_model::{Limits, PlanMetrics, PlanReport, Violation};

use super::Measure;
use super::{MEASURES, poster};
use crate::picture::chart::rounded;
use crate::picture::comparison::{Status, limits_in_words};
use crate::query_plan::QueryPlan;

/// One policy's result, or one plan from a file.
#[derive(Clone, Debug, Serialize)]
pub struct PlanEntry {
    /// The policy, or the name that the user gave the plan.
    pub name: String,
    /// The file that the plan or the policy was read from.
    pub file: Option<String>,
    /// How it fared.
    pub status: Status,
    /// The keys of the [`MEASURES`] on which no valid plan beats it, and some valid plan is worse.
    pub best: Vec<&'static str>,
    /// The judge's figures.
    pub metrics: Option<PlanMetrics>,
    /// The rules that the plan breaks.
    pub violations: Vec<Violation>,
    /// Why there is no plan.
    pub reason: Option<String>,
    /// What else to know.
    pub notes: Vec<String>,
    /// How long it took to make the plan and judge it.
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub(super) picture: Option<String>,
}

impl PlanEntry {
    /// An entry without a plan.
    pub fn absent(name: &str, status: Status, reason: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            file: None,
            status,
            best: Vec::new(),
            metrics: None,
            violations: Vec::new(),
            reason,
            notes: Vec::new(),
            seconds: None,
            picture: None,
        }
    }

    /// An entry with the judge's verdict, and with a picture for the report if `drawn` is given.
    pub fn judged(name: &str, report: &PlanReport, drawn: Option<QueryPlan>) -> Self {
        let status = Status::judged(report.is_valid(), report.metrics().is_some());
        Self {
            metrics: report.metrics().cloned(),
            violations: report.violations().to_vec(),
            picture: drawn.map(|view| poster(&QueryPlan { strategy: name, ..view })),
            ..Self::absent(name, status, None)
        }
    }

    /// Each of the [`MEASURES`] and then the time, as text and with whether it is the best.
    pub fn cells(&self) -> Option<Vec<(String, bool)>> {
        let metrics = self.metrics.as_ref()?;
        let figures = MEASURES.iter().map(|it| (it.show(metrics), self.best.contains(&it.key)));
        let time = self.seconds.map_or_else(|| "–".to_owned(), rounded);
        Some(figures.chain([(time, false)]).collect())
    }

    /// The reason, the violations and the notes, a sentence each.
    pub fn remarks(&self) -> Vec<String> {
        let violations = self.violations.iter().map(Violation::to_string);
        self.reason.iter().cloned().chain(violations).chain(self.notes.iter().cloned()).collect()
    }
}

/// Several plans for the same queries on one topology, under the same limits.
#[derive(Clone, Debug, Serialize)]
pub struct PlanComparison {
    /// The topology's file.
    pub topology: String,
    /// How many nodes it has.
    pub node_count: usize,
    /// How many queries each plan serves.
    pub query_count: usize,
    /// The seed of every policy.
    pub seed: u64,
    /// The rules by which every plan was judged.
    pub limits: Limits,
    /// The plans, and the policies that made none.
    pub entries: Vec<PlanEntry>,
}

impl PlanComparison {
    /// The titles of an entry's [`cells`](PlanEntry::cells).
    pub fn titles() -> impl Iterator<Item = &'static str> {
        MEASURES.iter().map(|measure| measure.title).chain(["time (s)"])
    }

    /// Puts the valid entries first, and marks what each is best on.
    #[must_use]
    pub fn marked(mut self) -> Self {
        self.entries.sort_by_key(|entry| entry.status);
        let valid = self.entries.iter().take_while(|entry| entry.status == Status::Valid);
        let valid: Vec<PlanMetrics> = valid.filter_map(|entry| entry.metrics.clone()).collect();
        for (entry, own) in self.entries.iter_mut().zip(&valid) {
            entry.best = Measure::won_by(own, &valid);
        }
        self
    }

    /// What all entries have in common, in one line.
    pub fn setting(&self) -> String {
        let queries = match self.query_count {
            1 => "1 query".to_owned(),
            several => format!("{} queries", tributary_model::text::count(several)),
        };
        let first = format!("{}, {queries}, seed {}", counted(self.node_count, "node"), self.seed);
        [first].into_iter().chain(limits_in_words(&self.limits)).collect::<Vec<_>>().join(", ")
    }
}
