//! Strategies and policies by name, and policies from files.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tributary::{Catalog, Policy, Strategy, read_policy};
use tributary_engine::{Choice, policies};

use super::flags::needs_a_query;
use crate::console::Console;
use crate::failure::Failure;
use crate::flags::one_of;
use crate::input;

/// The parser of `--strategy`: these strategies, and the built-in policies.
pub(crate) fn choices(strategies: &'static [Strategy]) -> impl TypedValueParser<Value = Choice> {
    let catalog = policies::built_in();
    let strategies = strategies.iter().map(|strategy| strategy.name());
    let names = strategies.chain(catalog.policies().iter().map(Policy::name));
    PossibleValuesParser::new(names).try_map(move |name| Choice::find(&name, catalog))
}

/// The strategy, where there is no query.
pub(crate) fn for_a_tree(choice: &Choice) -> Result<Strategy, Failure> {
    match choice {
        Choice::Strategy(strategy) => Ok(*strategy),
        Choice::Policy(policy) => Err(needs_a_query(&format!("the policy {}", policy.name()))),
    }
}

/// The parser of `--tree-strategy`.
pub(crate) fn tree_strategies() -> impl TypedValueParser<Value = Strategy> {
    one_of(&[Strategy::Wedge, Strategy::NemoSgd], Strategy::name)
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
    match policies::twin_of(&policy, catalog).filter(is_honest) {
        Some(twin) => console.say("note", &format!("{name} has the rules of {}", twin.name())),
        None => catalog.add(policy.clone()).map_err(|error| Failure(format!("{name}: {error}")))?,
    }
    Ok(policy)
}
