"""Compares what the sinks hold with what the brokers acknowledged, in DuckDB."""

import duckdb

WINDOW_MS = 5000
COLUMNS = "start, device, n, total, low, high"

# What must be empty. A row that is dated a year ahead is in no window.
CHECKS = {
    "rows lost": "FROM acknowledged EXCEPT ALL FROM passed",
    "rows twice, or made up": "FROM passed EXCEPT ALL FROM acknowledged",
    "windows twice in the file": """
        SELECT start, device, _revision FROM filed GROUP BY ALL HAVING count(*) > 1""",
    "windows short or lacking in the file": f"FROM exact EXCEPT SELECT {COLUMNS} FROM latest",
    "windows wrong in the file": f"SELECT {COLUMNS} FROM latest EXCEPT FROM exact",
    "windows short or lacking in the table": f"FROM exact EXCEPT SELECT {COLUMNS} FROM stored",
    "windows wrong or twice in the table": f"SELECT {COLUMNS} FROM stored EXCEPT ALL FROM exact",
    "windows that are still marked": """
        SELECT start, missing FROM latest WHERE missing IS NOT NULL AND start >= $began
        UNION SELECT start, missing FROM stored WHERE missing <> '' AND start >= $began""",
}


def differences(began_ms: int, ended_ms: int) -> dict[str, list[tuple[object, ...]]]:
    """Windows from before the queries began may be marked: not every site can vouch for them."""
    database = duckdb.connect(config={"threads": 1})
    database.execute(f"""
        CREATE TABLE acknowledged AS SELECT ts, site, id FROM 'acknowledged.jsonl';
        CREATE TABLE exact AS
            SELECT ts - ts % {WINDOW_MS} AS start, device, count(*), sum(v), min(v), max(v)
            FROM 'acknowledged.jsonl' WHERE ts < {ended_ms} + 86400000 GROUP BY ALL;
        CREATE TABLE passed AS FROM 'rows.csv';
        CREATE TABLE stored AS FROM read_csv('table.csv', types = {{missing: text}});
        CREATE TABLE filed AS FROM read_csv('windows.csv', types = {{missing: text}});
        CREATE TABLE latest AS FROM filed
            QUALIFY row_number() OVER (PARTITION BY start, device ORDER BY _revision DESC) = 1;
    """)
    found = {
        name: database.sql(f"FROM ({sql.replace('$began', str(began_ms))}) ORDER BY ALL").fetchall()
        for name, sql in CHECKS.items()
    }
    return {name: rows for name, rows in found.items() if rows}
