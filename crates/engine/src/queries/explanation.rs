//! Why a plan is as it is.

use serde::Serialize;
use tributary_governor as governor;
use tributary_governor::{Explainer, Explanation, RouteExplanation};
use tributary_model::{Flows, OperatorKind};

use super::ExecutionPlan;
use crate::Strategy;

/// The reasons behind a plan's operators and routes, or behind a sample of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// Operators that take a slot, ordered by query and step.
    pub operators: Vec<Decision<Explanation>>,
    /// How many more of those there are.
    pub more_operators: usize,
    /// Sources with their routes. One that sends two copies is there twice.
    pub routes: Vec<Decision<RouteExplanation>>,
    /// How many more sources there are.
    pub more_routes: usize,
}

/// An operator, and the reasons for what was decided about it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Decision<T> {
    /// Its position among the plan's operators.
    pub id: usize,
    /// What it does.
    pub kind: OperatorKind,
    /// The id of its node.
    pub node: String,
    /// The name of the first query that it serves.
    pub query_name: String,
    /// Its step in that query.
    pub step: usize,
    /// That step, as SQL.
    pub text: String,
    /// The reasons.
    pub why: T,
}

impl ExecutionPlan {
    /// Explains at most `most` operators, and the routes of as many sources. If there are more,
    /// each step gets its turn before any gets another.
    pub fn explain(&self, most: usize) -> Explained {
        let explainer = explainer(self, self.view().flows);
        let (operators, more_operators) =
            self.decisions(most, OperatorKind::takes_slot, |id| vec![explainer.operator(id)]);
        let (routes, more_routes) =
            self.decisions(most, |kind| kind == OperatorKind::Source, |id| explainer.route(id));
        Explained { operators, more_operators, routes, more_routes }
    }

    /// Also returns how many it has left out.
    fn decisions<T>(
        &self,
        most: usize,
        is_wanted: fn(OperatorKind) -> bool,
        why: impl Fn(usize) -> Vec<T>,
    ) -> (Vec<Decision<T>>, usize) {
        let (plan, workload) = (&self.plan, &self.workload);
        let (mut turns, mut chosen) = (vec![0; plan.roles.len()], Vec::new());
        for (id, operator) in plan.operators().iter().enumerate() {
            let turn = &mut turns[operator.role as usize];
            if is_wanted(plan.role(id).kind) {
                chosen.extend((*turn < most).then_some((*turn, id)));
                *turn += 1;
            }
        }
        chosen.sort_unstable();
        chosen.truncate(most);
        chosen.sort_by_key(|&(_, id)| (plan.role(id).duties[0], id));
        let decision = |id: usize, why: T| {
            let (role, duty) = (plan.role(id), plan.role(id).duties[0]);
            let (job, step) = (duty.job as usize, duty.step as usize);
            Decision {
                id,
                kind: role.kind,
                node: workload.topology().id(plan.operators()[id].node).to_owned(),
                query_name: workload.jobs[job].name.clone(),
                step,
                text: workload.records[job].steps[step].text.clone(),
                why,
            }
        };
        let all =
            chosen.iter().flat_map(|&(_, id)| why(id).into_iter().map(move |it| decision(id, it)));
        (all.collect(), turns.iter().sum::<usize>() - chosen.len())
    }
}

/// Explains single operators and routes. `flows` may count other queries' slots too, since those can be the reason.
pub fn explainer<'a>(plan: &'a ExecutionPlan, flows: &'a Flows) -> Explainer<'a> {
    let (view, is_optimal) = (plan.view(), plan.strategy == Strategy::Optimal.name());
    let policies = if is_optimal { &[] } else { &plan.workload.policies[..] };
    governor::explain(view.scenario, view.jobs, policies, view.plan, flows)
}
