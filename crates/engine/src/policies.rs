//! The policies that queries can name.

use std::sync::LazyLock;

use tributary_formats::PolicyFile;
use tributary_governor::{Phase, Policy, RULES};
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;

use super::QueryError;
use crate::Strategy;

/// The policy that stands in for `optimal`, whose objective it shares, when its plan is repaired.
pub const LIKE_OPTIMAL: &str = "low-latency";

/// The built-in policies that the first release lacks. A user's policy may have their names or their rules.
const YIELDING: [&str; 1] = ["shared-tree"];

const BUILT_IN: [&str; 9] = [
    include_str!("../policies/low-latency.yaml"),
    include_str!("../policies/fault-tolerance.yaml"),
    include_str!("../policies/high-throughput.yaml"),
    include_str!("../policies/min-resource.yaml"),
    include_str!("../policies/min-energy.yaml"),
    include_str!("../policies/hierarchical.yaml"),
    include_str!("../policies/bottom-up.yaml"),
    include_str!("../policies/top-down.yaml"),
    include_str!("../policies/shared-tree.yaml"),
];

/// Policies by name. No two have the same name.
///
/// ```
/// use tributary::{Catalog, read_policy};
///
/// let text = "{name: wide-tree, paths: [widest], assignment: [replicate, aggregation-tree]}";
/// let (policy, _warnings) = read_policy("mine.yaml", text.into())?;
/// let mut catalog = Catalog::new();
/// catalog.add(policy.clone())?;
///
/// assert_eq!(catalog.find("wide-tree")?.rules()[0].name, "widest");
/// assert!(catalog.add(policy).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Catalog(Vec<Policy>);

/// Reads a policy file, in YAML or JSON. Also returns a warning for each key that has no effect.
///
/// `name` stands for the file in messages.
pub fn read_policy(name: &str, bytes: Vec<u8>) -> Result<(Policy, Vec<String>), QueryError> {
    let (file, warnings) = PolicyFile::parse(name, bytes).map_err(QueryError::new)?;
    Ok((compose(&file).map_err(|error| error.about(name))?, warnings))
}

/// The policy that a file describes.
pub fn compose(file: &PolicyFile) -> Result<Policy, QueryError> {
    Policy::new(&file.name, &file.description, &file.paths, &file.assignment)
        .map(|it| it.requiring(file.requirements))
        .map_err(QueryError::new)
}

/// What a plan keeps of a policy.
pub(crate) fn record(policy: &Policy) -> PolicyFile {
    PolicyFile { description: String::new(), ..policy_file(policy) }
}

/// The file that describes a policy.
pub fn policy_file(policy: &Policy) -> PolicyFile {
    let names = |phase| {
        let rules = policy.rules().iter().filter(|rule| rule.phase == phase);
        rules.map(|rule| rule.name.to_owned()).collect()
    };
    let (name, description) = (policy.name().to_owned(), policy.description().to_owned());
    PolicyFile {
        name,
        description,
        paths: names(Phase::Paths),
        assignment: names(Phase::Assignment),
        requirements: policy.requirements(),
    }
}

/// The built-in policies.
pub fn built_in() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        let read = |text: &str| read_policy("a built-in policy", text.into());
        Catalog(BUILT_IN.map(|text| read(text).expect("every test reads these").0).into())
    });
    &CATALOG
}

/// The file of the built-in policy with this name.
pub fn built_in_file(name: &str) -> Result<&'static str, QueryError> {
    built_in().position(name).map(|at| BUILT_IN[at])
}

/// The policy of a query that names none: `hierarchical`.
pub fn usual_policy() -> &'static Policy {
    built_in().find("hierarchical").expect("it is built in")
}

/// The policy of a catalog that gives the same plans as this one.
pub fn twin_of<'a>(policy: &Policy, catalog: &'a Catalog) -> Option<&'a Policy> {
    catalog.0.iter().find(|other| other.places_like(policy))
}

/// Whether a policy is a built-in one, and not a user's of its name or its rules.
pub fn is_built_in(policy: &Policy) -> bool {
    built_in().find(policy.name()).is_ok_and(|it| policy_file(it) == policy_file(policy))
}

fn yields(policy: &Policy) -> bool {
    YIELDING.contains(&policy.name()) && is_built_in(policy)
}

impl Default for Catalog {
    fn default() -> Self {
        Self::new()
    }
}

impl Catalog {
    /// The built-in policies.
    pub fn new() -> Self {
        built_in().clone()
    }

    /// Adds a policy, unless its name is taken, or its rules in an order that means the same. It may have the rules of the built-in
    /// `shared-tree`, and replaces that if it has its name.
    pub fn add(&mut self, policy: Policy) -> Result<(), QueryError> {
        let name = quoted(policy.name());
        let is_namesake = |other: &Policy| other.name().eq_ignore_ascii_case(policy.name());
        let mut others = self.0.iter().filter(|other| !yields(other));
        if others.clone().any(is_namesake) || policy.name().parse::<Strategy>().is_ok() {
            return Err(QueryError::new(format!("the name {name} is taken; choose another")));
        }
        if let Some(twin) = others.find(|other| other.places_like(&policy)) {
            let twin = quoted(twin.name());
            return Err(QueryError::new(format!("the policy {name} has the rules of {twin}")));
        }
        self.0.retain(|other| !is_namesake(other));
        self.0.push(policy);
        Ok(())
    }

    /// The policy with this name, in any letter case.
    pub fn find(&self, name: &str) -> Result<&Policy, QueryError> {
        self.position(name).map(|at| &self.0[at])
    }

    /// The built-in policies, and then those that were added.
    pub fn policies(&self) -> &[Policy] {
        &self.0
    }

    fn position(&self, name: &str) -> Result<usize, QueryError> {
        let names = || self.0.iter().map(Policy::name);
        names().position(|other| other.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let (near, all) = (suggestion(name, names()), names().collect::<Vec<_>>().join(", "));
            let is_rule = RULES.iter().any(|rule| rule.name == name);
            let near =
                if is_rule { ", but a policy's file may list that rule".into() } else { near };
            QueryError::new(format!("there is no policy {}{near}; choose from {all}", quoted(name)))
        })
    }
}
