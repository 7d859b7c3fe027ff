//! Places one request on what the running queries leave free. It changes nothing.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use tributary_engine::{
    Catalog, PlaceOptions, PlanFile, Problem, Query, Solution, Strategy, Workload, sharing,
};
use tributary_formats::PlanOutput;
use tributary_governor::Policy;
use tributary_model::{Figures, Limits, NodeId, Required, message};

use super::{Compiled, Network, Placed, PlanRequest, Reservations};
use crate::error::{ApiError, Code, Result, bad_input};

/// What a placement has to work with.
pub(crate) struct PlacementContext<'a> {
    pub(crate) network: &'a Arc<Network>,
    pub(crate) topology_revision: u64,
    pub(crate) policies: &'a Catalog,
    pub(crate) reserved: &'a Reservations,
    pub(crate) limits: Limits,
    /// Whether a refusal is worth the tries that find an amount for its remedy.
    pub(crate) advises: bool,
}

impl PlacementContext<'_> {
    /// The plain aggregation tree, afresh or by repairing an `earlier` one.
    pub(crate) fn place_tree(
        &self,
        request: &PlanRequest,
        earlier: Option<&Placed>,
    ) -> Result<Placed> {
        let started = Instant::now();
        let Compiled { problem, strategy, strategy_name } =
            request.tree(self.network, self.policies)?;
        let asked = request
            .requirements()
            .and(&self.limits.requirements)
            .map_err(|it| Code::BadInput.saying(it))?;
        let limits = request.limits.unwrap_or_default().within(self.limits).requirements(asked);
        limits.problem().map_or(Ok(()), |it| Err(bad_input(it)))?;
        problem.misfit(limits).map_or(Ok(()), |it| Err(Code::BadInput.saying(it)))?;
        let options = self.options(request, strategy).limits(limits);
        let Some(earlier) = earlier else {
            return self.judged(problem.place(&options)?, strategy_name, started);
        };
        let (tree, repair) = problem.tree_after(&earlier.solution, &options)?;
        Ok(Placed {
            moved_count: Some(repair.moved.len()),
            ..self.judged(tree, strategy_name, started)?
        })
    }

    pub(crate) fn place_query(&self, request: &PlanRequest) -> Result<Placed> {
        let started = Instant::now();
        let Compiled { problem, strategy, strategy_name } = self.compile_on_rest(request)?;
        let plan = problem.place(&self.options(request, strategy));
        let placed = self.judged(
            plan.map_err(|error| self.amid_others(error.into()))?,
            strategy_name,
            started,
        )?;
        placed.review.note(self.topology_revision, None);
        Ok(placed)
    }

    /// A fresh plan for the queries of an earlier one, with the seed and the tree strategy of one's request.
    pub(super) fn afresh(&self, request: &PlanRequest, queries: &Workload) -> Result<Placed> {
        let Compiled { strategy, strategy_name, .. } =
            request.compile(self.network, self.policies)?;
        let on_rest =
            Problem::from(queries.clone()).on(self.reserved.rest_of(self.network, &self.limits)?);
        let started = Instant::now();
        self.judged(on_rest.place(&self.options(request, strategy))?, strategy_name, started)
    }

    /// A query's figures under a policy that the catalog need not have.
    pub(crate) fn figures_under(&self, request: &PlanRequest, policy: &Policy) -> Option<Figures> {
        let Compiled { problem, strategy, strategy_name } = self.compile_on_rest(request).ok()?;
        let problem = Problem { workload: problem.workload.under(policy), ..problem };
        let solution = problem.place(&self.options(request, strategy)).ok()?;
        Some(self.judged(solution, strategy_name, Instant::now()).ok()?.solution.figures())
    }

    /// Carries an old plan over, and moves only what must move.
    pub(crate) fn repair(&self, request: &PlanRequest, old: &PlanFile) -> Result<Placed> {
        self.repair_all(
            request,
            request.compile(self.network, self.policies)?.problem.workload,
            old,
        )
    }

    /// The same for a plan of several queries, with the seed and the tree strategy of one's request.
    pub(super) fn repair_all(
        &self,
        request: &PlanRequest,
        queries: Workload,
        old: &PlanFile,
    ) -> Result<Placed> {
        let started = Instant::now();
        let Compiled { strategy, strategy_name, .. } =
            request.compile(self.network, self.policies)?;
        let strategy = if strategy == Strategy::Optimal { Strategy::Wedge } else { strategy };
        let on_rest =
            Problem::from(queries).on(self.reserved.rest_of(self.network, &self.limits)?);
        let carried = on_rest.workload.place_from(old, &self.options(request, strategy));
        let (plan, _) = carried.map_err(|error| self.amid_others(error.into()))?;
        self.judged(Solution::Plan(plan), strategy_name, started)
    }

    /// An old plan as it is, if it is still valid and still fits.
    pub(crate) fn keep(&self, request: &PlanRequest, old: &PlanFile) -> Option<Placed> {
        let compiled = request.compile(self.network, self.policies).ok()?;
        self.keep_all(compiled.problem.workload, old, compiled.strategy_name)
    }

    pub(super) fn keep_all(
        &self,
        queries: Workload,
        old: &PlanFile,
        strategy: String,
    ) -> Option<Placed> {
        let plan = queries.check(old, self.limits).ok().filter(|plan| plan.report().is_valid())?;
        let placed = self.placed(Solution::Plan(plan), strategy);
        self.admits(&placed).then_some(placed)
    }

    pub(crate) fn admits(&self, placed: &Placed) -> bool {
        self.reserved.admit(&placed.reservation, &placed.network, &self.limits)
    }

    /// The queries of an earlier plan on this network, each by itself.
    pub(super) fn compile_each(&self, queries: Vec<Query>) -> Option<Vec<Workload>> {
        queries
            .into_iter()
            .map(|it| self.network.workload.with_queries(&[it], self.policies).ok())
            .collect()
    }

    /// A placement on this network in place of its own. `plan` is its file.
    pub(super) fn carried(&self, placed: &Placed, plan: &PlanFile) -> Option<Placed> {
        let jobs = self.compile_each(plan.queries())?;
        let judged = sharing::joint(jobs.first()?, &jobs[1..]).check(plan, self.limits).ok()?;
        let (seconds, warnings, review) =
            (placed.seconds, placed.warnings.clone(), placed.review.clone());
        Some(Placed {
            seconds,
            warnings,
            review,
            ..self.placed(Solution::Plan(judged), placed.strategy.clone())
        })
    }

    pub(super) fn options(&self, request: &PlanRequest, strategy: Strategy) -> PlaceOptions {
        let options = PlaceOptions::new().strategy(strategy).limits(self.limits);
        options.seed(request.seed.unwrap_or(0)).skip_advice(!self.advises)
    }

    pub(super) fn compile_on_rest(&self, request: &PlanRequest) -> Result<Compiled> {
        let compiled = request.compile(self.network, self.policies)?;
        compiled.problem.misfit(self.limits).map_or(Ok(()), |it| Err(Code::BadInput.saying(it)))?;
        let rest = self.reserved.rest_of(self.network, &self.limits)?;
        Ok(Compiled { problem: compiled.problem.on(rest), ..compiled })
    }

    /// The planner saw only what is free, so its figures are not those of the whole topology.
    fn amid_others(&self, mut problem: ApiError) -> ApiError {
        if let Some(refusal) = problem.refusal.as_mut().filter(|_| !self.reserved.is_empty()) {
            problem.message =
                message!("{} (of what the running queries leave free)", problem.message);
            refusal.remedy = message!("{} Or stop another query.", refusal.remedy.clone());
        }
        problem
    }

    fn judged(&self, solution: Solution, strategy: String, started: Instant) -> Result<Placed> {
        let warnings = solution.warnings().to_vec();
        let solution = if self.reserved.is_empty() {
            solution
        } else {
            solution.judged_on(&self.network.workload)?
        };
        let placed = self.placed(solution, strategy);
        Ok(Placed { seconds: started.elapsed().as_secs_f64(), warnings, ..placed })
    }

    pub(super) fn placed(&self, solution: Solution, strategy: String) -> Placed {
        let (reservation, hosts) = solution
            .plan()
            .map(|it| (Reservations::of(it.flows, self.network), hosts(&it)))
            .unwrap_or_default();
        Placed {
            network: self.network.clone(),
            topology_revision: self.topology_revision,
            strategy,
            seconds: 0.0,
            warnings: Vec::new(),
            solution,
            moved_count: None,
            reservation,
            hosts,
            map_index: OnceLock::new(),
            review: Default::default(),
        }
    }
}

fn hosts(view: &PlanOutput) -> Vec<NodeId> {
    let mut is_host = vec![false; view.scenario.topology.node_count()];
    view.plan.operators().iter().for_each(|operator| is_host[operator.node.index()] = true);
    view.scenario.topology.nodes().filter(|node| is_host[node.index()]).collect()
}
