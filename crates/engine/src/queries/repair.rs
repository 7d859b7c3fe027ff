//! Plans that follow a changing network, and keep all that still holds.

use std::borrow::Cow;
use std::sync::Arc;

use tributary_formats::PlanOptions;
use tributary_governor as governor;
use tributary_governor::Prior;
use tributary_model::wording::{count, counted, quoted};
use tributary_model::{
    Change, Columns, Ids, NodeId, Operator, Pin, Plan, Scenario, Setting, Sink, message, refusal,
};
use tributary_network::{RepairError, changes};

use super::{ExecutionPlan, PlanFile, Query, Workload};
use crate::device::CPU;
use crate::{Moves, PlaceOptions, policies};

/// A plan from before, and what has become of its queries.
pub(super) struct Earlier<'a> {
    plan: Cow<'a, Plan>,
    /// The ids of its nodes.
    ids: &'a Ids,
    /// Each query's position today.
    job_now: Vec<Option<u32>>,
    /// The same, but only for those whose policy has stayed.
    job_kept: Vec<Option<u32>>,
}

impl Earlier<'_> {
    /// For each of its nodes, today's.
    pub(super) fn nodes_in(&self, workload: &Workload) -> Vec<Option<NodeId>> {
        let lookup = Columns::of(workload.topology()).ids.lookup();
        self.ids.iter().map(|id| lookup.find(id)).collect()
    }

    pub(super) fn moves_to(&self, plan: &ExecutionPlan, node_now: &[Option<NodeId>]) -> Moves {
        let prior = Prior { plan: &self.plan, node_now, job_now: &self.job_now };
        Moves::of(governor::changes(&prior, &plan.plan), self.ids, &plan.workload)
    }
}

impl ExecutionPlan {
    /// The plan after a batch of changes to the network. Only what they touch is placed anew.
    ///
    /// The options' [`max_moves`](PlaceOptions::max_moves) bounds the operators that move.
    pub fn repair(
        &self,
        changes: &[Change],
        options: &PlaceOptions,
    ) -> Result<(Self, Moves), RepairError> {
        let ids = &Columns::of(self.workload.topology()).ids;
        let job_now: Vec<_> = (0..self.workload.jobs.len() as u32).map(Some).collect();
        let earlier =
            Earlier { plan: Cow::Borrowed(&self.plan), ids, job_kept: job_now.clone(), job_now };
        self.workload.after(changes)?.carry_over(&earlier, options)
    }
}

impl Workload {
    /// Carries a plan over from an earlier state of the network, or of the list of queries.
    ///
    /// Nodes are matched by id, and queries by their SQL. A query whose policy has other rules now
    /// is placed afresh.
    pub fn place_from(
        &self,
        old: &PlanFile,
        options: &PlaceOptions,
    ) -> Result<(ExecutionPlan, Moves), RepairError> {
        self.carry_over(&self.earlier(old)?, options)
    }

