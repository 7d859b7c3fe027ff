//! What must stay the same throughout a run, so that rows which are sent again are the same rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_connectors::{Input, Output};

use super::Lowered;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Identity {
    /// Of the text, the schemas and the sink's settings.
    query: Option<u64>,
    /// By step and name.
    sources: BTreeMap<String, FirstSeen>,
}

#[derive(Serialize, Deserialize)]
struct FirstSeen {
    settings: u64,
    /// A generator's rows follow from these two.
    number: u32,
    rate: f64,
}

/// Never 0, and the same in every build, since the catalog keeps some. It is FNV-1a of the JSON.
pub(super) fn fingerprint(value: &impl Serialize) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let bytes = serde_json::to_vec(value).unwrap_or_default();
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, mix).max(1)
}

impl Identity {
    /// A plan with the number and the rate that each source had at first, if it continues this run.
    pub(super) fn admit(&mut self, plan: &Lowered) -> Option<Lowered> {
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
                    (*self.query.get_or_insert(query) == query).then_some(())?;
                }
                if let Some(source) = &mut operator.source {
                    let is_file = matches!(source.spec.input, Input::File(_));
                    let folder = source.folder.as_ref().filter(|_| is_file);
                    let settings = fingerprint(&(&source.spec, folder));
                    let new = FirstSeen { settings, number: source.number, rate: source.rate };
                    let key = format!("{}/{}", operator.step, source.name);
                    let first = self.sources.entry(key).or_insert(new);
                    (first.settings == settings).then_some(())?;
                    (source.number, source.rate) = (first.number, first.rate);
                }
            }
        }
        Some(plan)
    }
}

#[cfg(test)]
mod tests {
    use tributary_connectors::{SinkSpec, SourceSpec};
    use tributary_protocol::StreamSchema;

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
