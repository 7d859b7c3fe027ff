import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const FIRST_MS = Date.UTC(2026, 0, 1);

/** Writes a scenario whose query has a row for each key in each of so many windows of a second. */
export function windowed(file: string, keys: string[], windows: number, rate?: number) {
  const rows = Array.from({ length: windows }, (_, second) =>
    keys
      .map((key, at) => `${FIRST_MS + second * 1000},${key},${at + Math.sin(second / 40 + at)}\n`)
      .join(""),
  );
  writeFileSync(join(dirname(file), "rows.csv"), `ts,key,level\n${rows.join("")}`);
  const schema = [
    { name: "ts", type: "uint64" },
    { name: "key", type: "varsized" },
    { name: "level", type: "float64" },
  ];
  const source = {
    node: "sensor",
    rate: rate ?? 1000,
    file: { path: "rows.csv", paced: rate !== undefined },
  };
  const scenario = {
    nodes: [{ id: "sensor" }, { id: "cloud" }],
    links: [{ from: "sensor", to: "cloud" }],
    streams: [{ name: "levels", schema, sources: [source] }],
    sinks: [{ name: "out", node: "cloud", file: "out.csv" }],
    query:
      "SELECT start, key, AVG(level) AS mean FROM levels GROUP BY key WINDOW TUMBLING(ts, SIZE 1 SEC) INTO out",
  };
  writeFileSync(file, JSON.stringify(scenario));
  return file;
}
