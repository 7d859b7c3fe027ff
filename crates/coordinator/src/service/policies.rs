//! Adding, replacing and deleting a user's policies.

use std::sync::Arc;

use tributary_engine::{Catalog, policies};
use tributary_governor::Policy;
use tributary_model::wording::{listed, quoted};

use super::Coordinator;
use crate::catalog::Edit;
use crate::error::{Code, Result};
use crate::state::State;

/// The names of the queries that were submitted under a policy's name.
fn users<'a>(state: &'a State, policy: &str) -> Vec<&'a str> {
    let requests = state.queries.values().map(|entry| &entry.request);
    let own = requests
        .filter(|it| it.strategy.as_ref().is_some_and(|it| it.trim().eq_ignore_ascii_case(policy)));
    own.filter_map(|it| it.name.as_deref()).collect()
}

/// Queries are repaired under their policy's name, so a name that they have cannot go to other rules.
fn check_name_is_free(state: &State, policy: &Policy) -> Result<()> {
    if users(state, policy.name()).is_empty() {
        return Ok(());
    }
    let name = quoted(policy.name());
    Err(Code::Conflict.because(format!("the name {name} is taken; choose another")))
}

impl Coordinator {
    /// Adds a policy unless one has its rules already, and returns the name to submit queries with.
    pub fn ensure_policy(&self, policy: &Policy) -> Result<String> {
        match policies::twin_of(policy, &self.state().policies) {
            Some(twin) => Ok(twin.name().to_owned()),
            None => self.add_policy(policy).map(|()| policy.name().to_owned()),
        }
    }

    pub(crate) fn add_policy(&self, policy: &Policy) -> Result<()> {
        let mut turn = self.begin();
        check_name_is_free(&turn.next, policy)?;
        let added = Arc::make_mut(&mut turn.next.policies).add(policy.clone());
        added.map_err(|error| Code::Conflict.because(error))?;
        turn.commit(vec![Edit::Policy(Box::new(policies::policy_file(policy)))], &[]).map(drop)
    }

    /// Without a `successor`, it is deleted. Its queries are repaired under its name, so while it has any, only its description may change.
    pub(crate) fn replace_policy(&self, name: &str, successor: Option<&Policy>) -> Result<()> {
        let mut turn = self.begin();
        let before = turn.next.policies.clone();
        let old = before.find(name).map_err(|error| Code::NotFound.because(error))?;
        let (name, users) = (quoted(old.name()), users(&turn.next, old.name()));
        let is_alike = |new: &Policy| new.name() == old.name() && new.places_like(old);
        if policies::is_built_in(old) {
            return Err(
                Code::Conflict.because(format!("{name} is built in; add one of another name"))
            );
        } else if !users.is_empty() && !successor.is_some_and(is_alike) {
            return Err(Code::Conflict.because(format!(
                "{name} is the policy of {}; stop those, or give them another",
                listed(users)
            )));
        } else if let Some(new) = successor.filter(|it| !is_alike(it)) {
            check_name_is_free(&turn.next, new)?;
        }
        let own = before.policies().iter().filter(|it| !policies::is_built_in(it));
        let own = own.filter_map(|it| if it.name() == old.name() { successor } else { Some(it) });
        let (mut catalog, mut edits) = (Catalog::new(), vec![Edit::NoPolicies]);
        for policy in own {
            catalog.add(policy.clone()).map_err(|error| Code::Conflict.because(error))?;
            edits.push(Edit::Policy(Box::new(policies::policy_file(policy))));
        }
        turn.next.policies = Arc::new(catalog);
        turn.commit(edits, &[]).map(drop)
    }
}
