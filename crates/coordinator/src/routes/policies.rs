//! Policies, and the rules and strategies that there are.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use tributary_engine::{self as engine, policies};
use tributary_formats::PolicyFile;
use tributary_governor::{self as governor, RULES};
use utoipa::ToSchema;

use super::App;
use super::extract::{Body, Id};
use crate::error::{Result, bad_input};
use crate::requirements::with_requirements;

const MAX_DESCRIPTION_BYTES: usize = 1000;

/// All that `strategy` can name, and what a policy can be composed of.
#[derive(Serialize, ToSchema)]
struct Policies {
    policies: Vec<Policy>,
    rules: Vec<Rule>,
    strategies: Vec<Strategy>,
}

with_requirements! {
    #[derive(Default, Serialize, ToSchema)]
    struct Policy {
        name: String,
        description: String,
        paths: Vec<String>,
        assignment: Vec<String>,
        built_in: bool,
    }
}

#[derive(Serialize, ToSchema)]
struct Rule {
    name: &'static str,
    phase: Phase,
    description: &'static str,
    /// The assignment rules that no policy may have beside it.
    opposes: Vec<&'static str>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum Phase {
    Paths,
    Assignment,
}

/// A way to build a tree.
#[derive(Serialize, ToSchema)]
struct Strategy {
    name: &'static str,
    description: &'static str,
    places_queries: bool,
    keeps_limits: bool,
}

with_requirements! {
    /// A policy file in JSON.
    #[derive(Deserialize, ToSchema)]
    #[serde(deny_unknown_fields)]
    pub(super) struct NewPolicy {
        /// 1 or 2, if it is given.
        format: Option<u32>,
        #[schema(example = "wide-tree")]
        name: String,
        description: Option<String>,
        /// One path rule.
        #[schema(example = json!(["widest"]))]
        paths: Vec<String>,
        /// Of two that pull apart, the earlier wins.
        #[schema(example = json!(["replicate", "aggregation-tree"]))]
        assignment: Vec<String>,
    }
}

/// The policies, the rule catalog and the strategies.
#[utoipa::path(get, path = "/policies", responses((status = OK, description = "All of them.", body = Policies)))]
pub(super) async fn list_policies(app: App) -> Result<Response> {
    app.read(|coordinator| {
        Ok(Policies {
            policies: coordinator.state().policies.policies().iter().map(Policy::of).collect(),
            rules: RULES.iter().map(Rule::of).collect(),
            strategies: engine::Strategy::ALL.iter().copied().map(Strategy::of).collect(),
        })
    })
    .await
}

/// Composes a policy from rules. Its name must be new, and so must its rules or what their order decides.
#[utoipa::path(post, path = "/policies", request_body = NewPolicy,
    responses((status = CREATED, description = "It is stored.", body = Policy)),
)]
pub(super) async fn add_policy(app: App, Body(new): Body<NewPolicy>) -> Result<Response> {
    let policy = new.composed()?;
    app.behind(&app.writers, move |it| {
        it.add_policy(&policy).map(|()| (StatusCode::CREATED, Json(Policy::of(&policy))))
    })
    .await
}

/// Replaces one of your policies, also under another name. While a query has it, only its description may change.
#[utoipa::path(put, path = "/policies/{name}", params(("name" = String, Path, example = "wide-tree")), request_body = NewPolicy,
    responses((status = OK, description = "It is stored.", body = Policy)),
)]
pub(super) async fn replace_policy(
    app: App,
    Id(name): Id<String>,
    Body(new): Body<NewPolicy>,
) -> Result<Response> {
    let policy = new.composed()?;
    app.behind(&app.writers, move |it| {
        it.replace_policy(&name, Some(&policy)).map(|()| Json(Policy::of(&policy)))
    })
    .await
}

/// Deletes one of your policies, unless a query has it.
#[utoipa::path(delete, path = "/policies/{name}", params(("name" = String, Path, example = "wide-tree")),
    responses((status = NO_CONTENT, description = "It is gone.")),
)]
pub(super) async fn delete_policy(app: App, Id(name): Id<String>) -> Result<Response> {
    app.behind(&app.writers, move |it| {
        it.replace_policy(&name, None).map(|()| StatusCode::NO_CONTENT)
    })
    .await
}

impl NewPolicy {
    fn composed(self) -> Result<governor::Policy> {
        let (requirements, description) =
            (self.requirements(), self.description.unwrap_or_default());
        requirements.problem().map_or(Ok(()), |it| Err(bad_input(it)))?;
        let known = PolicyFile::FORMAT;
        if self.format.is_some_and(|format| !(1..=known).contains(&format)) {
            return Err(bad_input(format!("this release reads policies up to format {known}")));
        } else if description.len() > MAX_DESCRIPTION_BYTES {
            return Err(bad_input(format!(
                "a description has at most {MAX_DESCRIPTION_BYTES} bytes"
            )));
        }
        let policy = governor::Policy::new(&self.name, &description, &self.paths, &self.assignment);
        Ok(policy.map_err(bad_input)?.requiring(requirements))
    }
}

impl Policy {
    fn of(policy: &governor::Policy) -> Self {
        let PolicyFile { name, description, paths, assignment, requirements } =
            policies::policy_file(policy);
        let built_in = policies::is_built_in(policy);
        Self { name, description, paths, assignment, built_in, ..Self::default() }
            .requiring(requirements)
    }
}

impl Rule {
    fn of(rule: &governor::Rule) -> Self {
        let governor::Rule { name, description, .. } = *rule;
        let phase =
            if rule.phase == governor::Phase::Paths { Phase::Paths } else { Phase::Assignment };
        Self { name, phase, description, opposes: rule.opposes.to_vec() }
    }
}

impl Strategy {
    fn of(strategy: engine::Strategy) -> Self {
        Self {
            name: strategy.name(),
            description: tributary_engine::describe(strategy),
            places_queries: tributary_engine::places_queries(strategy),
            keeps_limits: strategy.keeps_limits(),
        }
    }
}
