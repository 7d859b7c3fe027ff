//! Turns a query's text and wishes into a job on one scenario.

use std::cell::OnceCell;

use tributary_formats::{Contents, QueryRecord, ScenarioFile};
use tributary_governor::Policy;
use tributary_model::query::{Query as Logical, Step};
use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_model::{
    Columns, IdLookup, Job, Message, NodeId, OperatorKind, Pin, Requirements, Scenario, Setting,
    message,
};
use tributary_sql::{Estimates, SqlError};
use tributary_text::message_of;

use super::Query;
use crate::policies::{self, Catalog};
use crate::query_error::QueryError;

/// A query that is ready to be placed, and to be written down.
pub(crate) struct Compiled {
    pub(crate) job: Job,
    pub(crate) record: QueryRecord,
    pub(crate) policy: Policy,
}

/// What a query itself, its policy and its scenario ask of it, in that order.
pub(crate) fn asked_of(
    record: &mut QueryRecord,
    policy: &Policy,
    file: &ScenarioFile,
) -> Vec<Requirements> {
    let all = [record.requirements, policy.requirements(), Contents::of(file).requirements];
    // The record takes over the rules, so that they outlast this policy and this scenario.
    record.requirements.keep_raw_within = all.iter().find_map(|it| it.keep_raw_within);
    record.requirements.max_share = all.iter().filter_map(|it| it.max_share).reduce(f64::min);
    all.into_iter().filter(|it| *it != Requirements::new()).collect()
}

pub(crate) struct Compiler<'a> {
    scenario: &'a Scenario,
    /// The file that the scenario came from. It knows the nodes' other names.
    file: &'a ScenarioFile,
    lookup: OnceCell<IdLookup<'a>>,
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(scenario: &'a Scenario, file: &'a ScenarioFile) -> Self {
        Self { scenario, file, lookup: OnceCell::new() }
    }

    pub(crate) fn compile(
        &self,
        query: &Query,
        position: usize,
        catalog: &Catalog,
    ) -> Result<Compiled, QueryError> {
        let given = &query.record;
        let name = given.name.clone().unwrap_or_else(|| format!("q{position}"));
        let subject = format!("the query {}", quoted(&name));
        let in_text = |error: SqlError| match &query.script {
            Some((it, start)) => QueryError::in_sql(&it.name, &error.within(&it.text, *start)),
            None => QueryError::in_sql(&subject, &error),
        };
        let about = |problem: Message| QueryError::because(problem).about(&subject);
        if self.scenario.streams.is_empty() {
            let problem = "the topology has no streams to read; a scenario lists them";
            return Err(about(message!("{problem}, or {} FILE adds them", Setting::Streams)));
        }
        let estimates =
            given.selectivity.into_iter().fold(Estimates::new(), Estimates::selectivity);
        let Scenario { streams, tables, .. } = self.scenario;
        let logical = tributary_sql::parse_with_tables(&given.sql, streams, tables, &estimates);
        let logical = logical.map_err(in_text)?;
        let sink = match logical.into.as_ref().filter(|_| !given.overrides_into) {
            Some(into) => self.sink_named(into).ok_or_else(|| {
                in_text(SqlError::unknown_sink(
                    &logical,
                    self.scenario.sinks.iter().map(|it| &*it.name),
                ))
            })?,
            None => self.sink(given.sink.as_deref()).map_err(about)?,
        };
        let policy = match (&query.policy_name, &given.policy) {
            (None, Some(file)) => policies::compose(file),
            (Some(name), _) => catalog.find(name).cloned(),
            (None, None) => Ok(policies::usual_policy().clone()),
        };
        let policy = policy.map_err(|error| error.about(&subject))?;
        let mut record = QueryRecord {
            name: Some(name.clone()),
            policy: Some(policies::record(&policy)),
            sink: Some(self.scenario.topology.id(sink).to_owned()),
            ..given.clone().describing(&logical)
        };
        if let Some(difference) = given.mismatch(&record) {
            return Err(about(message!("{difference}; place the query again")));
        }
        let pins = self.pins(&logical, &mut record).map_err(|it| about(it.into()))?;
        let requirements = asked_of(&mut record, &policy, self.file);
        Ok(Compiled { job: Job { name, query: logical, sink, pins, requirements }, record, policy })
    }

    fn node(&self, name: &str) -> Option<NodeId> {
        let lookup = self.lookup.get_or_init(|| Columns::of(&self.scenario.topology).ids.lookup());
        let table = self.file.table();
        lookup.find(name).or_else(|| lookup.find(table.topology().id(table.find(name).ok()?)))
    }

    /// What `INTO` names: a sink, or else a node.
    fn sink_named(&self, name: &str) -> Option<NodeId> {
        let declared = self.scenario.sinks.iter().find(|sink| sink.name.eq_ignore_ascii_case(name));
        declared.map(|sink| sink.node).or_else(|| self.node(name))
    }

    pub(crate) fn sink(&self, name: Option<&str>) -> Result<NodeId, Message> {
        let known = match (name, &self.scenario.sinks[..]) {
            (Some(name), _) => self.node(name).or_else(|| self.sink_named(name)),
            (None, [only]) => Some(only.node),
            (None, _) => None,
        };
        if let Some(node) = known {
            return Ok(node);
        }
        let as_read = self.file.sink(name).map_err(message_of)?;
        let id = self.file.table().topology().id(as_read);
        self.node(id).ok_or_else(|| format!("the sink's node {} has left", quoted(id)).into())
    }

    /// Also spells the record's nodes by their ids. A step's own pin counts before its kind's.
    fn pins(&self, query: &Logical, record: &mut QueryRecord) -> Result<Vec<Option<Pin>>, String> {
        let mut pins = vec![None; query.steps.len()];
        // Digits sort before letters, so the steps' own pins come first.
        for (key, place) in &mut record.pins {
            let pin = self.pin(place)?;
            if let Pin::Node(node) = pin {
                self.scenario.topology.id(node).clone_into(place);
            }
            let steps = pinned_steps(query, key)?;
            if steps.is_empty() {
                return Err(unpinnable(query, key));
            }
            steps.into_iter().for_each(|step| _ = pins[step].get_or_insert(pin));
        }
        Ok(pins)
    }

    fn pin(&self, place: &str) -> Result<Pin, String> {
        let tiers = &self.scenario.tiers;
        let names = || tiers.kinds.iter().map(|tier| &*tier.name);
        let tier = place.split_once(':').filter(|(word, _)| word.eq_ignore_ascii_case("tier"));
        match (self.node(place), tier.map(|(_, name)| name.trim())) {
            (Some(node), _) => Ok(Pin::Node(node)),
            (None, Some(name)) => tiers.find(name).map(Pin::Tier).ok_or_else(|| {
                let known = match tiers.kinds.is_empty() {
                    true => "no node has a tier".to_owned(),
                    false => format!("the tiers are {}", listed(names())),
                };
                format!("there is no tier {}{}; {known}", quoted(name), suggestion(name, names()))
            }),
            (None, None) => {
                let near = match tiers.find(place) {
                    Some(_) => format!(" (did you mean {}?)", quoted(&format!("tier:{place}"))),
                    None => suggestion(place, Columns::of(&self.scenario.topology).ids.iter()),
                };
                Err(format!("there is no node {} to pin to{near}", quoted(place)))
            }
        }
    }
}

