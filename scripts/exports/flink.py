import csv
import json
import os
import random

import duckdb

from .case import ODD, Case

SENSORS = {"s1": "g1", "s2": "g1", "s3": "g2", "s4": "g2"}
LABELS = ["a", "B b", ODD, None]
SCHEMA = [
    {"name": "ts", "type": "int64"},
    {"name": "label", "type": "varsized", "nullable": True, "distinct": 4},
    {"name": "v", "type": "int32", "nullable": True},
    {"name": "x", "type": "float64"},
]
QUOTED = ODD.replace("'", "''")
FIGURES = "label, COUNT(*), COUNT(v), SUM(v), MIN(x), MAX(label), AVG(v)"
VALUES = f"""v % 7, INT8(v * 9), CASE WHEN label = '{QUOTED}' THEN -x
        WHEN label LIKE 'B%' THEN ABS(x) / 4 END,
    v IN (3, 5), UPPER(label) || '!', INT64(x)"""
DUCKDBS_VALUES = VALUES.replace("INT8(v * 9)", "TRY_CAST(v * 9 AS TINYINT)").replace(
    "INT64", "trunc"
)

# Each is Tributary's query with its policy, and DuckDB's.
QUERIES = {
    "tumbling": (
        f"""SELECT start, end, {FIGURES} FROM s WHERE x > -40 GROUP BY label
        WINDOW TUMBLING(ts, SIZE 1500 MS)""",
        "hierarchical",
        f"SELECT ts // 1500 * 1500 AS w, w + 1500, {FIGURES} FROM s WHERE x > -40 GROUP BY ALL",
    ),
    "sliding": (
        """SELECT start, SUM(x) AS total FROM s
        WINDOW SLIDING(ts, SIZE 3 SEC, ADVANCE BY 1 SEC) HAVING total > 0""",
        "hierarchical",
        """SELECT w, SUM(x) AS total
        FROM s, range(0, 30000, 1000) t(w) WHERE ts >= w AND ts < w + 3000
        GROUP BY w HAVING total > 0""",
    ),
    "rows": (
        f"SELECT ts, {VALUES} FROM s WHERE v IS NULL OR NOT v / 10 > 1",
        "low-latency",
        f"""SELECT ts, {DUCKDBS_VALUES}
        FROM s WHERE v IS NULL OR NOT v // 10 > 1""",
    ),
    "constants": (
        "SELECT 1 AS one FROM s WHERE v > 25",
        "low-latency",
        "SELECT 1 FROM s WHERE v > 25",
    ),
    "times": (
        """SELECT start, COUNT(*), MAX(at) FROM (SELECT * FROM u WHERE n > 2 UNION SELECT *
        FROM u WHERE n < 5)
        WINDOW TUMBLING(at, SIZE 1 DAY)""",
        "hierarchical",
        """SELECT strftime(date_trunc('day', "at"), '%Y-%m-%dT%H:%M:%S.%gZ'),
        COUNT(*), strftime(MAX("at"), '%Y-%m-%dT%H:%M:%S.%gZ')
        FROM (FROM u WHERE n > 2 UNION ALL FROM u WHERE n < 5) GROUP BY 1""",
    ),
    "pairs": (
        """SELECT start, a.ts, b.x FROM (SELECT * FROM s WHERE x > 30) a
        LEFT JOIN (SELECT * FROM s WHERE x < 0) b
        ON a.v = b.v AND a.ts < b.ts WINDOW TUMBLING(ts, SIZE 2 SEC)""",
        "bottom-up",
        """SELECT a.ts // 2000 * 2000, a.ts, b.x FROM (FROM s WHERE x > 30) a
        LEFT JOIN (FROM s WHERE x < 0) b
        ON a.v = b.v AND a.ts < b.ts AND a.ts // 2000 = b.ts // 2000""",
    ),
}


def spelt(row):
    def cell(it):
        try:
            return f"{float(it):.6f}".replace("-0.000000", "0.000000")
        except (TypeError, ValueError):
            return it or ""

    return [cell(it) for it in row]


