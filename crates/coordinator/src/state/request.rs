//! What a client asks to have placed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_engine::{
    self as engine, Catalog, Choice, Query, QueryError, Strategy, cause_of, policies,
};
use tributary_governor::Policy;
use tributary_model::Limits;
use tributary_model::wording::quoted;
use tributary_protocol::OnMissing;
use utoipa::ToSchema;

use super::Network;
use crate::error::{ApiError, Code, Result, Span, bad_input};
use crate::requirements::with_requirements;

const MAX_NAME_BYTES: usize = 200;

with_requirements! {
    /// A query, and how to place it.
    #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub struct PlanRequest {
        /// One query in SQL. Without it, a dry run places the plain aggregation tree.
        #[schema(example = "SELECT * FROM trips WHERE finished")]
        pub query: Option<String>,
        /// A policy or a strategy. The default is `hierarchical`, or `wedge` for a tree.
        #[schema(example = "low-latency")]
        pub strategy: Option<String>,
        /// What builds a policy's aggregation trees: `wedge`, which is the default, or `nemo-sgd`.
        pub tree_strategy: Option<String>,
        /// What messages and plans call the query.
        pub name: Option<String>,
        /// The share of rows that each filter passes; 0.5 by default.
        #[schema(minimum = 0, maximum = 1)]
        pub selectivity: Option<f64>,
        /// From a kind of operator or a step's number to a node or `tier:NAME`.
        pub pins: Option<BTreeMap<String, String>>,
        /// The node or sink that gets the result, whatever `INTO` says.
        pub sink: Option<String>,
        /// Seeds every random choice; 0 by default.
        pub seed: Option<u64>,
        /// What its windows do about a source that is missing, once it runs.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<OnMissingName>)]
        pub on_missing: Option<OnMissing>,
        /// For a tree: limits beside the coordinator's own. The stricter of each holds.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub limits: Option<TreeLimits>,
        /// For a tree: the id of an earlier one, which is then repaired, so that few nodes move.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub from: Option<String>,
    }
}

/// The command line's limits of the same names.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TreeLimits {
    #[schema(minimum = 1)]
    max_depth: Option<u32>,
    max_aggregators: Option<u32>,
    no_split: Option<bool>,
    hop_cost_ms: Option<f64>,
    headroom: Option<f64>,
}

impl TreeLimits {
    pub(super) fn within(self, mut all: Limits) -> Limits {
        // A negative figure stays, to be refused.
        let higher = |own: Option<f64>, other: f64| {
            own.map_or(other, |it| if it < 0.0 { it } else { it.max(other) })
        };
        all.max_depth = self.max_depth.into_iter().chain(all.max_depth).min();
        all.max_aggregators = self.max_aggregators.into_iter().chain(all.max_aggregators).min();
        all.no_split |= self.no_split == Some(true);
        (all.hop_cost_ms, all.headroom) =
            (higher(self.hop_cost_ms, all.hop_cost_ms), higher(self.headroom, all.headroom));
        all
    }
}

/// Under `proceed`, the default, windows come on time and say what they miss. Under `wait` they wait.
/// Under `revise` they come on time, and again with a higher `_revision` when the source is back.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = OnMissing)]
#[expect(dead_code, reason = "it describes the protocol's type in the API")]
pub(crate) enum OnMissingName {
    Proceed,
    Wait,
    Revise,
}

/// A query or a tree that is ready for one network.
pub(crate) struct Compiled {
    pub(crate) problem: engine::Problem,
    /// It places the trees, or is `optimal`.
    pub(crate) strategy: Strategy,
    /// The policy's or the strategy's.
    pub(crate) strategy_name: String,
}

