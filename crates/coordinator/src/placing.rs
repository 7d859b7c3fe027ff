//! Places one request on what the running queries leave free. It changes nothing.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use tributary_engine::{Catalog, ExecutionPlan, PlaceOptions, PlanFile, Strategy, internal, place};
use tributary_model::{Limits, NodeId};

use crate::books::Books;
use crate::network::Network;
use crate::placed::{JudgedTree, Outcome, Placed};
use crate::problem::{Problem, Result, bad_input};
use crate::request::{Compiled, PlanRequest};
use crate::views::Moves;

/// What a placement has to work with.
pub(crate) struct Site<'a> {
    pub(crate) network: &'a Arc<Network>,
    pub(crate) topology_revision: u64,
    pub(crate) policies: &'a Catalog,
    pub(crate) books: &'a Books,
    pub(crate) limits: Limits,
}

impl Site<'_> {
    /// A query, or without one the tree.
    pub(crate) fn place(&self, request: &PlanRequest) -> Result<Placed> {
        if request.query.is_some() { self.place_query(request) } else { self.place_tree(request) }
    }

    pub(crate) fn place_query(&self, request: &PlanRequest) -> Result<Placed> {
        let started = Instant::now();
        let Compiled { workload, strategy, strategy_name } = self.compile_on_rest(request)?;
        let plan = workload.place(&self.options(request, strategy));
        self.judged(plan.map_err(|error| self.amid_others(error.into()))?, strategy_name, started)
    }

    /// Carries an old plan over, and moves only what must move.
    pub(crate) fn repair(&self, request: &PlanRequest, old: &PlanFile) -> Result<(Placed, Moves)> {
        let started = Instant::now();
        let Compiled { workload, strategy, strategy_name } = self.compile_on_rest(request)?;
        let strategy = if strategy == Strategy::Optimal { Strategy::Wedge } else { strategy };
        let carried = workload.place_from(old, &self.options(request, strategy));
        let (plan, moves) = carried.map_err(|error| self.amid_others(error.into()))?;
        Ok((self.judged(plan, strategy_name, started)?, Moves::of(&moves)))
    }

    /// An old plan as it is, if it is still valid and still fits.
    pub(crate) fn keep(&self, request: &PlanRequest, old: &PlanFile) -> Option<Placed> {
        let compiled = request.compile(self.network, self.policies).ok()?;
        let plan = compiled.workload.check(old, self.limits).ok();
        let plan = plan.filter(|plan| plan.report().is_valid())?;
        let placed = self.placed(Outcome::Query(Box::new(plan)), compiled.strategy_name);
        self.admits(&placed).then_some(placed)
    }

    pub(crate) fn admits(&self, placed: &Placed) -> bool {
        Arc::ptr_eq(self.network, &placed.network)
            && self.books.admit(&placed.reservation, &self.network.live, &self.limits)
    }

    fn place_tree(&self, request: &PlanRequest) -> Result<Placed> {
        let (started, Network { workload, sink, .. }) = (Instant::now(), &**self.network);
        let strategy = request.strategy_without_query(self.policies)?;
        let sink = request.sink.as_ref().or(sink.as_ref()).map(String::as_str);
        let sink = internal::sink(workload, sink).map_err(bad_input)?;
        let placement = place(workload.topology(), sink, &self.options(request, strategy))?;
        let placement = placement.read_with(workload.file().table().options().clone());
        let (tree, report) = (placement.tree().clone(), placement.report().clone());
        let judged = JudgedTree { tree, report, options: internal::options_of(&placement) };
        let placed = self.placed(Outcome::Tree(Box::new(judged)), strategy.name().to_owned());
        let (seconds, warnings) = (started.elapsed().as_secs_f64(), placement.warnings().to_vec());
        Ok(Placed { seconds, warnings, ..placed })
    }

    fn options(&self, request: &PlanRequest, strategy: Strategy) -> PlaceOptions {
        PlaceOptions::new().strategy(strategy).limits(self.limits).seed(request.seed.unwrap_or(0))
    }

    fn compile_on_rest(&self, request: &PlanRequest) -> Result<Compiled> {
        let compiled = request.compile(self.network, self.policies)?;
        let rest = self.books.rest_of(&self.network.live, &self.limits)?;
        Ok(Compiled { workload: internal::moved_to(&compiled.workload, rest), ..compiled })
    }

    /// The planner saw only the rest, so its figures are not the topology's.
    fn amid_others(&self, mut problem: Problem) -> Problem {
        if let Some(refusal) = problem.refusal.as_mut().filter(|_| !self.books.is_empty()) {
            problem.message += " (of what the running queries leave free)";
            refusal.remedy += " Or stop another query.";
        }
        problem
    }

    fn judged(&self, plan: ExecutionPlan, strategy: String, started: Instant) -> Result<Placed> {
        let warnings = plan.warnings().to_vec();
        let plan = match self.books.is_empty() {
            true => plan,
            false => internal::judged_on(plan, &self.network.workload)?,
        };
        let placed = self.placed(Outcome::Query(Box::new(plan)), strategy);
        Ok(Placed { seconds: started.elapsed().as_secs_f64(), warnings, ..placed })
    }

    fn placed(&self, outcome: Outcome, strategy: String) -> Placed {
        let (reservation, hosts) = match &outcome {
            Outcome::Query(plan) => (Books::of(internal::view(plan).flows), hosts(plan)),
            Outcome::Tree(_) => Default::default(),
        };
        Placed {
            network: self.network.clone(),
            topology_revision: self.topology_revision,
            strategy,
            seconds: 0.0,
            warnings: Vec::new(),
            outcome,
            reservation,
            hosts,
            atlas: OnceLock::new(),
        }
    }
}

fn hosts(plan: &ExecutionPlan) -> Vec<NodeId> {
    let topology = plan.workload().topology();
    let mut is_host = vec![false; topology.node_count()];
    internal::view(plan)
        .plan
        .operators()
        .iter()
        .for_each(|operator| is_host[operator.node.index()] = true);
    topology.nodes().filter(|node| is_host[node.index()]).collect()
}
