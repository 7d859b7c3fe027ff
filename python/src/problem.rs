//! What is to be placed, and placing or judging it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use pyo3::{FromPyObject, Python, pyclass, pyfunction, pymethods};
use serde_json::json;
use tributary_engine::policies::built_in;
use tributary_engine::{Choice, Problem, Query, Strategy, completed, read_policy, usual_on};
use tributary_formats::TableOptions;
use tributary_governor::Policy;
use tributary_model::Limits;

use crate::failure::Outcome;
use crate::keywords::{Keywords, build};
use crate::network::Network;
use crate::solution::Solution;
use crate::source::Source;
use crate::work::interruptibly;

/// A tree or a plan as it was read, before it meets a network.
#[pyclass(frozen, module = "tributary_place._native")]
pub(crate) struct Stored(pub(crate) Arc<tributary_engine::Stored>);

#[pymethods]
impl Stored {
    #[new]
    fn new(py: Python, source: Source, has_queries: bool) -> Outcome<Self> {
        interruptibly(py, move || {
            let (name, bytes) = source.load(&TableOptions::new())?;
            Ok(Self(Arc::new(tributary_engine::Stored::parse(&name, bytes, has_queries)?)))
        })
    }
}

/// A built-in strategy or policy by its name, or a policy's file.
#[derive(FromPyObject)]
pub(crate) enum Named {
    BuiltIn(String),
    File([Source; 1]),
}

impl Named {
    pub(crate) fn resolve(self, warnings: &mut Vec<String>) -> Outcome<Choice> {
        match self {
            Self::BuiltIn(name) => Choice::find(&name, built_in()).map_err(|_| {
                let strategies = Strategy::ALL.iter().map(|it| it.name());
                let names: Vec<&str> =
                    strategies.chain(built_in().policies().iter().map(Policy::name)).collect();
                let near = tributary_model::spelling::suggestion(&name, names.iter().copied());
                format!(
                    "there is no strategy or policy {name:?}{near}; there are {}",
                    names.join(", ")
                )
                .into()
            }),
            Self::File([source]) => {
                let (name, bytes) = source.load(&TableOptions::new())?;
                let (policy, more) = read_policy(&name, bytes)?;
                warnings.extend(more);
                // Under the name of another policy it would pass for that one.
                if built_in().find(policy.name()).is_ok_and(|it| !it.has_rules_of(&policy)) {
                    return Err(format!(
                        "{name}: a built-in policy is named {:?} too",
                        policy.name()
                    )
                    .into());
                }
                Ok(Choice::Policy(policy))
            }
        }
    }
}

pub(crate) fn needs_a_query(what: &str) -> String {
    format!("{what} needs a query; give one with query=\"SELECT ...\" or in the scenario")
}

/// The queries that are given, or else the scenario's. An empty list asks for the plain tree.
pub(crate) fn queries(network: &Problem, given: Option<Vec<Source>>) -> Outcome<Vec<Query>> {
    let Some(sources) = given else { return Ok(Query::all_in(network.workload.file())) };
    let script = |source: Source| {
        let (name, bytes) = source.load(&TableOptions::new())?;
        Ok(Query::script(&name, bytes)?)
    };
    Ok(sources.into_iter().map(script).collect::<Outcome<Vec<_>>>()?.concat())
}

/// The queries on the network, or without any its tree.
pub(crate) fn pose(
    network: &Problem,
    queries: Vec<Query>,
    keywords: &Keywords,
    usual_sink: Option<&str>,
) -> Outcome<Problem> {
    if queries.is_empty() {
        let stray =
            ["pin", "selectivity", "tree_strategy"].into_iter().find(|key| keywords.has(key));
        stray.map_or(Ok(()), |key| Err(needs_a_query(key)))?;
        return Ok(network.tree_to(keywords.get::<String>("sink")?.as_deref().or(usual_sink))?);
    }
    let amend = |query: Query| {
        Ok(build!(keywords, query;
            get "selectivity" => Query::selectivity,
            get "sink" => |it: Query, name: String| it.sink(name),
        ))
    };
    let queries = queries.into_iter().map(amend).collect::<Outcome<Vec<_>>>()?;
    let mut problem = Problem::from(network.workload.with_queries(&queries, built_in())?);
    for (steps, place) in keywords.get::<BTreeMap<String, String>>("pin")?.unwrap_or_default() {
        problem = problem.pinned(&steps, &place)?;
    }
    Ok(problem)
}

