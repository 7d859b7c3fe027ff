//! Runs the planner, and distrusts what it returns.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use tributary_formats::{PlanFormat, PlanOptions, PlanOutput};
use tributary_governor as governor;
use tributary_governor::{Planned, PlanningTask, Prior, Running};
use tributary_model::{
    Columns, Failure, Flows, Limits, NodeId, OperatorKind, Plan, PlanMetrics, PlanReport, Request,
    Required, check_plan,
};

use super::Workload;
use crate::device::CPU;
use crate::strategy::places_queries;
use crate::{PlaceError, PlaceOptions, Strategy, policies};

/// Queries, with every operator on a node, that the judge has checked.
#[derive(Clone, Debug)]
pub struct ExecutionPlan {
    pub(crate) workload: Workload,
    pub(crate) plan: Plan,
    /// It has metrics.
    report: PlanReport,
    pub(crate) strategy: String,
    pub(crate) options: PlanOptions,
    warnings: Vec<String>,
    proven_optimal: bool,
}

/// One instance of an operator.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlacedOperator<'a> {
    /// What it does.
    pub kind: OperatorKind,
    /// Where it runs.
    pub node: NodeId,
    /// The positions of the operators that it reads.
    pub inputs: &'a [u32],
    /// The rows per second that it emits.
    pub rate: f64,
}

impl Workload {
    /// Places every query under its policy, within the limits that all of them share.
    ///
    /// The options' strategy places the trees of the rule `aggregation-tree`, and is `wedge` or
    /// `nemo-sgd`. Or it is `optimal`, which sets the policies aside.
    pub fn place(&self, options: &PlaceOptions) -> Result<ExecutionPlan, PlaceError> {
        self.run(None, options)
    }

    pub(crate) fn run(
        &self,
        prior: Option<Prior>,
        options: &PlaceOptions,
    ) -> Result<ExecutionPlan, PlaceError> {
        let planner = match options.strategy {
            Strategy::Optimal => governor::optimal,
            _ if options.skip_advice => governor::place_without_advice,
            _ => governor::place,
        };
        self.planned(prior, self, options, planner)
    }

    /// Places the last query on this scenario, and judges the plan of all on that of `whole`.
    pub(crate) fn run_beside(
        &self,
        running: Running,
        whole: &Self,
        options: &PlaceOptions,
    ) -> Result<ExecutionPlan, PlaceError> {
        self.planned(None, whole, options, |task| governor::place_beside(task, running))
    }

    fn planned(
        &self,
        prior: Option<Prior>,
        judged_on: &Self,
        options: &PlaceOptions,
        planner: impl FnOnce(&PlanningTask) -> Result<Planned, Failure>,
    ) -> Result<ExecutionPlan, PlaceError> {
        if let Some(problem) = self.objection(prior.is_some(), options) {
            return Err(PlaceError::Unsuitable(problem));
        }
        let (is_optimal, is_repair) = (options.strategy == Strategy::Optimal, prior.is_some());
        let first_tree = OnceLock::new();
        let tree = |request: &Request| {
            let outcome = options.strategy.run(request, options)?;
            first_tree.get_or_init(|| (outcome.device, outcome.settings));
            Ok(outcome.placed)
        };
        let task = PlanningTask {
            scenario: self.scenario(),
            jobs: &self.jobs,
            policies: &self.policies.iter().collect::<Vec<_>>(),
            limits: options.limits,
            seed: options.seed,
            tree: &tree,
            tree_is_wedge: options.strategy == Strategy::Wedge,
            prior,
            time_limit: options.time_for_proof(),
            progress: &|step: &dyn Display| options.tell(step),
        };
        let Planned { plan, warnings, proven_optimal } = planner(&task).map_err(PlaceError::of)?;

        let (device, mut settings) =
            first_tree.into_inner().unwrap_or_else(|| (CPU.to_owned(), serde_json::json!({})));
        let (workload, strategy) = if is_optimal {
            settings["proven_optimal"] = proven_optimal.into();
            (self.clone().without_policies(), Strategy::Optimal.name())
        } else {
            settings["tree_strategy"] = options.strategy.name().into();
            (self.clone(), if is_repair { "repair" } else { self.policy_name() })
        };
        let workload = Self { changed: judged_on.changed.clone(), ..workload };
        options.tell(&"judging the plan");
        let stored =
            PlanOptions { seed: options.seed, device, settings, ..self.options(options.limits) };
        let valid = ExecutionPlan::valid(workload, plan, strategy, stored)?;
        // The worst failure is that of all queries together, so it says nothing of one's share among several.
        let required = match &self.jobs[..] {
            [job] => job.required(&options.limits).unwrap_or_default(),
            _ => Default::default(),
        };
        let (nodes, metrics) = (Columns::of(self.topology()), valid.metrics());
        let doubts = required.doubts(nodes, &metrics.footprint, metrics.sources);
        let warnings = warnings.iter().chain(&doubts).map(ToString::to_string).collect();
        Ok(ExecutionPlan { warnings, proven_optimal, ..valid })
    }

