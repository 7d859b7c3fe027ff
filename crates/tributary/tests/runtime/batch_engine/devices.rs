//! Random queries with timestamps, time zones, statistics and tables give what DuckDB gives.

use std::fs;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};
use tributary_model::time::{DAY, HOUR, TimeParser, Zone, spell};

use super::{Random, SENSORS, assert_real_tree, on_links, seeds, started, strategies};
use crate::duckdb;
use crate::folder::Folder;
use crate::queue::run_all;

const QUERIES_PER_STRATEGY: usize = 6;
/// A zone, and a day on which its clocks change. In Santiago they do so at midnight.
const CHANGES: [(&str, &str); 4] = [
    ("Europe/Paris", "2026-03-29"),
    ("America/Santiago", "2026-04-05"),
    ("Europe/Paris", "2026-10-25"),
    ("America/New_York", "2026-11-01"),
];
/// One device has two rows, one none, and one row has no device.
const LIMITS: &str = "device,site,most\nd0,north,20\nd1,north,35.5\nd1,south,10\nd2,,30\n,east,1\n";
const EXACT: f64 = 1e-9;

/// Ours, DuckDB's where that differs, and how far they may be apart.
const CALLS: [(&str, &str, f64); 18] = [
    ("COUNT(*)", "", 0.0),
    ("STDDEV(x)", "", EXACT),
    ("STDDEV_POP(v)", "", EXACT),
    ("VARIANCE(x + v)", "", EXACT),
    ("VAR_POP(x)", "", EXACT),
    ("AVG(x)", "", EXACT),
    ("RMS(x)", "sqrt(avg(x * x){filter})", EXACT),
    ("APPROX_PERCENTILE(x, 0.95)", "quantile_cont(x, 0.95)", 0.005),
    ("APPROX_PERCENTILE(x, 0.1)", "quantile_cont(x, 0.1)", 0.005),
    ("APPROX_COUNT_DISTINCT(v)", "COUNT(DISTINCT v)", 0.02),
    ("COUNT(DISTINCT m.device)", "", 0.0),
    ("COUNT(DISTINCT DATE_TRUNC('hour', ts))", "", 0.0),
    ("COUNT(DISTINCT x)", "", 0.0),
    ("FIRST(x)", "any_value(x ORDER BY ts, x)", 0.0),
    ("LAST(m.device)", "any_value(m.device ORDER BY ts DESC, m.device DESC)", 0.0),
    ("LAST(v)", "any_value(v ORDER BY ts DESC, v DESC)", 0.0),
    ("MIN(EPOCH_MS(ts + INTERVAL '90 minutes'))", "", 0.0),
    ("MAX(STRFTIME(ts AT TIME ZONE 'ZONE!', '%j %H:%M'))", "", 0.0),
];
const CONDITIONS: [&str; 5] = [
    "v > 0",
    "m.device <> 'd0'",
    "EXTRACT(HOUR FROM ts AT TIME ZONE 'ZONE!') < 12",
    "DATE_PART('minute', ts) >= 20 OR x IS NULL",
    "ts - INTERVAL 1 DAY > TIMESTAMP '2026-03-28 12:00:00'",
];
const JOINS: [&str; 6] = [
    "",
    "",
    "JOIN limits l ON m.device = l.device",
    "LEFT JOIN limits l ON m.device = l.device",
    "LEFT JOIN limits l ON m.device = l.device AND x > most",
    "JOIN limits l ON x > most + 15",
];
/// The hours of a window's size and advance.
const WINDOWS: [(i64, i64); 6] = [(24, 24), (24, 24), (6, 6), (48, 24), (12, 4), (1, 1)];

fn midnight(day: &str) -> i64 {
    TimeParser::iso(Zone::UTC).parse(day).unwrap().ms
}

/// Nested JSON, out of order, around each change of the clocks. Many rows share their time.
fn messages(random: &mut Random) -> String {
    let mut lines = String::new();
    for (_, day) in CHANGES {
        for number in 0..60 {
            let time = midnight(day) - DAY + number * HOUR + random.random_range(-6..6) * HOUR / 6;
            let device = random.random_bool(0.9).then(|| format!("d{}", random.random_range(0..4)));
            let x = random.random_bool(0.9).then(|| f64::from(random.random_range(4..200)) / 4.0);
            let v = random.random_bool(0.9).then(|| random.random_range(-30..30));
            let message = json!({"at": spell(time), "device": device, "object": {"x": x}, "rx": [{"v": v}, {"v": 99}]});
            lines += &format!("{message}\n");
        }
    }
    lines
}

