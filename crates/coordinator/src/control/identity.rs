//! What must stay the same throughout a run, so that rows which are sent again are the same rows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tributary_connectors::{Input, Output};
use tributary_protocol::{OnMissing, Origin, SourceDuty, StreamSchema, fingerprint};

use super::{Feed, Lowered};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Identity {
    /// Of the text, the schemas and the sink's settings.
    query: Option<u64>,
    /// By step and name.
    sources: BTreeMap<String, FirstSeen>,
    /// Those of its last plan, which tell an edit from a new beginning.
    #[serde(default)]
    terms: Option<Terms>,
}

#[derive(Serialize, Deserialize)]
struct Terms {
    sql: String,
    on_missing: OnMissing,
    sink: u64,
    streams: Vec<StreamSchema>,
    /// By stream, name, and how many of the query's steps read that source before.
    feeds: BTreeMap<String, FeedTerms>,
}

#[derive(Serialize, Deserialize)]
struct FeedTerms {
    input: u64,
    origin: Origin,
    number: u32,
    rate: f64,
}

/// How a run takes over from the one before.
pub(super) struct Succession {
    pub(super) identity: Identity,
    /// Each source's origin in the old run and in the new.
    pub(super) origins: BTreeMap<Origin, Origin>,
    pub(super) keeps_sink: bool,
    /// Whether its windows are those of the old run, so that it may revise those.
    pub(super) keeps_windows: bool,
}

#[derive(Serialize, Deserialize)]
struct FirstSeen {
    settings: u64,
    /// A generator's rows follow from these two.
    number: u32,
    rate: f64,
}

fn settings_of(source: &SourceDuty) -> u64 {
    let is_file = matches!(source.spec.input, Input::File(_));
    fingerprint(&(&source.spec, source.folder.as_ref().filter(|_| is_file)))
}

fn key_in_group(stream: &str, source: &SourceDuty) -> String {
    format!("{stream:?}/{}", source.name)
}

impl Terms {
    fn of(plan: &Lowered) -> Option<Self> {
        let task = plan.tasks.get(&plan.sink)?;
        let sink = task.operators.iter().find_map(|operator| operator.sink.as_ref())?;
        let folder = sink.folder.as_ref().filter(|_| matches!(sink.spec.output, Output::File(_)));
        let steps: BTreeSet<_> =
            plan.sources.iter().map(|it| (&it.stream, it.duty.origin.step)).collect();
        let feed = |Feed { stream, duty, .. }: &Feed| {
            let earlier = steps.range((stream, 0)..(stream, duty.origin.step)).count();
            let folder = duty.folder.as_ref().filter(|_| matches!(duty.spec.input, Input::File(_)));
            let input = fingerprint(&(duty.spec.input.identity(), folder));
            (
                format!("{stream:?}/{:?}/{earlier}", duty.name),
                FeedTerms { input, origin: duty.origin, number: duty.number, rate: duty.rate },
            )
        };
        let (sql, streams, on_missing) = (task.sql.clone(), task.streams.clone(), plan.on_missing);
        Some(Self {
            sql,
            on_missing,
            sink: fingerprint(&(&sink.spec.output, folder)),
            streams,
            feeds: plan.sources.iter().map(feed).collect(),
        })
    }

    /// Whether each column is still there, with its type.
    fn has_columns_of(&self, old: &Self) -> bool {
        let columns = |terms: &Self| -> BTreeSet<[String; 3]> {
            let of = |stream: &StreamSchema| {
                stream
                    .columns
                    .iter()
                    .map(|it| [&stream.name, &it.0, &it.1].map(String::clone))
                    .collect::<Vec<_>>()
            };
            terms.streams.iter().flat_map(of).collect()
        };
        columns(self).is_superset(&columns(old))
    }
}

impl Identity {
    /// How a plan that this run does not admit takes over from it, unless it begins anew.
    ///
    /// It takes over after an edit of the query, and where a column was added. Other changes of a source
    /// make it begin anew only if all rows can be read again.
    pub(super) fn succession(&self, plan: &Lowered) -> Option<Succession> {
        let (old, new) = self.terms.as_ref().zip(Terms::of(plan))?;
        let common = || new.feeds.iter().filter_map(|(key, new)| Some((old.feeds.get(key)?, new)));
        let (is_edited, keeps_sink) =
            ((&old.sql, old.on_missing) != (&new.sql, new.on_missing), old.sink == new.sink);
        let is_live = plan.sources.iter().any(|feed| feed.duty.spec.input.is_live());
        let has_grown = old.streams != new.streams
            && new.has_columns_of(old)
            && common().all(|(old, new)| old.input == new.input);
        (is_edited || keeps_sink && (is_live || has_grown)).then_some(())?;
        let same: BTreeMap<_, _> = common()
            .filter(|(old, new)| old.input == new.input)
            .map(|(old, new)| (new.origin, old))
            .collect();
        let mut plan = plan.clone();
        for source in plan
            .tasks
            .values_mut()
            .flat_map(|task| &mut task.operators)
            .filter_map(|it| it.source.as_mut())
        {
            same.get(&source.origin)
                .inspect(|old| (source.number, source.rate) = (old.number, old.rate));
        }
        let mut identity = Self::default();
        identity.admit(&plan)?;
        let origins = same.into_iter().map(|(new, old)| (old.origin, new)).collect();
        Some(Succession { identity, origins, keeps_sink, keeps_windows: keeps_sink && !is_edited })
    }

