//! Submitting, editing and stopping queries.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tributary_connectors::{Input, Output};
use tributary_model::Required;
use tributary_model::wording::count;

use super::Coordinator;
use crate::catalog::Edit;
use crate::control::{ExecutionDetail, Feed, Lowering};
use crate::error::{Code, Result, internal};
use crate::state::{Entry, PlanRequest, Scope, State};

const MAX_QUERIES: usize = 10_000;

/// The files that a query's workers open, as its scenario spells them.
pub struct QueryFiles {
    /// Those of its sources.
    pub read: Vec<String>,
    /// That of its sink, unless it has another output.
    pub written: Option<String>,
    /// The id of its sink's node.
    pub writer: String,
}

pub(super) fn check_room(state: &State) -> Result<()> {
    let problem = || format!("a coordinator holds {} queries; stop one", count(MAX_QUERIES));
    (state.queries.len() < MAX_QUERIES)
        .then_some(())
        .ok_or_else(|| Code::Conflict.because(problem()))
}

impl Coordinator {
    /// Submits a query of the operator's, unless the catalog has one of the same text, or is shared and has had it.
    pub fn ensure_query(&self, sql: &str) -> Result<()> {
        let (state, mark) = (self.state(), tributary_protocol::fingerprint(&sql));
        if self.has_adopted(mark) {
            return Ok(());
        } else if !state.queries.values().any(|it| it.request.query.as_deref() == Some(sql)) {
            self.submit(PlanRequest { query: Some(sql.to_owned()), ..PlanRequest::default() })?;
        }
        let mut turn = self.begin();
        let edits = turn.adopt(mark);
        turn.commit(edits, &[]).map(drop)
    }

    /// Submits a query as `POST /queries` does, and returns its id.
    pub fn submit_query(&self, request: PlanRequest) -> Result<u64> {
        self.submit(request).map(|entry| entry.id)
    }

    /// The id and the name of each query.
    pub fn query_names(&self) -> Vec<(u64, String)> {
        self.state()
            .queries
            .values()
            .map(|it| (it.id, it.request.name.clone().unwrap_or_default()))
            .collect()
    }

    /// Whether workers have rows that are still on their way into a history.
    pub fn awaits_results(&self) -> bool {
        let (state, control) = (self.state(), self.control());
        state.queries.keys().any(|&id| control.awaits_results(id))
    }

    /// A query's execution, unless it has been stopped.
    pub fn execution_of(&self, id: u64) -> Option<ExecutionDetail> {
        Some(ExecutionDetail::of(self.state().queries.get(&id)?, &self.control()))
    }

    /// What to know about how a query's plan came about.
    pub fn warnings_of(&self, id: u64) -> Vec<String> {
        let state = self.state();
        let placed = state.queries.get(&id).and_then(|entry| entry.standing.as_ref().ok());
        placed.map(|placed| placed.warnings.clone()).unwrap_or_default()
    }

    /// The files of a query that has a placement.
    pub fn files_of(&self, id: u64) -> Option<QueryFiles> {
        let state = self.state();
        let lowering = Lowering::of(state.queries.get(&id)?, &state)?;
        let file = |feed: Feed| match feed.duty.spec.input {
            Input::File(input) => Some(input.path),
            _ => None,
        };
        let written = match lowering.sink_spec().output {
            Output::File(output) => Some(output.path),
            _ => None,
        };
        let read = lowering.feeds().into_iter().filter_map(file).collect();
        Some(QueryFiles { read, written, writer: lowering.sink_node() })
    }

    /// Plans on a snapshot, without the write lock. If the plan no longer fits, plans again under
    /// the lock, so that it cannot lose twice.
    pub(crate) fn submit(&self, mut request: PlanRequest) -> Result<Arc<Entry>> {
        let id = self.last_query.fetch_add(1, Ordering::Relaxed) + 1;
        request.name.get_or_insert_with(|| format!("q{id}"));
        let then = self.state();
        let mut admission = then.admit(id, &request, Scope::Any)?;

        let mut turn = self.begin();
        check_room(&turn.next)?;
        if !turn.next.still_admits(&admission, &then) {
            admission = turn.next.admit(id, &request, Scope::Any)?;
            if !turn.next.still_admits(&admission, &turn.next) {
                let fault = "the plan takes more than is free, which is a fault in Tributary";
                return Err(internal(fault));
            }
        }
        turn.next.enter_admitted((id, request), Ok(admission), Scope::Any, None);
        let last = Edit::LastQuery(self.last_query.load(Ordering::Relaxed));
        turn.commit(vec![last], &[id])?.entry(id).cloned()
    }

    /// Gives a query another request. If that finds no placement, the query stays as it is.
    pub(crate) fn edit(&self, id: u64, mut request: PlanRequest) -> Result<Arc<Entry>> {
        let mut turn = self.begin();
        let earlier = turn.next.entry(id)?.request.clone();
        if turn.next.finished.contains(&id) {
            return Err(
                Code::Conflict.because(format!("the query {id} has finished; submit a new one"))
            );
        }
        let requirements = request.requirements().after(&earlier.requirements());
        request = request.requiring(requirements);
        request.name = request.name.or(earlier.name);
        request.on_missing = request.on_missing.or(earlier.on_missing);
        turn.next.replace(id, request)?;
        let mut touched = turn.next.resume_if(true);
        touched.push(id);
        turn.commit(Vec::new(), &touched)?.entry(id).cloned()
    }

    /// Frees what a query took, and lets those that wait have it.
    pub(crate) fn stop(&self, id: u64) -> Result<()> {
        let mut turn = self.begin();
        let was_running = turn.next.entry(id)?.standing.is_ok();
        turn.next.remove(id)?;
        let resumed = turn.next.resume_if(was_running);
        turn.commit(vec![Edit::Stop(id)], &resumed)?;
        tracing::info!(query = id, "a query is stopped");
        Ok(())
    }
}