struct Query {
    ours: String,
    theirs: String,
    /// For each column. The bounds and the keys come first, and are exact.
    errors: Vec<f64>,
    key_count: usize,
}

/// Each window's `w0` and `w1`. DuckDB cuts local time, in which only an hour is ambiguous.
fn windows(zone: &str, (size, advance): (i64, i64)) -> String {
    let local = format!("time_bucket(INTERVAL {advance} HOUR, ts AT TIME ZONE '{zone}')");
    let instant =
        |hours: &str| format!("epoch_ms(({local} + to_hours({hours})) AT TIME ZONE '{zone}')");
    let bounds = match advance {
        1 => format!("epoch_ms(ts) // {HOUR} * {HOUR} AS w0, w0 + {HOUR} AS w1"),
        _ => format!("{} AS w0, {} AS w1", instant("-back"), instant(&format!("{size} - back"))),
    };
    format!("(SELECT *, {bounds} FROM readings, range(0, {size}, {advance}) AS earlier(back))")
}

fn query(random: &mut Random) -> Query {
    let (zone, shape) = (CHANGES.choose(random).unwrap().0, *WINDOWS.choose(random).unwrap());
    let join = *JOINS.choose(random).unwrap();
    let known = ["m.device", "v % 2", "DAYOFWEEK(ts)", "site", "most"];
    let key_count = random.random_range(0..2);
    let keys: Vec<_> =
        known[..if join.is_empty() { 3 } else { 5 }].sample(random, key_count).copied().collect();
    let mut list = vec![
        ("EPOCH_MS(start)".to_owned(), "w0".to_owned(), 0.0),
        ("EPOCH_MS(end)".into(), "w1".into(), 0.0),
    ];
    list.extend(keys.iter().map(|&key| (key.into(), key.into(), 0.0)));
    for &(ours, theirs, error) in CALLS.sample(random, 5).collect::<Vec<_>>() {
        let filter = random
            .random_bool(0.3)
            .then(|| format!(" FILTER (WHERE {})", CONDITIONS.choose(random).unwrap()));
        let [ours, theirs] = [ours, if theirs.is_empty() { ours } else { theirs }]
            .map(|it| it.split_once("{filter}").unwrap_or((it, "")))
            .map(|(call, rest)| [call, filter.as_deref().unwrap_or(""), rest].concat());
        list.push((ours, theirs, error));
    }
    let ours: Vec<_> =
        list.iter().zip('a'..).map(|(it, name)| format!("{} AS c{name}", it.0)).collect();
    let theirs: Vec<_> = list.iter().map(|it| &*it.1).collect();
    let mut conditions: Vec<_> = CONDITIONS
        .choose(random)
        .filter(|_| random.random_bool(0.4))
        .into_iter()
        .copied()
        .collect();
    conditions.extend(
        (!join.is_empty() && random.random_bool(0.3)).then_some("most IS NULL OR most > 15"),
    );
    let filter =
        conditions.iter().fold("WHERE TRUE".to_owned(), |all, it| format!("{all} AND ({it})"));
    let groups =
        if keys.is_empty() { String::new() } else { format!("GROUP BY {}", keys.join(", ")) };
    let window = format!(
        "WINDOW SLIDING(ts, SIZE {} HOURS, ADVANCE BY {} HOURS, TIMEZONE '{zone}')",
        shape.0, shape.1
    );
    let input = [
        "readings",
        "(SELECT * FROM readings WHERE v < 0 UNION SELECT * FROM readings WHERE v >= 0 OR v IS NULL)",
    ];
    let (input, all_keys) =
        (input.choose(random).unwrap(), [&["w0", "w1"], &keys[..]].concat().join(", "));
    Query {
        ours: format!(
            "SELECT {} FROM {input} m {join} {filter} {groups} {window}",
            ours.join(", ")
        )
        .replace("ZONE!", zone),
        theirs: format!(
            "SELECT {} FROM {} m {join} {filter} GROUP BY {all_keys}",
            theirs.join(", "),
            windows(zone, shape)
        )
        .replace("ZONE!", zone),
        errors: list.iter().map(|it| it.2).collect(),
        key_count: 2 + keys.len(),
    }
}

