//! Makes the coordinator match a file, by query name, in one transaction.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::json;
use tributary_connectors::{FileOutput, Output};
use tributary_formats::{Contents, QuerySpec, ScenarioFile, read_queries};
use tributary_model::message;
use tributary_model::wording::quoted;

use super::Coordinator;
use super::queries::check_room;
use super::topology::uploaded;
use crate::catalog::Edit;
use crate::control::Lowering;
use crate::error::{ApiError, Result, bad_input};
use crate::state::{Entry, NetworkLog, PlanRequest, Scope, Source, State};
use crate::views::{self, Action, Applied, AppliedQuery};

/// What a file asks for.
struct Wanted {
    /// None if it has only queries.
    file: Option<ScenarioFile>,
    requests: Vec<PlanRequest>,
    warnings: Vec<String>,
}

/// A state on its way to matching a file.
struct Matching<'a> {
    state: &'a mut State,
    next_id: &'a mut dyn FnMut() -> u64,
    applied: Applied,
    touched: BTreeSet<u64>,
    stopped: Vec<u64>,
}

impl Coordinator {
    /// With `prunes`, it stops the queries that the file lacks. If anything is refused, nothing changes.
    pub(crate) fn apply(&self, mut source: Source, prunes: bool) -> Result<Applied> {
        let wanted = self.wanted(&mut source)?;
        let mut turn = self.begin();
        let next_id = &mut || self.last_query.fetch_add(1, Ordering::Relaxed) + 1;
        let Matching { applied, touched, stopped, .. } =
            self.matched(&mut turn.next, (&source, wanted), prunes, next_id)?;
        let has_new_topology = applied.topology.is_some_and(|it| it != Action::Unchanged);
        // A restart with the file from before or with this one must not undo anything.
        let mut seen = vec![self.state().origin.fingerprint, source.origin().fingerprint];
        seen.retain(|it| {
            applied.topology.is_some()
                && *it != turn.next.origin.fingerprint
                && !turn.next.adopted.contains(it)
        });
        turn.next.adopted.extend(&seen);
        let adopted =
            Vec::from_iter((!seen.is_empty()).then(|| Edit::Adopted(turn.next.adopted.clone())));
        if !has_new_topology && touched.is_empty() && stopped.is_empty() {
            return if adopted.is_empty() {
                Ok(applied)
            } else {
                turn.commit(adopted, &[]).map(|_| applied)
            };
        }
        let (log, mut edits) =
            (turn.next.log()?.clone(), Vec::from_iter(stopped.into_iter().map(Edit::Stop)));
        edits.extend(adopted);
        edits.push(Edit::LastQuery(self.last_query.load(Ordering::Relaxed)));
        if has_new_topology {
            edits.extend([
                Edit::Topology(&source),
                Edit::Folder(turn.next.folder.clone()),
                Edit::Failed(&log.failures),
            ]);
        }
        turn.commit(edits, &Vec::from_iter(touched)).map(|_| applied)
    }

    /// What [`apply`](Self::apply) would do now.
    pub(crate) fn try_applying(&self, mut source: Source, prunes: bool) -> Result<Applied> {
        let wanted = self.wanted(&mut source)?;
        let (mut state, mut last) =
            (State::clone(&self.state()), self.last_query.load(Ordering::Relaxed));
        let mut next_id = || {
            last += 1;
            last
        };
        Ok(self.matched(&mut state, (&source, wanted), prunes, &mut next_id)?.applied)
    }

    fn wanted(&self, source: &mut Source) -> Result<Wanted> {
        if source.is_plan_only {
            return Err(bad_input("applying is for running queries, so or_plan_only has no use"));
        }
        let (file, (queries, mut warnings)) = match read_queries(
            &source.topology.name,
            &source.topology.bytes,
        )? {
            Some(_) if !source.is_one_file() => {
                return Err(bad_input(
                    "this file has only queries, so the options for reading a topology have no use",
                ));
            }
            Some(only) => (None, only),
            None => {
                let file = source.read(&|path| self.settings.allowed.read(path))?;
                let queries = Contents::of(&file).queries.clone();
                (Some(file), (queries, Vec::new()))
            }
        };
        if queries.len() > 1 && queries.iter().any(|it| it.name.is_none()) {
            warnings.push("a query without a name is called by its position, as q0; name each, so that their order does not count".into());
        }
        let requests: Vec<_> = queries.into_iter().enumerate().map(request_of).collect();
        let mut names = BTreeSet::new();
        match requests.iter().filter_map(|it| it.name.as_deref()).find(|name| !names.insert(*name))
        {
            Some(name) => Err(bad_input(format!("two queries are named {}", quoted(name)))),
            None => Ok(Wanted { file, requests, warnings }),
        }
    }