/// The problem under a policy, if one is chosen, and the strategy to run.
pub(crate) fn under(
    problem: &Problem,
    choice: Option<&Choice>,
    keywords: &Keywords,
) -> Outcome<(Problem, Strategy)> {
    let usual = keywords
        .parsed("tree_strategy")?
        .unwrap_or(usual_on(keywords.parsed("device")?.unwrap_or_default()));
    Ok(match (choice, problem.sink) {
        (None, _) => (problem.clone(), usual),
        (Some(Choice::Strategy(strategy)), Some(_)) => (problem.clone(), *strategy),
        (Some(Choice::Policy(policy)), Some(_)) => {
            return Err(needs_a_query(&format!("the policy {}", policy.name())).into());
        }
        (Some(choice), None) => {
            let (policy, strategy) = choice.for_queries(usual);
            (problem.workload.clone().under(&policy).into(), strategy)
        }
    })
}

#[pyfunction]
pub(crate) fn place(
    py: Python,
    network: &Network,
    query: Option<Vec<Source>>,
    choice: Option<Named>,
    keywords: &str,
) -> Outcome<Solution> {
    let (network, keywords) = (network.0.clone(), Keywords::new(keywords)?);
    interruptibly(py, move || {
        let mut warnings = Vec::new();
        let choice = choice.map(|it| it.resolve(&mut warnings)).transpose()?;
        let problem = pose(&network, queries(&network, query)?, &keywords, None)?;
        let (problem, strategy) = under(&problem, choice.as_ref(), &keywords)?;
        // Every policy's last resort is the exact solver.
        let is_for_the_solver =
            |it: &String| problem.sink.is_none() && it.starts_with("time_limit");
        warnings.extend(
            keywords.unused_by(&[strategy])?.into_iter().filter(|it| !is_for_the_solver(it)),
        );
        let (options, started) =
            (keywords.options(Limits::new())?.strategy(strategy), Instant::now());
        let solution = problem.place(&options)?;
        let seconds = started.elapsed().as_secs_f64();
        let more = json!({"seconds": seconds, "backtest": problem.backtest(&options), "notes": problem.workload.notes()});
        Ok(Solution::new(solution, strategy, warnings, more))
    })
}

/// The solution, unless it would give a wrong result; and its violations as JSON.
#[pyfunction]
pub(crate) fn check(
    py: Python,
    network: &Network,
    stored: &Stored,
    query: Option<Vec<Source>>,
    keywords: &str,
) -> Outcome<(Option<Solution>, String)> {
    let (network, stored, keywords) =
        (network.0.clone(), stored.0.clone(), Keywords::new(keywords)?);
    interruptibly(py, move || {
        let is_given = query.as_ref().is_some_and(|it| !it.is_empty());
        let all = match stored.plan() {
            None if is_given => {
                return Err("this is an aggregation tree, which has no query".into());
            }
            None => Vec::new(),
            Some(plan) if !is_given && !plan.queries().is_empty() => plan.queries(),
            Some(plan) => Some(completed(queries(&network, query)?, plan).0)
                .filter(|all| !all.is_empty())
                .ok_or(needs_a_query("a plan with such operators"))?,
        };
        let problem = pose(&network, all, &keywords, stored.options().map(|it| &*it.sink))?;
        let limits = keywords.limits(stored.options().map_or(Limits::new(), |it| it.limits))?;
        problem.misfit(limits).map_or(Ok(()), Err)?;
        Ok(match problem.check(&stored, limits) {
            Ok(solution) => {
                let violations = json!(solution.violations()).to_string();

                let trees = stored.plan().and_then(|it| it.tree_strategy()).unwrap_or_default();
                (
                    Some(Solution::new(
                        solution,
                        trees,
                        Vec::new(),
                        json!({"strategy": stored.strategy().unwrap_or("unknown")}),
                    )),
                    violations,
                )
            }
            Err(violations) => (None, json!(violations).to_string()),
        })
    })
}

/// The names of the tree strategies, and of the built-in policies.
#[pyfunction]
pub(crate) fn catalog() -> [Vec<&'static str>; 2] {
    [
        Strategy::ALL.iter().map(|it| it.name()).collect(),
        built_in().policies().iter().map(Policy::name).collect(),
    ]
}