    pub(super) fn earlier<'a>(&self, old: &'a PlanFile) -> Result<Earlier<'a>, RepairError> {
        let stored = &old.0.queries;
        let mut job_now = match stored.is_empty() {
            true => (0..self.jobs.len() as u32).map(Some).collect(),
            false => old.partners(self.records.iter()),
        };
        for (now, record) in job_now.iter_mut().zip(stored) {
            *now = now.filter(|&job| record.mismatch(&self.records[job as usize]).is_none());
        }
        let mut job_kept = job_now.clone();
        for (now, record) in job_kept.iter_mut().zip(stored) {
            let before = record.policy.as_ref().and_then(|policy| policies::compose(policy).ok());
            let has_stayed = |job: &u32| {
                before.as_ref().is_none_or(|it| it.places_like(&self.policies[*job as usize]))
            };
            *now = now.filter(has_stayed);
        }
        let is_same = job_now.iter().zip(0..).all(|(&now, then)| now == Some(then));
        let (ids, plan) =
            old.0.outline(if is_same { &self.jobs } else { &[] }).map_err(|report| {
                RepairError::Unsuitable(format!(
                    "the old plan is broken: {}",
                    report.violations()[0]
                ))
            })?;
        Ok(Earlier { plan: Cow::Owned(plan), ids, job_now, job_kept })
    }

    fn carry_over(
        &self,
        earlier: &Earlier,
        options: &PlaceOptions,
    ) -> Result<(ExecutionPlan, Moves), RepairError> {
        let node_now = earlier.nodes_in(self);
        let prior = Prior { plan: &earlier.plan, node_now: &node_now, job_now: &earlier.job_kept };
        let plan = match self.kept_whole(earlier, &node_now, options) {
            Some(kept) => kept,
            None => self.run(Some(prior), options)?,
        };
        let with_moves = |plan| (earlier.moves_to(&plan, &node_now), plan);
        let may_move =
            |it: &(Moves, _)| options.max_moves.is_none_or(|most| it.0.moved.len() <= most);
        let faster = self.faster_afresh(&plan, options)?.map(with_moves).filter(may_move);
        let (moves, plan) = faster.unwrap_or_else(|| with_moves(plan));
        match options.max_moves.filter(|&most| moves.moved.len() > most) {
            None => Ok((plan, moves)),
            Some(most) => {
                let (moved, allowed) = (counted(moves.moved.len(), "operator"), count(most));
                let reason = format!("the repair moves {moved}, and may move {allowed}");
                let short_by = (moves.moved.len() - most) as f64;
                Err(RepairError::Refused(refusal(
                    false,
                    reason,
                    short_by,
                    message!("Raise {}.", Setting::MaxMoves),
                )))
            }
        }
    }

    /// A fresh plan, if the options have a minimum gain and it lowers the mean latency by that.
    fn faster_afresh(
        &self,
        plan: &ExecutionPlan,
        options: &PlaceOptions,
    ) -> Result<Option<ExecutionPlan>, RepairError> {
        crate::live::bad_gain(options).map_or(Ok(()), |it| Err(RepairError::Unsuitable(it)))?;
        let Some(least_ms) = options.min_gain_ms else { return Ok(None) };
        let mean_ms = |it: &ExecutionPlan| it.metrics().latency_ms.mean;
        Ok(self
            .run(None, options)
            .ok()
            .filter(|fresh| mean_ms(plan) - mean_ms(fresh) >= least_ms.max(1e-9)))
    }

    /// The earlier plan, if it is of the same queries and still valid. The planner can retrace only what the
    /// rules have placed, and would pack or solve anything else again. A second copy may yet be restored.
    fn kept_whole(
        &self,
        earlier: &Earlier,
        node_now: &[Option<NodeId>],
        options: &PlaceOptions,
    ) -> Option<ExecutionPlan> {
        let is_same = earlier.job_kept.iter().copied().eq((0..self.jobs.len() as u32).map(Some));
        let is_plain = self.objection(true, options).is_none()
            && !self.policies.iter().any(governor::makes_copies);
        (is_same && is_plain).then_some(())?;
        let mut plan = Plan::default();
        plan.roles.clone_from(&earlier.plan.roles);
        for (number, operator) in earlier.plan.operators().iter().enumerate() {
            let node = node_now[operator.node.index()]?;
            plan.push(Operator { node, ..*operator }, earlier.plan.inputs(number).iter().copied());
        }
        let settings = serde_json::json!({"tree_strategy": options.strategy.name()});
        let stored = PlanOptions {
            seed: options.seed,
            device: CPU.to_owned(),
            settings,
            ..self.options(options.limits)
        };
        ExecutionPlan::valid(self.clone(), plan, "repair", stored).ok()
    }

    /// The same queries on the scenario after some changes.
    fn after(&self, changes: &[Change]) -> Result<Self, RepairError> {
        // A sink that only a query names must stay, and move, as the scenario's own do.
        let (mut before, declared) = (Cow::Borrowed(self.scenario()), self.scenario().sinks.len());
        let mut sink_of = Vec::new();
        for job in &self.jobs {
            let known = before.sinks.iter().position(|sink| sink.node == job.sink);
            sink_of.push(known.unwrap_or(before.sinks.len()));
            if known.is_none() {
                before.to_mut().sinks.push(Sink { name: job.name.clone(), node: job.sink });
            }
        }
        let mut scenario = changes::apply(&before, changes)?;
        self.refuse_lost_pins(&scenario)?;
        let mut queries = self.queries();
        for (Query { record, .. }, sink) in queries.iter_mut().zip(sink_of) {
            record.sink = Some(scenario.topology.id(scenario.sinks[sink].node).to_owned());
            record.overrides_into |= sink >= declared;
        }
        scenario.sinks.truncate(declared);
        let bare = Self::on(self.file.clone(), Some(Arc::new(scenario)));
        let compiled = bare.with_queries(&queries, policies::built_in());
        compiled.map_err(|error| RepairError::Unsuitable(error.to_string()))
    }

    fn refuse_lost_pins(&self, after: &Scenario) -> Result<(), RepairError> {
        let lookup = std::cell::LazyCell::new(|| Columns::of(&after.topology).ids.lookup());
        for job in &self.jobs {
            for pin in job.pins.iter().flatten() {
                if let Pin::Node(node) = *pin
                    && let id = self.topology().id(node)
                    && lookup.find(id).is_none()
                {
                    let [name, id] = [&job.name, id].map(quoted);
                    let reason = format!("the query {name} is pinned to {id}, which has left");
                    let remedy = "Pin it elsewhere, with place --from and --pin.";
                    return Err(RepairError::Refused(refusal(true, reason, 1.0, remedy)));
                }
            }
        }
        Ok(())
    }
}