    fn matched<'a>(
        &self,
        state: &'a mut State,
        (source, Wanted { file, requests, warnings }): (&Source, Wanted),
        prunes: bool,
        next_id: &'a mut dyn FnMut() -> u64,
    ) -> Result<Matching<'a>> {
        let (before, applied) = (state.clone(), Applied { warnings, ..Applied::default() });
        let mut matching =
            Matching { state, next_id, applied, touched: BTreeSet::new(), stopped: Vec::new() };
        // Of several with one name, the oldest is the file's.
        let partner = |request: &PlanRequest| {
            before.queries.values().find(|it| it.request.name == request.name).map(|it| it.id)
        };
        let mut partners: Vec<_> = requests.iter().map(partner).collect();
        // One that only has another name goes on, since a new run would start its sink anew.
        for (at, request) in requests.iter().enumerate() {
            let is_twin = |it: &&Arc<Entry>| {
                !partners.contains(&Some(it.id))
                    && it.request.query.as_deref().map(str::trim)
                        == request.query.as_deref().map(str::trim)
            };
            let twin =
                partners[at].is_none().then(|| before.queries.values().find(is_twin)).flatten();
            match twin {
                Some(twin) if prunes && !before.finished.contains(&twin.id) => {
                    partners[at] = Some(twin.id)
                }
                Some(twin) if !prunes => {
                    let [new, old] = [request, &twin.request]
                        .map(|it| quoted(it.name.as_deref().unwrap_or_default()));
                    matching.applied.warnings.push(format!("{new} has the same text as {old}, so both write their rows; with --prune it would be a new name"));
                }
                _ => {}
            }
        }
        for entry in before.queries.values().filter(|it| !partners.contains(&Some(it.id))) {
            if prunes {
                matching.stop(entry.id)?;
            }
            matching.note(
                entry.id,
                &entry.request,
                if prunes { Action::Stopped } else { Action::NotInFile },
                Vec::new(),
            );
        }
        if let Some(file) = file {
            matching.applied.topology = Some(self.match_topology(&mut matching, source, file)?);
        }
        // Edits may free the room that new queries need.
        let (edits, new): (Vec<_>, Vec<_>) =
            requests.into_iter().zip(partners).partition(|it| it.1.is_some());
        for (request, partner) in edits.into_iter().chain(new) {
            let name = quoted(request.name.as_deref().unwrap_or_default());
            matching.query(request, partner).map_err(|it| about(&name, it))?;
        }
        let has_changed = !(matching.touched.is_empty() && matching.stopped.is_empty());
        matching.touched.extend(matching.state.resume_if(has_changed));
        for entry in matching.touched.iter().map(|id| &matching.state.queries[id]) {
            let had_plan = before.queries.get(&entry.id).is_some_and(|it| it.standing.is_ok());
            if let (true, Err(problem)) = (had_plan, &entry.standing) {
                let name = quoted(entry.request.name.as_deref().unwrap_or_default());
                // Behind others that wait, its own remedy has no amount.
                let advised =
                    matching.state.admit(entry.id, &entry.request, Scope::of(entry.group));
                let problem = advised.err().unwrap_or_else(|| problem.clone());
                return Err(about(&format!("{name} would lose its placement"), problem));
            }
        }
        Ok(matching)
    }

    /// A file in which only queries or comments differ keeps the changes that were made since.
    fn match_topology(
        &self,
        matching: &mut Matching,
        source: &Source,
        file: ScenarioFile,
    ) -> Result<Action> {
        let state = &mut *matching.state;
        let is_same = |log: &&Arc<NetworkLog>| {
            state.origin.sink == source.sink
                && !log.base.is_plan_only
                && Contents::of(log.base.workload.file()).has_network_of(Contents::of(&file))
        };
        let action = match &state.log {
            None => Action::Created,
            known if state.origin == source.origin() || known.iter().any(|it| is_same(&it)) => {
                return Ok(Action::Unchanged);
            }
            Some(_) => Action::Changed,
        };
        // The paths of sources and sinks mean what they meant before.
        let allowed = self.settings.allowed.starting_in(state.folder.as_deref());
        let network = uploaded(source, file, &allowed)?;
        matching.applied.warnings.extend(views::remarks(&network));
        if state.has_changes {
            matching
                .applied
                .warnings
                .push("the changes that were made to the old topology end with it; workers that had added their nodes join again".into());
        }
        let log = state.start_from(source, allowed.folder(), network);
        matching.touched.extend(state.move_to(log)?);
        Ok(action)
    }
}

