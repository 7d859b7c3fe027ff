import type { NumberedRow } from "../api/types.ts";
import { byName } from "../ui/Table.tsx";

/** More lines cannot be told apart, and more times do not fit a screen. */
export const MOST_LINES = 24;
export const MOST_TIMES = 5000;

export interface Series {
  /** In milliseconds, ascending. */
  times: number[];
  lines: { label: string; values: (number | null)[] }[];
  /** Also those that are left out. */
  keyCount: number;
  isCut: boolean;
  hasRepeats: boolean;
}

interface Reading {
  time: (row: NumberedRow) => number | null;
  key: (row: NumberedRow) => string;
  value: (row: NumberedRow) => number | null;
}

/** Of two rows with one key and time the later counts, as a revision should. */
export function seriesOf(rows: NumberedRow[], read: Reading): Series {
  const [byKey, all] = [new Map<string, Map<number, number | null>>(), new Set<number>()];
  let hasRepeats = false;
  for (const row of rows) {
    const [time, key] = [read.time(row), read.key(row)];
    if (time === null || !Number.isSafeInteger(time)) continue;
    hasRepeats ||= byKey.get(key)?.has(time) ?? false;
    byKey.set(key, (byKey.get(key) ?? new Map<number, number | null>()).set(time, read.value(row)));
    all.add(time);
  }
  const times = Array.from(Float64Array.from(all).sort().slice(-MOST_TIMES));
  const shown = [...byKey].slice(0, MOST_LINES).sort(([a], [b]) => byName.compare(a, b));
  const lines = shown.map(([label, values]) => ({
    label,
    values: times.map((time) => values.get(time) ?? null),
  }));
  return { times, lines, keyCount: byKey.size, hasRepeats, isCut: all.size > MOST_TIMES };
}