fn check(seed: u64) -> Vec<(String, Value)> {
    let (mut random, folder) =
        (Random::seed_from_u64(seed), Folder::with(&[("limits.csv", LIMITS)]));
    SENSORS.iter().for_each(|node| {
        fs::write(folder.path().join(format!("{node}.json")), messages(&mut random)).unwrap()
    });
    let strategies = strategies().into_iter().flat_map(|it| vec![it; QUERIES_PER_STRATEGY]);
    let cases: Vec<_> = strategies
        .zip(0..)
        .map(|(strategy, at)| (strategy, format!("out{at}"), query(&mut random)))
        .collect();
    let mut scenario = on_links();
    let column =
        |name, kind, path| json!({"name": name, "type": kind, "path": path, "nullable": true});
    let schema = [
        column("ts", "timestamp", "at"),
        column("device", "varsized", "device"),
        column("x", "float64", "object.x"),
        column("v", "int32", "rx[0].v"),
    ];
    scenario["streams"] = json!([{"name": "readings", "schema": schema, "sources": [{"node": SENSORS, "rate": 10, "file": "{node}.json"}]}]);
    let schema = [("device", "varsized"), ("site", "varsized"), ("most", "float64")]
        .map(|(name, kind)| json!({"name": name, "type": kind, "nullable": true}));
    scenario["tables"] = json!([{"name": "limits", "file": "limits.csv", "schema": schema}]);
    scenario["sinks"] = cases
        .iter()
        .map(|(_, name, _)| json!({"name": name, "node": "sink", "file": format!("{name}.jsonl")}))
        .collect();

    let tables = [
        "CREATE TABLE limits AS FROM 'limits.csv'",
        "CREATE TABLE readings AS SELECT (json->>'at')::TIMESTAMPTZ AS ts, json->>'device' AS device, \
         (json->>'$.object.x')::DOUBLE AS x, (json->>'$.rx[0].v')::INT AS v FROM read_ndjson_objects('s?.json')",
    ];
    let statements: Vec<_> = tables
        .map(String::from)
        .into_iter()
        .chain(cases.iter().map(|it| it.2.theirs.clone()))
        .collect();
    let _busy = crate::cluster::CORES.read();
    let expected = duckdb::ask(folder.path(), &statements).split_off(tables.len());
    let cluster = started(folder, &scenario);
    let request = |(strategy, sink, query): &(_, _, Query)| json!({"query": format!("{} INTO {sink}", query.ours), "strategy": strategy});
    let plans = run_all(&cluster, &cases.iter().map(request).collect::<Vec<_>>());

    for ((strategy, sink, query), mut theirs) in cases.iter().zip(expected) {
        let row = |line| serde_json::from_str::<Map<_, _>>(line).unwrap().into_values().collect();
        let mut ours: duckdb::Rows =
            cluster.folder.read(&format!("{sink}.jsonl")).lines().map(row).collect();
        for rows in [&mut ours, &mut theirs] {
            rows.sort_by_cached_key(|row| json!(row[..query.key_count]).to_string());
        }
        let agree = |(ours, theirs): &(&Vec<_>, &Vec<_>)| {
            (0..query.errors.len())
                .all(|at| duckdb::agree(&ours[at], &theirs[at], query.errors[at]))
        };
        let wrong = ours.iter().zip(&theirs).find(|pair| !agree(pair));
        assert_eq!(
            (wrong, ours.len()),
            (None, theirs.len()),
            "seed {seed}, {strategy}: {}",
            query.ours
        );
        assert!(!ours.is_empty(), "{}", query.ours);
    }
    cases.into_iter().map(|case| case.0).zip(plans).collect()
}

#[test]
fn results_with_times_statistics_and_tables_are_those_of_duckdb() {
    let plans: Vec<_> = seeds().flat_map(check).collect();
    for strategy in ["hierarchical", "wedge", "nemo-sgd"] {
        assert_real_tree(&plans, strategy);
    }
}