fn is_free(step: &Step) -> bool {
    step.operation.kind().takes_slot()
}

/// The steps of a query that a pin's key stands for. Sources and sinks have their nodes already.
pub(crate) fn pinned_steps(query: &Logical, key: &str) -> Result<Vec<usize>, String> {
    use OperatorKind::{Aggregate, Filter, Join, Project, Union};
    let kinds = [Filter, Project, Union, Join, Aggregate].map(OperatorKind::name);
    let lower = key.trim().to_ascii_lowercase();
    let kind = match &*lower {
        "projection" | "map" => Project.name(),
        "aggregation" | "window" => Aggregate.name(),
        other => other,
    };
    let number = kind.parse::<usize>().ok();
    if number.is_none() && !kinds.contains(&kind) {
        let (near, all) = (suggestion(kind, kinds), kinds.join(", "));
        return Err(format!(
            "{} cannot be pinned{near}; name a step's number, or one of {all}",
            quoted(key)
        ));
    }
    let is_meant = |&(at, step): &(usize, &Step)| {
        is_free(step) && (number == Some(at) || step.operation.kind().name() == kind)
    };
    Ok(query.steps.iter().enumerate().filter(is_meant).map(|(at, _)| at).collect())
}

/// Says that a pin's key stands for no step, and which steps it could name.
pub(crate) fn unpinnable(query: &Logical, key: &str) -> String {
    let free = query.steps.iter().enumerate().filter(|(_, step)| is_free(step)).take(20);
    let named: Vec<String> =
        free.map(|(at, step)| format!("{at} ({})", step.operation.kind().name())).collect();
    let others = match named.is_empty() {
        true => "the query has only sources and a sink".to_owned(),
        false => format!("the steps that can are {}", named.join(", ")),
    };
    format!("{} cannot be pinned; {others}", quoted(key))
}