impl Matching<'_> {
    fn stop(&mut self, id: u64) -> Result<()> {
        self.touched.remove(&id);
        self.stopped.push(id);
        self.state.remove(id)
    }

    fn note(&mut self, id: u64, request: &PlanRequest, action: Action, keys: Vec<String>) {
        self.applied.queries.push(AppliedQuery {
            id,
            name: request.name.clone().unwrap_or_default(),
            action,
            keys,
        });
    }

    fn query(&mut self, mut request: PlanRequest, partner: Option<u64>) -> Result<()> {
        // A stored request has taken over the rules of its policy and its scenario.
        let compiled = request.compile(self.state.network()?, &self.state.policies)?;
        request.take_rules_of(&compiled.problem.workload);
        let keys = partner.map(|id| differing_keys(&self.state.queries[&id].request, &request));
        let (id, action) = match partner {
            Some(id) if keys.as_ref().is_some_and(Vec::is_empty) => (id, Action::Unchanged),
            Some(id) if !self.state.finished.contains(&id) => {
                self.state.replace(id, request.clone())?;
                (id, Action::Changed)
            }
            // One that has finished runs again under a new id.
            _ => {
                partner.map_or(Ok(()), |id| self.stop(id))?;
                check_room(self.state)?;
                let id = (self.next_id)();
                let admission = self.state.admit(id, &request, Scope::Any)?;
                self.state.enter_admitted((id, request.clone()), Ok(admission), Scope::Any, None);
                let sink = Lowering::of(&self.state.queries[&id], self.state)
                    .map(|it| it.sink_spec().output);
                if let Some(Output::File(FileOutput { path, append: false, .. })) = sink {
                    let [name, path] =
                        [request.name.as_deref().unwrap_or_default(), &path].map(quoted);
                    self.applied.warnings.push(format!("{name} is a new run, which starts the file {path} anew; append: true on its sink keeps what is there"));
                }
                (id, if partner.is_some() { Action::Changed } else { Action::Created })
            }
        };
        if action != Action::Unchanged {
            self.touched.insert(id);
            self.applied
                .warnings
                .extend(self.state.queries[&id].standing.iter().flat_map(|it| it.warnings.clone()));
        }
        self.note(id, &request, action, keys.unwrap_or_default());
        Ok(())
    }
}

fn request_of((position, spec): (usize, QuerySpec)) -> PlanRequest {
    let QuerySpec { sql, name, strategy, selectivity, pins, on_missing, requirements } = spec;
    let (query, name) = (Some(sql), name.or_else(|| Some(format!("q{position}"))));
    let pins = Some(pins).filter(|it| !it.is_empty());
    PlanRequest { query, name, strategy, selectivity, pins, on_missing, ..PlanRequest::default() }
        .requiring(requirements)
}

fn differing_keys(old: &PlanRequest, new: &PlanRequest) -> Vec<String> {
    let [old, new] = [old, new].map(|it| {
        let mut it = it.clone();
        it.query = it.query.map(|sql| sql.trim().to_owned());
        it.strategy
            .get_or_insert_with(|| tributary_engine::policies::usual_policy().name().to_owned());
        it.pins.get_or_insert_default();
        it.seed.get_or_insert(0);
        it.on_missing.get_or_insert_default();
        json!(it)
    });
    let keys = new.as_object().into_iter().flatten();
    keys.filter(|(key, value)| old[key.as_str()] != **value).map(|it| it.0.clone()).collect()
}

fn about(query: &str, problem: ApiError) -> ApiError {
    ApiError { message: message!("the query {query}: {}", problem.message), ..problem }
}
