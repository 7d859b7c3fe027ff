import { csvFormatRows } from "d3-dsv";
import type { NumberedRow, ResultColumn } from "../../api/types.ts";
import type { History } from "../../state/history.ts";
import { rounded } from "../../ui/format.ts";
import { isDate, moment } from "../../ui/time.ts";

export const REVISION = "_revision";
/** Where a time is only a number, its column's name has to say so. */
const TIME_NAME = /(^|_)(ts|time|timestamp|at|start|end)(_ms)?$/i;

export type Kind = "time" | "float" | "whole" | "text";

/** A TIMESTAMP comes in ISO 8601. */
const valueOf = (cell: string) =>
  /^\d{4}-\d\d-\d\dT.*Z$/.test(cell) ? Date.parse(cell) : Number(cell);

export function kindsOf({ columns, rows }: History) {
  const sample = rows.slice(-100);
  return columns.map(({ name, type, role }: ResultColumn, at): Kind => {
    const cells = sample.flatMap((row) => row.cells[at] ?? []);
    const all = (holds: (value: number) => boolean) =>
      cells.length > 0 && cells.every((cell) => holds(valueOf(cell)));
    const mayBeTime =
      role === "start" || role === "end" || type === "TIMESTAMP" || TIME_NAME.test(name);
    if (mayBeTime && all(isDate)) return "time";
    if (type === null)
      return all(Number.isInteger) ? "whole" : all(Number.isFinite) ? "float" : "text";
    return type.startsWith("FLOAT") ? "float" : type.includes("INT") ? "whole" : "text";
  });
}

export function numberIn({ cells }: NumberedRow, at: number) {
  const value = valueOf(cells[at] ?? "NaN");
  return Number.isFinite(value) ? value : null;
}

/** A whole number may be an id, and stays as it is. */
export function readable(cell: string, kind: Kind | undefined, withFraction: boolean) {
  if (kind === "time") return moment(valueOf(cell), withFraction);
  return kind === "float" && Number.isFinite(Number(cell)) ? rounded(Number(cell)) : cell;
}

/** A spreadsheet would run a text that starts like a formula. */
const guarded = (text: string) =>
  /^\s*[=+\-@]|^['\t\r]/.test(text) && !/^-\d[\d.e+-]*$/.test(text) ? `'${text}` : text;

/** With the exact values, the oldest row first. `_time` is a window's end, or else when the row was written. */
export function fileOf({ columns, rows }: History, format: "csv" | "jsonl") {
  const time = ({ time_ms: ms }: NumberedRow) =>
    ms !== null && isDate(ms) ? new Date(ms).toISOString() : (ms?.toString() ?? null);
  const free = (name: string): string =>
    columns.some((it) => it.name === name) ? free(`_${name}`) : name;
  const names = [...columns.map(({ name }) => name), free("_time"), free("_missing")];
  if (format === "csv") {
    const lines = [names, ...rows.map((row) => [...row.cells, time(row), row.missing.join(" ")])];
    return new Blob(
      [csvFormatRows(lines.map((cells) => cells.map((cell) => guarded(cell ?? "")))), "\n"],
      { type: "text/csv" },
    );
  }
  // A number is written as it came, since 64 bits do not survive being parsed here.
  const value = (cell: string | null, at: number) =>
    /INT|FLOAT|BOOL/.test(columns[at]?.type ?? "") && /^(-?\d|true|false)/.test(cell ?? "")
      ? cell
      : JSON.stringify(cell);
  const line = (row: NumberedRow) => {
    const values = [
      ...row.cells.map(value),
      JSON.stringify(time(row)),
      JSON.stringify(row.missing),
    ];
    return `{${values.map((text, at) => `${JSON.stringify(names[at])}:${text ?? ""}`).join(",")}}\n`;
  };
  return new Blob(rows.map(line), { type: "application/jsonl" });
}
