import { useMemo, useState } from "preact/hooks";
import type { ExecutionDetail, NumberedRow } from "../../api/types.ts";
import type { History } from "../../state/history.ts";
import { Card } from "../../ui/Card.tsx";
import { Download } from "../../ui/Download.tsx";
import { FlagField } from "../../ui/fields.tsx";
import { counted, figure, listed } from "../../ui/format.ts";
import { Empty } from "../../ui/states.tsx";
import { type Column, PagedTable } from "../../ui/Table.tsx";
import { moment, ZONE } from "../../ui/time.ts";
import { fileOf, kindsOf, numberIn, readable } from "./cells.ts";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines" };
const PAGE_SIZE = 12;

function columnsOf(history: History, hasWindows: boolean, isExact: boolean): Column<NumberedRow>[] {
  const [kinds, sample] = [kindsOf(history), history.rows.slice(-100)];
  const hasFraction = (read: (row: NumberedRow) => number | null) =>
    sample.some((row) => (read(row) ?? 0) % 1000 !== 0);
  const own = history.columns.map(({ name }, at): Column<NumberedRow> => {
    const withFraction = hasFraction((row) => numberIn(row, at));
    return {
      title: name,
      class: kinds[at] === "text" ? "text" : undefined,
      rank: (row) => (kinds[at] === "text" ? row.cells[at] : numberIn(row, at)),
      cell: ({ cells }) => {
        const cell = cells[at];
        if (cell === null || cell === undefined) return <i class="muted">NULL</i>;
        return isExact ? cell : readable(cell, kinds[at], withFraction);
      },
    };
  });
  const withFraction = hasFraction((row) => row.time_ms);
  const time: Column<NumberedRow> = {
    title: hasWindows ? "Window's end" : "Written",
    rank: (row) => row.time_ms,
    cell: ({ time_ms: ms }) =>
      ms === null || !Number.isSafeInteger(ms) ? "–" : moment(ms, withFraction),
  };
  const hasOwnTime =
    kinds.includes("time") ||
    history.columns.some(({ role }) => role === "start" || role === "end");
  const [first = time, ...rest] = hasOwnTime || history.edition === 0 ? own : [time, ...own];
  // The first column stays in sight when the others scroll.
  const cell = (row: NumberedRow) => (
    <>
      {first.cell(row)}
      {row.missing.length > 0 && <small class="misses"> misses {listed(row.missing)}</small>}
    </>
  );
  return [{ ...first, cell }, ...rest];
}

/** How much of all results this is. */
function extent({ rows }: History, written: number) {
  const [first = 0, last = -1] = [rows[0]?.number, rows.at(-1)?.number];
  const skipped = last - first + 1 - rows.length;
  if (skipped > 0)
    return `${counted(skipped, "row")} between these came too fast to be kept here. The sink has them all.`;
  return first > 0
    ? `These are the last ${figure(rows.length)} of ${counted(Math.max(written, last + 1), "row")}. The sink has them all.`
    : undefined;
}

interface Props {
  name: string;
  history: History;
  detail: ExecutionDetail;
  isOver: boolean;
  isPaused: boolean;
  onPause: (isPaused: boolean) => void;
}

export function RowsCard({ name, history, detail, isOver, isPaused, onPause }: Props) {
  const [isExact, setExact] = useState(false);
  const newestFirst = useMemo(() => history.rows.toReversed(), [history]);
  const columns = useMemo(
    () => columnsOf(history, detail.has_windows, isExact),
    [history, detail.has_windows, isExact],
  );
  if (newestFirst.length === 0) {
    return (
      <Card title="Results">
        <Empty title={isOver ? "It gave no rows" : "No rows yet"}>
          {!isOver && "They appear as the sink writes them. A window's rows come when it closes."}
        </Empty>
      </Card>
    );
  }
  const actions = (
    <>
      <FlagField label="Exact values" value={isExact} onChange={(on) => setExact(on ?? false)} />
      {(isPaused || !isOver) && (
        <button onClick={() => onPause(!isPaused)}>{isPaused ? "Resume" : "Pause"}</button>
      )}
      <Download
        formats={FORMATS}
        make={(format) => Promise.resolve([`${name}.${format}`, fileOf(history, format)])}
      />
    </>
  );
  return (
    <Card
      title="Results"
      note={isPaused ? "paused" : "newest first"}
      actions={actions}
      class="dense results"
    >
      <PagedTable
        label="Result rows"
        columns={columns}
        rows={newestFirst}
        size={PAGE_SIZE}
        keyOf={(_, at) => at}
        classOf={(row) => (row.missing.length > 0 ? "incomplete" : undefined)}
        // Otherwise new rows would push the page's own away.
        onTurn={() => onPause(!isOver)}
      />
      <small>
        Times are in {ZONE}. {extent(history, detail.results.rows)}
      </small>
    </Card>
  );
}