class Flink(Case):
    def write_rows(self):
        """Out of order, and on one sensor as JSON."""
        chance, database = random.Random(1), duckdb.connect()
        database.execute("CREATE TABLE s (ts BIGINT, label TEXT, v INT, x DOUBLE)")
        names, files = [it["name"] for it in SCHEMA], {}
        for sensor in SENSORS:
            rows = [
                (
                    chance.randrange(20_000),
                    chance.choice(LABELS),
                    chance.choice([None, *range(-5, 30)]),
                    chance.randrange(-200, 200) / 4,
                )
                for _ in range(200)
            ] + [(0, "a", 1, 1.0)]
            database.executemany("INSERT INTO s VALUES (?, ?, ?, ?)", rows)
            files[sensor] = f"{sensor}.{'jsonl' if sensor == 's4' else 'csv'}"
            with (self.folder / files[sensor]).open("w", newline="") as file:
                if sensor == "s4":
                    file.writelines(
                        json.dumps(dict(zip(names, it, strict=True))) + "\n" for it in rows
                    )
                else:
                    csv.writer(file).writerows([names, *rows])
        times = "".join(
            f"2041-03-{1 + it // 3:02}T0{it % 3}:30:00.{it:03}Z,{it}\n" for it in range(21)
        )
        self.write("u.csv", "at,n\n" + times)
        database.execute(
            f"CREATE TABLE u AS FROM read_csv('{self.folder}/u.csv', types=['TIMESTAMP', 'INT'])"
        )
        return database, files

    def test_the_jobs_of_a_tree_run_at_once_and_give_duckdbs_rows(self):
        database, files = self.write_rows()
        links = [*SENSORS.items(), ("g1", "cloud"), ("g2", "cloud")]
        sources = [{"node": node, "rate": 100, "file": file} for node, file in files.items()]
        scenario = {
            "nodes": [*SENSORS, "g1", "g2", "cloud"],
            "links": [{"from": a, "to": b, "latency_ms": 1} for a, b in links],
            "streams": [
                {"name": "s", "schema": SCHEMA, "sources": sources},
                {
                    "name": "u",
                    "schema": [{"name": "at", "type": "timestamp"}, {"name": "n", "type": "uint8"}],
                    "sources": [{"node": "s1", "rate": 1, "file": "u.csv"}],
                },
            ],
            "sinks": [
                {"name": f"to_{it}", "node": "cloud", "file": f"{it}.jsonl"} for it in QUERIES
            ],
            "queries": [
                {"query": f"{sql} INTO to_{name}", "strategy": policy}
                for name, (sql, policy, _) in QUERIES.items()
            ],
        }
        self.write("fleet.json", scenario)
        self.tributary("place", "fleet.json", "--out", "plan.json")
        export = ["export", "fleet.json", "plan.json"]
        kinds = [it["kind"] for it in self.view(*export)["queries"][0]["operators"]]
        self.assertEqual((kinds.count("partial-aggregate"), kinds.count("merge")), (4, 2))
        self.tributary(*export, "--to", "flink", "--out", "out")
        jobs = sorted((self.folder / "out").glob("*.sql"))
        self.assertEqual(len(jobs), 7)
        java = [
            "java",
            "-Xmx1g",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            f"-Djava.io.tmpdir={self.folder}",
        ]
        for job in jobs:
            self.start(*java, "-cp", os.environ["FLINK_HOME"] + "/lib/*", "out/Run.java", job)

        def rows(name):
            lines = [
                line
                for it in self.folder.glob(f"{name}.jsonl/part-*")
                for line in it.read_text().splitlines()
            ]
            return sorted(spelt(json.loads(it).values()) for it in lines)

        for name, (_, _, sql) in QUERIES.items():
            expected = sorted(map(spelt, database.execute(sql).fetchall()))
            self.assertGreater(len(expected), 5)
            self.await_value(lambda name=name: rows(name), expected, 400)
            print(f"\n{name}: {len(expected)} rows, as DuckDB's.", end="")
