//! Strategies, policies and the user's own results, side by side.

use pyo3::{PyRef, Python, pyclass, pyfunction, pymethods};
use serde_json::json;
use tributary_engine::policies::built_in;
use tributary_engine::{Choice, Device, Lineup, Strategy, too_slow};
use tributary_model::Limits;
use tributary_render::comparison::Entry;

use crate::failure::Outcome;
use crate::keywords::Keywords;
use crate::network::Network;
use crate::problem::{Named, Stored, needs_a_query, pose, queries, under};
use crate::source::Source;
use crate::work::interruptibly;

#[pyclass(frozen, module = "tributary_place._native")]
pub(crate) struct Comparison {
    comparison: tributary_render::comparison::Comparison,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Comparison {
    /// The command's `--json`.
    fn summary(&self) -> String {
        json!(self.comparison).to_string()
    }

    /// The titles of the command's table, and each entry's cells.
    fn cells(&self) -> (Vec<&'static str>, Vec<Vec<String>>) {
        let row = |entry: &Entry| entry.cells().into_iter().flatten().map(|cell| cell.0).collect();
        (self.comparison.titles(), self.comparison.entries.iter().map(row).collect())
    }

    fn setting(&self) -> String {
        self.comparison.setting()
    }

    fn chart(&self) -> Outcome<Option<String>> {
        Ok(self.comparison.chart()?)
    }

    fn report(&self) -> Outcome<Vec<u8>> {
        let mut page = Vec::new();
        self.comparison.write_report(&mut page)?;
        Ok(page)
    }
}

/// Without `named`, all that are built in take part. Each of `own` has a name, a result, and the seconds that it took.
#[pyfunction]
pub(crate) fn compare(
    py: Python,
    network: &Network,
    name: String,
    query: Option<Vec<Source>>,
    named: Option<Vec<(Option<String>, Named)>>,
    own: Vec<(String, PyRef<Stored>, Option<f64>)>,
    keywords: &str,
) -> Outcome<Comparison> {
    let (network, keywords) = (network.0.clone(), Keywords::new(keywords)?);
    let own: Vec<_> =
        own.into_iter().map(|(name, stored, seconds)| (name, stored.0.clone(), seconds)).collect();
    interruptibly(py, move || {
        let problem = pose(&network, queries(&network, query)?, &keywords, None)?;
        let (options, limits) = (keywords.options(Limits::new())?, keywords.limits(Limits::new())?);
        problem.misfit(limits).map_or(Ok(()), Err)?;
        let (mut warnings, is_full) = (Vec::new(), named.is_none());
        let resolve = |(name, named): (_, Named)| Ok((name, named.resolve(&mut warnings)?));
        let choices: Vec<(Option<String>, Choice)> = match named {
            Some(named) => named.into_iter().map(resolve).collect::<Outcome<_>>()?,
            None => {
                problem.lineup(Lineup::Full, built_in()).into_iter().map(|it| (None, it)).collect()
            }
        };
        let (mut entries, mut strategies) = (Vec::<Entry>::new(), Vec::new());
        for (name, choice) in &choices {
            let (problem, strategy) = under(&problem, Some(choice), &keywords)?;
            let mut options = options.clone().strategy(strategy);
            // The device is meant for the strategy that has a choice.
            if strategy != Strategy::NemoSgd {
                options = options.device(Device::Cpu);
            }
            let skipped = too_slow(strategy, problem.workload.topology()).filter(|_| is_full);
            entries.push(skipped.unwrap_or_else(|| {
                problem.attempt(name.as_deref().unwrap_or(choice.name()), &options, true)
            }));
            strategies.extend((!strategies.contains(&strategy)).then_some(strategy));
        }
        // In this entry, each query has the policy that its scenario gives it.
        if is_full && problem.sink.is_none() && problem.policy_name() == "mixed" {
            let (problem, strategy) = under(&problem, None, &keywords)?;
            entries.push(problem.attempt("as-given", &options.clone().strategy(strategy), true));
        }
        for ((name, stored, seconds), colour) in own.iter().zip(Strategy::ALL.len()..) {
            match (stored.plan(), problem.sink) {
                (Some(_), Some(_)) => {
                    return Err(needs_a_query(&format!("the plan {name:?}")).into());
                }
                (None, None) => {
                    return Err(format!(
                        "{name:?} is an aggregation tree, and there are queries to place"
                    )
                    .into());
                }
                _ => entries.push(Entry {
                    seconds: *seconds,
                    colour,
                    ..problem.judge(name, stored, limits, true)
                }),
            }
        }
        if let Some(at) = (1..entries.len())
            .find(|&at| entries[..at].iter().any(|it| it.name == entries[at].name))
        {
            return Err(format!(
                "two entries are named {:?}; give them as a dict of names",
                entries[at].name
            )
            .into());
        }
        warnings.extend(keywords.unused_by(&strategies)?);
        Ok(Comparison { comparison: problem.comparison(name, &options, entries), warnings })
    })
}
