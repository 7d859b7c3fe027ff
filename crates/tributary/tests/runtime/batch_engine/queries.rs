//! Random queries, each also in SQLite's words, where a window is a join with a table of windows.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Random;

/// So many queries in a row have one of each shape.
pub(super) const SHAPES: usize = 5;

const CONDITIONS: [&str; 8] = [
    "v > -400",
    "x < 500.25 AND k <> 0",
    "flag OR v % 3 = 0",
    "name IS NOT NULL",
    "NOT (k = 1)",
    "u BETWEEN 5 AND 30",
    "name IN ('north', 'süd') OR f IS NULL",
    "ts % 1000 < 700",
];
const PROJECTIONS: [&str; 3] = [
    "ts, k, name, flag, u, v * 2 + k AS v, x / 2 AS x, f",
    "ts + 250 AS ts, k, name, v > 0 AS flag, u, COALESCE(v, 7) AS v, x + f AS x, f",
    "ts, k, name || '!' AS name, flag, u, ABS(v) AS v, CASE WHEN flag THEN x END AS x, f",
];
const KEYS: [&str; 6] = ["k", "name", "flag", "f", "u % 2", "v > 0"];
const NUMBERS: [&str; 7] = ["v", "x", "f", "k", "u", "v + k", "x * 2"];
const HAVING: [&str; 4] =
    ["COUNT(*) > 2", "SUM(v) > 0", "MAX(x) >= 300 OR MIN(k) IS NULL", "AVG(u) < 21"];

pub(super) struct Query {
    pub(super) sql: String,
    pub(super) in_sqlite: String,
}

/// Both dialects have the same spelling.
fn same(sql: String) -> Query {
    Query { in_sqlite: sql.clone(), sql }
}