impl PlanRequest {
    /// The plain aggregation tree.
    pub(crate) fn tree(&self, network: &Network, policies: &Catalog) -> Result<Compiled> {
        let strategy = self.strategy_without_query(policies)?;
        let sink = self.sink.as_ref().or(network.sink.as_ref()).map(String::as_str);
        let problem = engine::Problem::from(network.workload.clone()).tree_to(sink);
        let problem = problem.map_err(|it| Code::BadInput.saying(it))?;
        Ok(Compiled { problem, strategy, strategy_name: strategy.name().to_owned() })
    }

    pub(crate) fn compile(&self, network: &Network, policies: &Catalog) -> Result<Compiled> {
        let missing = || Code::BadQuery.because("the request has no \"query\"");
        let sql = self.query.as_deref().ok_or_else(missing)?;
        let name = self.name.as_deref().unwrap_or("query");
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(bad_input(format!("a query's name has 1 to {MAX_NAME_BYTES} bytes")));
        }
        if self.selectivity.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(bad_input("the selectivity is a share from 0 to 1"));
        }
        if self.limits.is_some() || self.from.is_some() {
            return Err(bad_input(
                "limits and from are for a tree; a query has the coordinator's own limits",
            ));
        }
        let (policy, strategy, strategy_name) = self.choice(policies)?;
        let mut query =
            Query::new(sql).name(name).policy(&policy).requirements(self.requirements());
        query = self.selectivity.into_iter().fold(query, Query::selectivity);
        query = self.sink.as_ref().or(network.sink.as_ref()).into_iter().fold(query, Query::sink);
        query = self.pins.iter().flatten().fold(query, |it, (steps, place)| it.pin(steps, place));
        let workload = network.workload.with_queries(&[query], policies);
        let workload = workload.map_err(|error| in_query(sql, &error))?;
        Ok(Compiled { problem: workload.into(), strategy, strategy_name })
    }

    /// Makes the rules of its policy and its scenario its own, so that no edit or other topology lifts them.
    pub(crate) fn take_rules_of(&mut self, compiled: &engine::Workload) {
        if let Some(query) = compiled.queries().first() {
            self.keep_raw_within = query.required().keep_raw_within.map(String::from);
            self.max_share = query.required().max_share;
        }
    }

    /// A tree strategy stands for `hierarchical` with its trees, as on the command line.
    fn choice(&self, catalog: &Catalog) -> Result<(Policy, Strategy, String)> {
        let name = self.strategy.as_deref().unwrap_or(policies::usual_policy().name());

        let trees = match self.tree_strategy.as_deref().map(|name| (name, name.parse())) {
            None => Strategy::Wedge,
            Some((_, Ok(it @ (Strategy::Wedge | Strategy::NemoSgd)))) => it,
            Some((other, _)) => {
                let other = quoted(other);
                return Err(bad_input(format!("tree_strategy is wedge or nemo-sgd, not {other}")));
            }
        };
        let choice = Choice::find(name, catalog).map_err(bad_input)?;
        let (mut policy, strategy) = choice.for_queries(trees);
        if strategy == Strategy::Optimal {
            policy = catalog.find(policies::LIKE_OPTIMAL).map_err(bad_input)?.clone();
        }
        Ok((policy, strategy, choice.name().to_owned()))
    }

    /// The strategy, where there is no query.
    fn strategy_without_query(&self, policies: &Catalog) -> Result<Strategy> {
        if self.selectivity.is_some() || self.pins.as_ref().is_some_and(|pins| !pins.is_empty()) {
            return Err(bad_input("pins and a selectivity need a query"));
        }
        let Some(name) = &self.strategy else { return Ok(Strategy::Wedge) };
        name.parse().map_err(|error| match policies.find(name) {
            Ok(policy) => bad_input(format!("the policy {} needs a query", quoted(policy.name()))),
            Err(_) => bad_input(error),
        })
    }
}

/// A client knows which query it sent, and has the span in place of the excerpt.
fn in_query(sql: &str, error: &QueryError) -> ApiError {
    let span = error.span().filter(|span| *span != (0..0)).map(|span| Span::of(sql, span));
    ApiError { span, ..Code::BadQuery.saying(cause_of(error).clone()) }
}
