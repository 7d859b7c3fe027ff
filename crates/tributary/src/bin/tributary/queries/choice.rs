//! Strategies and policies by name, and policies from files.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tributary::{Catalog, Device, Policy, QueryError, Strategy, read_policy};
use tributary_engine::internal;

use super::flags::needs_a_query;
use crate::console::Console;
use crate::failure::Failure;
use crate::flags::one_of;
use crate::input;

/// What `--strategy` names.
#[derive(Clone)]
pub(crate) enum Named {
    Strategy(Strategy),
    Policy(Policy),
}

impl Named {
    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        Self::among(Strategy::ALL)
    }

    /// Without the strategies that can only build a tree.
    #[cfg(feature = "runtime")]
    pub(crate) fn parser_for_queries() -> impl TypedValueParser<Value = Self> {
        Self::among(&[Strategy::Wedge, Strategy::NemoSgd, Strategy::Optimal])
    }

    fn among(strategies: &'static [Strategy]) -> impl TypedValueParser<Value = Self> {
        let catalog = internal::built_in();
        let strategies = strategies.iter().map(|strategy| strategy.name());
        let names = strategies.chain(catalog.policies().iter().map(Policy::name));
        PossibleValuesParser::new(names).try_map(move |name| Self::find(&name, catalog))
    }

    fn find(name: &str, catalog: &Catalog) -> Result<Self, QueryError> {
        name.parse().map(Self::Strategy).or_else(|_| catalog.find(name).cloned().map(Self::Policy))
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Strategy(strategy) => strategy.name(),
            Self::Policy(policy) => policy.name(),
        }
    }

    /// The strategy, where there is no query.
    pub(crate) fn for_a_tree(&self) -> Result<Strategy, Failure> {
        match self {
            Self::Strategy(strategy) => Ok(*strategy),
            Self::Policy(policy) => Err(needs_a_query(&format!("the policy {}", policy.name()))),
        }
    }

    /// The policy of all queries, and the strategy beside it. A tree strategy stands for
    /// `hierarchical` with its trees.
    pub(crate) fn for_queries(&self, trees: Strategy) -> (Policy, Strategy) {
        match self {
            Self::Policy(policy) => (policy.clone(), trees),
            Self::Strategy(strategy) => (internal::usual_policy().clone(), *strategy),
        }
    }
}

/// The parser of `--tree-strategy`.
pub(crate) fn tree_strategies() -> impl TypedValueParser<Value = Strategy> {
    one_of(&[Strategy::Wedge, Strategy::NemoSgd], Strategy::name)
}

/// The tree strategy when none is named.
pub(crate) fn usual_on(device: Device) -> Strategy {
    if device == Device::Gpu { Strategy::NemoSgd } else { Strategy::Wedge }
}

/// Reads a policy, and adds it to the catalog unless that has its rules already.
pub(crate) fn policy_file(
    path: &Path,
    catalog: &mut Catalog,
    console: &Console,
) -> Result<Policy, Failure> {
    if let Some(name) = path.to_str().filter(|name| !path.exists() && catalog.find(name).is_ok()) {
        return Err(Failure(format!(
            "--policy reads a file; for the built-in {name}, say --strategy {name}"
        )));
    }
    let (name, bytes) = input::read_short(path, console)?;
    let (policy, warnings) = read_policy(&name, bytes)?;
    warnings.iter().for_each(|warning| console.say("warning", warning));
    // Under the name of another policy it would pass for that one.
    let is_honest = |twin: &&Policy| {
        catalog.find(policy.name()).ok().is_none_or(|named| named.name() == twin.name())
    };
    match internal::twin_of(&policy, catalog).filter(is_honest) {
        Some(twin) => console.say("note", &format!("{name} has the rules of {}", twin.name())),
        None => catalog.add(policy.clone()).map_err(|error| Failure(format!("{name}: {error}")))?,
    }
    Ok(policy)
}