    pub(super) fn objection(&self, is_repair: bool, options: &PlaceOptions) -> Option<String> {
        match options.strategy {
            _ if self.jobs.is_empty() => Some("there is no query to place".to_owned()),
            Strategy::Optimal if is_repair => {
                Some("optimal places afresh; a policy can start from an old plan".to_owned())
            }
            Strategy::Optimal if self.jobs.iter().any(|it| it.required(&options.limits).is_ok_and(|it| !it.are_plain())) => {
                Some("optimal knows only latency, and no rule about raw rows or shares; use a policy".to_owned())
            }
            suitable if places_queries(suitable) => options.limits.problem().or_else(|| Some(self.misfit(&options.limits)?.to_string())),
            other => Some(format!(
                "{other} is a baseline for one aggregation tree, and knows no other operator; place queries with a policy, wedge, nemo-sgd or optimal, or place the tree alone (--no-query, or a request without a query)"
            )),
        }
    }

    /// What a plan says of how the files were read, and of the first query's sink.
    pub(crate) fn options(&self, limits: Limits) -> PlanOptions {
        let sink = self.records.first().and_then(|record| record.sink.clone()).unwrap_or_default();
        let table = self.file.table().options().clone();
        PlanOptions { sink, limits, table, ..PlanOptions::default() }
    }

    fn without_policies(mut self) -> Self {
        if let Ok(stand_in) = policies::built_in().find(policies::LIKE_OPTIMAL) {
            self.policies.fill(stand_in.clone());
        }
        self.records.iter_mut().for_each(|record| record.policy = None);
        self
    }
}

impl ExecutionPlan {
    /// The error is the report of a plan that gives a wrong result, and so has no figures.
    pub(crate) fn judged(
        workload: Workload,
        plan: Plan,
        strategy: &str,
        options: PlanOptions,
    ) -> Result<Self, PlanReport> {
        let report = check_plan(workload.scenario(), &workload.jobs, &plan, &options.limits);
        if report.metrics().is_none() {
            return Err(report);
        }
        let (strategy, warnings) = (strategy.to_owned(), Vec::new());
        Ok(Self { workload, plan, report, strategy, options, warnings, proven_optimal: false })
    }

    /// Judges a plan that Tributary made, which must break no limit.
    pub(crate) fn valid(
        workload: Workload,
        plan: Plan,
        strategy: &str,
        options: PlanOptions,
    ) -> Result<Self, PlaceError> {
        match Self::judged(workload, plan, strategy, options) {
            Ok(judged) if judged.report.is_valid() => Ok(judged),
            Ok(Self { report, .. }) | Err(report) => Err(PlaceError::rejected(report.violations())),
        }
    }

    /// The scenario and the queries.
    pub fn workload(&self) -> &Workload {
        &self.workload
    }

    /// Every operator, each after those that it reads. Its position is its `id` in the plan's JSON.
    pub fn operators(&self) -> impl ExactSizeIterator<Item = PlacedOperator<'_>> {
        let rates = &self.view().flows.rate;
        self.plan.operators().iter().enumerate().map(|(number, operator)| PlacedOperator {
            kind: self.plan.role(number).kind,
            node: operator.node,
            inputs: self.plan.inputs(number),
            rate: rates[number],
        })
    }

    /// The judge's verdict. Only a plan from [`Workload::check`] can break a limit.
    pub fn report(&self) -> &PlanReport {
        &self.report
    }

    /// The judge's figures.
    pub fn metrics(&self) -> &PlanMetrics {
        self.view().metrics
    }

    /// Whether `optimal` proved that no valid plan has a lower mean latency.
    pub fn is_proven_optimal(&self) -> bool {
        self.proven_optimal
    }

    /// What to know about how the plan came about.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Writes the plan as JSON, its used links as CSV, or a picture of it.
    pub fn write(&self, format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
        tributary_render::write_plan(&self.view(), format, out)
    }

    /// Writes one CSV row per node: its operators, where it sends, and what it uses of its limits.
    pub fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        self.view().write_nodes(out)
    }

    pub(crate) fn view(&self) -> PlanOutput<'_> {
        let Self { workload, plan, report, strategy, options, .. } = self;
        let (metrics, flows) =
            report.metrics().zip(Flows::of(report)).expect("it was checked when it was judged");
        let (scenario, jobs, records) = (workload.scenario(), &workload.jobs, &workload.records);
        PlanOutput { scenario, jobs, records, plan, report, metrics, flows, strategy, options }
    }
}

impl<'a> From<&'a ExecutionPlan> for PlanOutput<'a> {
    fn from(plan: &'a ExecutionPlan) -> Self {
        plan.view()
    }
}
