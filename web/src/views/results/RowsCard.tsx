import { useState } from "preact/hooks";
import type { ExecutionDetail, ResultRow } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { listed } from "../../ui/format.ts";
import { Empty, Warnings } from "../../ui/states.tsx";
import { type Column, Table } from "../../ui/Table.tsx";

type Results = ExecutionDetail["results"];

const GAPS_SHOWN = 3;

const isIncomplete = ({ missing }: ResultRow) => missing.length > 0;

function columnsOf({ columns }: Results): Column<ResultRow>[] {
  return columns.map((title, at) => ({
    title,
    cell: (row) => (
      <>
        {row.cells[at] ?? <i class="muted">NULL</i>}
        {/* The first column stays in sight when the others scroll. */}
        {at === 0 && isIncomplete(row) && (
          <small class="misses"> misses {listed(row.missing)}</small>
        )}
      </>
    ),
  }));
}

const gapText = ({ source, first_end_ms: first, last_end_ms: last }: Results["gaps"][number]) => {
  if (first === last) return `the window that ends at ${last} misses ${source}`;
  const until = Number.isSafeInteger(last) ? `to ${last}` : "on";
  return `the windows that end from ${first} ${until} miss ${source}`;
};

export function RowsCard({ results, execution }: ExecutionDetail) {
  const [held, hold] = useState<Results>();
  const shown = held ?? results;
  const isFinal = execution.state === "finished";
  const pause = (held !== undefined || (!isFinal && shown.latest.length > 0)) && (
    <button class="small" onClick={() => hold(held ? undefined : results)}>
      {held ? "Resume" : "Pause"}
    </button>
  );
  return (
    <Card
      title="Latest results"
      note={held ? "paused" : "newest first"}
      actions={pause}
      class="dense results"
    >
      {shown.latest.length === 0 ? (
        <Empty title={isFinal ? "It gave no rows" : "No rows yet"}>
          {!isFinal && "They appear as the sink writes them. A window's rows come when it closes."}
        </Empty>
      ) : (
        <Table
          label="Result rows"
          columns={columnsOf(shown)}
          rows={shown.latest.toReversed()}
          keyOf={(_, at) => at}
          classOf={(row) => (isIncomplete(row) ? "incomplete" : undefined)}
        />
      )}
      <Warnings lines={shown.gaps.slice(-GAPS_SHOWN).map(gapText)} />
    </Card>
  );
}