    /// Tells whether two runs on one node write to the same place.
    pub(super) fn sink(&self) -> Option<u64> {
        self.terms.as_ref().map(|terms| terms.sink)
    }

    /// The same query, for a run that cannot go on.
    pub(super) fn renewal(&mut self) -> Succession {
        let origins = self
            .terms
            .iter()
            .flat_map(|it| it.feeds.values())
            .map(|it| (it.origin, it.origin))
            .collect();
        Succession {
            identity: std::mem::take(self),
            origins,
            keeps_sink: true,
            keeps_windows: false,
        }
    }

    /// A group's plan as [`Self::admit`] gives it, and whether its queries and its sources are those of before.
    pub(super) fn admit_group(&mut self, plan: Lowered) -> (Lowered, [bool; 2]) {
        let terms = plan.tasks.values().next().map(|task| {
            let tables: Vec<_> = task.tables.iter().map(|table| &table.schema).collect();
            fingerprint(&(&task.group, &task.streams, tables, task.on_missing))
        });
        let has_same_queries = std::mem::replace(&mut self.query, terms) == terms;
        let known = self.sources.len();
        for Feed { stream, duty, .. } in &plan.sources {
            let key = key_in_group(stream, duty);
            if self.sources.get(&key).is_some_and(|it| it.settings != settings_of(duty)) {
                self.sources.remove(&key);
            }
        }
        let has_same_sources = self.sources.len() == known;
        (self.admit(&plan).unwrap_or(plan), [has_same_queries, has_same_sources])
    }

    /// A plan with the number and the rate that each source had at first, if it continues this run.
    pub(super) fn admit(&mut self, plan: &Lowered) -> Option<Lowered> {
        // A group's steps have other numbers with each query that joins it.
        let streams: BTreeMap<_, _> = plan
            .sources
            .iter()
            .filter(|_| plan.is_group)
            .map(|it| (it.duty.origin.step, &it.stream))
            .collect();
        let key = |duty: &SourceDuty| match streams.get(&duty.origin.step) {
            Some(stream) => key_in_group(stream, duty),
            None => format!("{}/{}", duty.origin.step, duty.name),
        };
        let mut plan = plan.clone();
        for task in plan.tasks.values_mut() {
            for operator in &mut task.operators {
                if let Some(sink) = &operator.sink {
                    let is_file = matches!(sink.spec.output, Output::File(_));
                    let folder = sink.folder.as_ref().filter(|_| is_file);
                    // A table's rows may change within a run, and its columns may not.
                    let tables = task.tables.iter().map(|table| &table.schema);
                    let schemas: Vec<_> = task.streams.iter().chain(tables).collect();
                    let query = fingerprint(&(&task.sql, schemas, &sink.spec, folder));
                    let query = if task.on_missing == OnMissing::Proceed {
                        query
                    } else {
                        fingerprint(&(query, task.on_missing))
                    };
                    (*self.query.get_or_insert(query) == query).then_some(())?;
                }
                if let Some(source) = &mut operator.source {
                    let settings = settings_of(source);
                    let new = FirstSeen { settings, number: source.number, rate: source.rate };
                    let first = self.sources.entry(key(source)).or_insert(new);
                    (first.settings == settings).then_some(())?;
                    (source.number, source.rate) = (first.number, first.rate);
                }
            }
        }
        let mut first_seen = plan.clone();
        for Feed { duty, .. } in &mut first_seen.sources {
            let first = self.sources.get(&key(duty));
            first.inspect(|first| (duty.number, duty.rate) = (first.number, first.rate));
        }
        self.terms = Terms::of(&first_seen);
        Some(plan)
    }
}

#[cfg(test)]
mod tests {
    use tributary_connectors::{SinkSpec, SourceSpec};

    use super::*;

    fn assert_kept<T: Serialize + for<'a> Deserialize<'a>>(json: &str) {
        let value: T = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&value).unwrap(), json);
    }

    #[test]
    fn a_stored_run_has_the_same_fingerprints_in_this_build() {
        // The source of the live run in the sample catalog.
        assert_eq!(
            fingerprint(&(SourceSpec::default(), None::<String>)),
            5_518_956_168_956_700_088
        );
        for input in [
            r#"{"File":{"path":"a.csv","format":"Csv","is_paced":false}}"#,
            r#"{"Tcp":{"address":"a:1","format":"JsonLines","reconnect":true}}"#,
            r#"{"Mqtt":{"address":"a:1","topic":"t","format":null}}"#,
            r#"{"Generate":{"rows":1,"is_paced":true,"seed":2,"start_ms":3,"columns":[["a","Time"],["b","Sequence"],["c","Source"],["d",{"Between":[0.0,1.0]}],["e",{"OneOf":["x"]}]]}}"#,
        ] {
            assert_kept::<SourceSpec>(&format!(
                r#"{{"input":{input},"lateness_ms":4,"idle_ms":5}}"#
            ));
        }
        assert_kept::<SinkSpec>(r#"{"output":"Print","missing_column":false}"#);
        assert_kept::<SinkSpec>(
            r#"{"output":{"File":{"path":"b","format":"Csv"}},"missing_column":true}"#,
        );
        assert_kept::<StreamSchema>(r#"{"name":"s","columns":[["a","UINT64",false,null]]}"#);
    }
}