fn one_of(choices: &[&'static str], random: &mut Random) -> &'static str {
    choices.choose(random).unwrap()
}

/// Its clause, and its table of `w0` and `w1`, which are the starts and the ends.
fn window(time: &str, random: &mut Random) -> Query {
    let advance = *[400, 500, 700, 1000].choose(random).unwrap();
    let size = *[advance, advance, 2 * advance, 2 * advance + 150, advance + 1, advance - 250]
        .choose(random)
        .unwrap();
    let sql = match size == advance {
        true => format!("WINDOW TUMBLING({time}, SIZE {size} MS)"),
        false => format!("WINDOW SLIDING({time}, SIZE {size} MS, ADVANCE BY {advance} MS)"),
    };
    let starts: Vec<_> = (0..16_000).step_by(advance).collect();
    Query {
        sql,
        in_sqlite: format!(
            "(SELECT value AS w0, value + {size} AS w1 FROM json_each('{starts:?}'))"
        ),
    }
}

/// A stream, perhaps filtered and projected. It keeps the stream's columns.
fn branch(stream: &str, random: &mut Random) -> String {
    let list = if random.random_bool(0.4) { one_of(&PROJECTIONS, random) } else { "*" };
    let filter = random.random_bool(0.5).then(|| format!(" WHERE {}", one_of(&CONDITIONS, random)));
    format!("SELECT {list} FROM {stream}{}", filter.unwrap_or_default())
}

fn call(may_be_median: bool, random: &mut Random) -> Query {
    let number = one_of(&NUMBERS, random);
    match one_of(&["COUNT", "SUM", "MIN", "MAX", "AVG", "other"], random) {
        "other" => same(
            one_of(&["COUNT(*)", "COUNT(name)", "MIN(name)", "MAX(name)", "MAX(ts)"], random)
                .into(),
        ),
        _ if may_be_median && random.random() => {
            let sorted = format!(
                "json_group_array({number} ORDER BY {number}) FILTER (WHERE {number} IS NOT NULL)"
            );
            let middle = |less| format!("({sorted} ->> ((COUNT({number}) - {less}) / 2))");
            Query {
                sql: format!("MEDIAN({number})"),
                in_sqlite: format!("({} + {}) / 2.0", middle(0), middle(1)),
            }
        }
        statistic => same(format!("{statistic}({number})")),
    }
}

/// Rows that have the streams' columns, aggregated into columns named `ca`, `cb` and so on.
fn aggregation(input: &Query, may_be_median: bool, random: &mut Random) -> Query {
    let (key_count, call_count) = (random.random_range(0..3), random.random_range(2..6));
    let keys: Vec<_> = KEYS.sample(random, key_count).copied().collect();
    let bounds = [("start", "w0"), ("end", "w1")];
    let mut list =
        Vec::from(bounds.map(|(sql, other)| Query { sql: sql.into(), in_sqlite: other.into() }));
    list.extend(keys.iter().map(|&key| same(key.into())));
    list.extend((0..call_count).map(|_| call(may_be_median, random)));
    let named = |dialect: fn(&Query) -> &String| {
        let columns =
            list.iter().zip('a'..).map(|(it, name)| format!("{} AS c{name}", dialect(it)));
        columns.collect::<Vec<_>>().join(", ")
    };
    let condition =
        random.random_bool(0.3).then(|| format!("WHERE {}", one_of(&CONDITIONS, random)));
    let having = random.random_bool(0.3).then(|| format!("HAVING {}", one_of(&HAVING, random)));
    let (condition, having, window) =
        (condition.unwrap_or_default(), having.unwrap_or_default(), window("ts", random));
    let groups =
        if keys.is_empty() { String::new() } else { format!("GROUP BY {}", keys.join(", ")) };
    Query {
        sql: format!(
            "SELECT {} FROM ({}) {condition} {groups} {} {having}",
            named(|it| &it.sql),
            input.sql,
            window.sql
        ),
        in_sqlite: format!(
            "SELECT {} FROM ({}) JOIN {} ON ts >= w0 AND ts < w1 {condition} GROUP BY {} {having}",
            named(|it| &it.in_sqlite),
            input.in_sqlite,
            window.in_sqlite,
            [&["w0"], &keys[..]].concat().join(", ")
        ),
    }
}

/// It has the streams' columns, with the window's start as its time.
fn join(random: &mut Random) -> Query {
    let (left, right) = (branch("one", random), branch("two", random));
    let kind = one_of(&["INNER", "INNER", "LEFT", "RIGHT", "FULL"], random);
    let on =
        one_of(&["l.u = r.u", "l.u = r.u AND l.v < r.v", "l.u = r.u AND l.name = r.name"], random);
    let list =
        "l.k AS k, r.name AS name, l.flag AS flag, r.u AS u, l.v - r.v AS v, r.x AS x, l.f AS f";
    let window = window("ts", random);
    let windowed = |side| {
        format!("(SELECT * FROM ({side}) JOIN {} ON ts >= w0 AND ts < w1)", window.in_sqlite)
    };
    Query {
        sql: format!(
            "SELECT start AS ts, {list} FROM ({left}) l {kind} JOIN ({right}) r ON {on} {}",
            window.sql
        ),
        in_sqlite: format!(
            "SELECT COALESCE(l.w0, r.w0) AS ts, {list} FROM {} l {kind} JOIN {} r ON l.w0 = r.w0 AND {on}",
            windowed(&left),
            windowed(&right)
        ),
    }
}

/// An aggregation that has the streams' columns.
fn inner_window(random: &mut Random) -> Query {
    let (input, window) = (branch("one", random), window("ts", random));
    let times =
        [("start", "w0"), ("end", "w1"), ("MAX(ts)", "MAX(ts)"), ("MIN(ts) + 90", "MIN(ts) + 90")];
    let (time, time_in_sqlite) = times.choose(random).unwrap();
    let list = "k, MIN(name) AS name, flag, MAX(u) AS u, SUM(v) AS v, SUM(x) AS x, MIN(f) AS f";
    Query {
        sql: format!("SELECT {time} AS ts, {list} FROM ({input}) GROUP BY k, flag {}", window.sql),
        in_sqlite: format!(
            "SELECT {time_in_sqlite} AS ts, {list} FROM ({input}) JOIN {} ON ts >= w0 AND ts < w1 GROUP BY w0, k, flag",
            window.in_sqlite
        ),
    }
}

impl Query {
    /// The number chooses the shape. Few read the big stream, since that takes most of the time.
    pub(super) fn new(number: usize, random: &mut Random) -> Self {
        let input = match number % SHAPES {
            0 if number.is_multiple_of(3) => same(branch("big", random)),
            0 | 1 => same(branch("one", random)),
            2 => same(format!("{} UNION ALL {}", branch("one", random), branch("two", random))),
            3 => inner_window(random),
            _ => join(random),
        };
        aggregation(&input, !number.is_multiple_of(SHAPES) && random.random_bool(0.3), random)
    }
}
