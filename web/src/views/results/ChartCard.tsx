import { useMemo, useState } from "preact/hooks";
import { Chart } from "../../chart/Chart.tsx";
import { MOST_LINES, MOST_TIMES, seriesOf } from "../../chart/series.ts";
import type { History } from "../../state/history.ts";
import { Card } from "../../ui/Card.tsx";
import { ChoiceField } from "../../ui/fields.tsx";
import { figure } from "../../ui/format.ts";
import { kindsOf, numberIn, REVISION } from "./cells.ts";

const ALL_KEYS = "keys";
const NO_KEY = "none";

/** The positions of the columns that can be drawn, that tell lines apart, and that could. */
function rolesOf(history: History, hasWindows: boolean) {
  const kinds = kindsOf(history);
  const all = history.columns.map((column, at) => ({ ...column, at, kind: kinds[at] }));
  const own = all.filter(
    ({ name, role, kind }) =>
      name !== REVISION && role !== "start" && role !== "end" && kind !== "time",
  );
  const keys = own.filter(({ role }) => role === "key");
  const numbers = own.filter(({ role, kind }) => role !== "key" && kind !== "text");
  // Rows that are not grouped have no key, but their first whole number often names a device.
  const isFew = ({ at }: { at: number }) =>
    new Set(history.rows.slice(-500).map(({ cells }) => cells[at])).size <= MOST_LINES;
  const guessed =
    keys.length === 0 &&
    numbers.length > 1 &&
    numbers[0]?.kind === "whole" &&
    numbers[0].role !== "count" &&
    isFew(numbers[0]);
  return {
    time: hasWindows ? undefined : all.find(({ kind }) => kind === "time")?.at,
    keys: guessed ? numbers.slice(0, 1) : keys,
    values: guessed ? numbers.slice(1) : numbers,
    groupable: own.filter(({ kind }) => kind !== "float"),
  };
}

const menu = (columns: { at: number; name: string }[]) =>
  Object.fromEntries(columns.map(({ at, name }) => [`column ${at}`, name]));

export function ChartCard({ history, hasWindows }: { history: History; hasWindows: boolean }) {
  const [shown, setShown] = useState<string | null>(null);
  const [by, setBy] = useState<string | null>(null);
  const { time, keys, values, groupable } = useMemo(
    () => rolesOf(history, hasWindows),
    [history, hasWindows],
  );
  const value = values.find(({ at }) => `column ${at}` === shown) ?? values[0];
  const parts =
    by === null || by === ALL_KEYS ? keys : groupable.filter(({ at }) => `column ${at}` === by);
  const series = useMemo(
    () =>
      value &&
      seriesOf(history.rows, {
        time: (row) => (time === undefined ? row.time_ms : numberIn(row, time)),
        key: ({ cells }) =>
          parts
            .map(
              ({ at, name, kind }) =>
                `${kind === "text" ? "" : `${name} `}${cells[at] ?? "(no value)"}`,
            )
            .join(", ") || value.name,
        value: (row) => numberIn(row, value.at),
      }),
    [history, hasWindows, shown, by],
  );
  if (!value || !series || series.times.length === 0) return null;
  const others = groupable.filter(
    ({ at }) => at !== value.at && (keys.length !== 1 || at !== keys[0]?.at),
  );
  const groupings = {
    ...(keys.length > 0 && { [ALL_KEYS]: keys.map(({ name }) => name).join(", ") }),
    [NO_KEY]: "nothing",
    ...menu(others),
  };
  const actions = (
    <div class="inline wraps menus">
      <ChoiceField
        label="Show"
        options={menu(values)}
        value={`column ${value.at}`}
        onChange={setShown}
      />
      <ChoiceField
        label="by"
        options={groupings}
        value={by ?? (keys.length > 0 ? ALL_KEYS : NO_KEY)}
        onChange={setBy}
      />
    </div>
  );
  const notes = [
    series.keyCount > MOST_LINES && `The first ${MOST_LINES} of ${figure(series.keyCount)} keys.`,
    series.isCut && `The last ${figure(MOST_TIMES)} times.`,
    series.hasRepeats && "Of several rows with one key and time, only the last is drawn.",
  ].filter(Boolean);
  return (
    <Card title="Over time" actions={actions}>
      <Chart
        label={`Chart of ${value.name}, with ${series.lines.length} lines over ${series.times.length} times`}
        series={series}
        spansGaps={!hasWindows}
      />
      {notes.length > 0 && <small>{notes.join(" ")}</small>}
    </Card>
  );
}
