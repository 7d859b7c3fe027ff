//! What a coordinator needs to place the same queries: files, flags, and a file for `apply`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tributary_connectors::Endpoint;
use tributary_engine::{Catalog, Solution};
use tributary_formats::Contents;
use tributary_model::Limits;

pub(super) fn describe(solution: &Solution, files: Vec<(&str, String, String)>) -> Value {
    let (options, contents) = (solution.options(), Contents::of(solution.workload().file()));
    let tables =
        contents.scenario().tables.iter().map(|it| ("table", it.file.clone(), it.text.to_string()));
    let mut files = Vec::from_iter(files.into_iter().chain(tables));
    files.sort_by(|a, b| (&a.1, a.0).cmp(&(&b.1, b.0)));
    files.dedup_by(|a, b| (a.0, &a.1) == (b.0, &b.1));
    let files = files
        .into_iter()
        .map(|(part, name, text)| json!({"part": part, "name": name, "text": text}));

    let mut flags = flags(json!(contents.table.options()), Value::Null);
    flags.extend(self::flags(json!(options.limits), json!(Limits::new())));
    let (records, jobs) = solution.plan().map_or((&[][..], &[][..]), |it| (it.records, it.jobs));
    let named = records.iter().find(|it| it.overrides_into).and_then(|it| it.sink.as_ref());
    flags.extend(
        named.or(Some(&options.sink).filter(|_| jobs.is_empty())).map(|it| format!("--sink={it}")),
    );

    let (built_in, policies) = (Catalog::new(), solution.policies());
    let own = policies
        .iter()
        .filter(|it| !built_in.find(it.name()).is_ok_and(|known| known.places_like(it)));
    let queries = records.iter().zip(jobs).zip(policies).map(|((record, job), policy)| {
        let written = contents.queries.iter().find(|it| it.sql.trim() == record.sql.trim());
        let mut query = json!(record.requirements);
        let keys = [
            ("name", json!(job.name)),
            ("query", json!(record.sql)),
            ("strategy", json!(policy.name())),
            ("pins", json!(Some(&record.pins).filter(|it| !it.is_empty()))),
            ("selectivity", json!(record.selectivity)),
            ("on_missing", json!(written.and_then(|it| it.on_missing))),
        ];
        keys.into_iter().filter(|it| !it.1.is_null()).for_each(|(key, value)| query[key] = value);
        query
    });
    json!({
        "files": Value::from_iter(files),
        "flags": flags,
        "worker_files": BTreeSet::from_iter(contents.connections.endpoints().filter_map(|it| if let Endpoint::File(path) = it { Some(path) } else { None })),
        "queries_file": format!("{:#}\n", json!({"queries": Value::from_iter(queries)})),
        "own_policies": Vec::from_iter(own.map(|it| it.name())),
    })
}

/// The options that differ from the usual ones. Their keys in a plan follow the flags' names.
fn flags(options: Value, usual: Value) -> Vec<String> {
    let given =
        options.as_object().into_iter().flatten().filter(|(key, value)| usual[key] != **value);
    let spell = |(key, value): (&String, &Value)| {
        let flag =
            key.strip_suffix("_ms").filter(|_| key != "km_per_ms").unwrap_or(key).replace('_', "-");
        let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
        match value {
            // These two record that --rtt or --links was given.
            _ if key == "measured" || key == "linked" => Vec::new(),
            Value::Bool(is_set) => Vec::from_iter(is_set.then(|| format!("--{flag}"))),
            Value::Object(columns) => {
                Vec::from_iter(columns.iter().map(|it| format!("--column={}={}", it.0, text(it.1))))
            }
            other => vec![format!("--{flag}={}", text(other))],
        }
    };
    given.flat_map(spell).collect()
}
