//! A policy is data: a name, and rules from the catalog.

pub(crate) mod rules;
pub(crate) mod tactics;

use tributary_model::Requirements;
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;

pub(crate) use self::rules::near_sink::NEAR_SINK;
pub(crate) use self::rules::near_source::NEAR_SOURCE;
use self::rules::{Phase, Rule};
pub(crate) use self::rules::{RULES, Subject};
use self::tactics::RuleEffects;
pub(crate) use self::tactics::Tactics;

const MAX_NAME_BYTES: usize = 100;

/// How queries are to be placed: one path rule, and assignment rules of which the earlier wins.
#[derive(Clone, Debug)]
pub struct Policy {
    name: String,
    description: String,
    rules: Vec<&'static Rule>,
    requirements: Requirements,
}

/// Why some rules do not make a policy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl Policy {
    /// Composes a policy from the names of rules.
    pub fn new(
        name: &str,
        description: &str,
        paths: &[impl AsRef<str>],
        assignment: &[impl AsRef<str>],
    ) -> Result<Self, PolicyError> {
        let name = name.trim();
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            let problem = format!("a policy's name is one line of 1 to {MAX_NAME_BYTES} bytes");
            return Err(PolicyError(problem));
        }
        let fail = |problem: String| PolicyError(format!("the policy {} {problem}", quoted(name)));
        let mut rules = find_all(paths, Phase::Paths).map_err(fail)?;
        rules.extend(find_all(assignment, Phase::Assignment).map_err(fail)?);
        for (at, rule) in rules.iter().enumerate() {
            for earlier in &rules[..at] {
                let (first, second) = (earlier.name, rule.name);
                if first == second {
                    return Err(fail(format!("has the rule {first} twice")));
                } else if rule.phase == Phase::Paths || rule.opposes.contains(&first) {
                    return Err(fail(format!("cannot have both {first} and {second}; keep one")));
                }
            }
        }
        Ok(Self {
            name: name.to_owned(),
            description: description.trim().to_owned(),
            rules,
            requirements: Requirements::new(),
        })
    }

    /// The same policy, which asks this of each query that it places.
    #[must_use]
    pub fn requiring(self, requirements: Requirements) -> Self {
        Self { requirements, ..self }
    }

    /// The objective and the rules that it asks of each query.
    pub fn requirements(&self) -> Requirements {
        self.requirements
    }

    /// What `--strategy` calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The path rule, and then the assignment rules in order.
    pub fn rules(&self) -> &[&'static Rule] {
        &self.rules
    }

    /// Whether both have the same set of rules, in whatever order, and the same requirements.
    pub fn has_rules_of(&self, other: &Self) -> bool {
        let is_shared = |rule: &&Rule| other.rules.iter().any(|it| it.name == rule.name);
        self.rules.len() == other.rules.len()
            && self.rules.iter().all(is_shared)
            && self.requirements == other.requirements
    }

    /// Whether both give the same plans: they have the same rules, and where two pull apart the same one wins.
    pub fn places_like(&self, other: &Self) -> bool {
        self.has_rules_of(other) && self.tactics() == other.tactics()
    }

    /// The rule that gives operators their position. If no assignment rule does, it is the path rule.
    pub(crate) fn rule_for(&self, is_blocking: bool) -> &'static Rule {
        let runs_once = !is_blocking && self.tactics().non_blocking.runs_once();
        let position = |it: RuleEffects| if is_blocking { it.blocking } else { it.non_blocking };
        let named = self.rules.iter().find(|rule| position(rule.effects).is_some());
        let sharing = self.rules.iter().find(|rule| runs_once && rule.effects.shares_queries);
        named.or(sharing).unwrap_or(&self.rules[0])
    }

    pub(crate) fn tactics(&self) -> Tactics {
        Tactics::of(&self.rules)
    }
}

fn find_all(names: &[impl AsRef<str>], phase: Phase) -> Result<Vec<&'static Rule>, String> {
    let key = |phase| if phase == Phase::Paths { "paths" } else { "assignment" };
    let choices = || RULES.iter().filter(|rule| rule.phase == phase).map(|rule| rule.name);
    let choose = || format!("choose from {}", choices().collect::<Vec<_>>().join(", "));
    if names.is_empty() {
        return Err(format!("needs a rule under {}; {}", key(phase), choose()));
    }
    let find = |name: &str| match RULES.iter().find(|rule| rule.name.eq_ignore_ascii_case(name)) {
        Some(rule) if rule.phase == phase => Ok(rule),
        Some(rule) => {
            let (name, is, belongs) = (rule.name, key(phase), key(rule.phase));
            Err(format!("has {name} under {is}; it belongs under {belongs}"))
        }
        None => {
            let near = suggestion(name, choices());
            Err(format!("has the unknown rule {}{near}; {}", quoted(name), choose()))
        }
    };
    names.iter().map(|name| find(name.as_ref().trim())).collect()
}
