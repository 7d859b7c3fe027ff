import type {
  ExecutionDetail,
  LinkFigures,
  OperatorFigures,
  SourceFigures,
} from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { bytes, counted, figure, known, ms } from "../../ui/format.ts";
import { Empty } from "../../ui/states.tsx";
import { beside, type Column, PagedTable, troubledFirst } from "../../ui/Table.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { Hop, NodeLink } from "../NodeLink.tsx";

const SOURCE_TONES = {
  pending: "",
  reading: "good",
  idle: "warn",
  lagging: "warn",
  ended: "",
  absent: "bad",
};

const dropped = (
  title: string,
  read: (source: SourceFigures) => number,
): Column<SourceFigures> => ({
  title,
  cell: (source) => (
    <span class={read(source) > 0 ? "badge warn" : "muted"}>{figure(read(source))}</span>
  ),
});

const SOURCES: Column<SourceFigures>[] = [
  {
    title: "Source",
    cell: ({ node, name, stream, state }) => (
      <>
        <NodeLink id={node} text={name} /> <small>{stream}</small>{" "}
        <span class={`badge ${SOURCE_TONES[state]}`}>{state}</span>
      </>
    ),
  },
  ...beside<SourceFigures>("Rows/s", (it) => [it.rate, it.predicted_rate]),
  { title: "Read", class: "varying", cell: ({ rows }) => figure(rows) },
  dropped("Malformed", ({ malformed }) => malformed),
  dropped("Late", ({ late }) => late),
  dropped("Lost", ({ lost }) => lost),
];

const LINKS: Column<LinkFigures>[] = [
  {
    title: "Link",
    cell: ({ from, to, predicted_rate }) => (
      <>
        <Hop from={from} to={to} /> {predicted_rate === null && <span class="badge">unused</span>}
      </>
    ),
  },
  ...beside<LinkFigures>("Rows/s", (it) => [it.rate, it.predicted_rate]),
  ...beside<LinkFigures>("Bytes/s", (it) => [it.bytes_per_s, it.predicted_bytes_per_s]),
  { title: "Sent", class: "varying", cell: (it) => bytes(it.bytes) },
];

// In a plan nothing goes into a source, or out of a sink.
const NONE: [null, null] = [null, null];

const OPERATORS: Column<OperatorFigures>[] = [
  {
    title: "Operator",
    cell: ({ kind, node }) => (
      <>
        {kind} <small>on</small> <NodeLink id={node} />
      </>
    ),
  },
  ...beside<OperatorFigures>("Rows/s in", (it) =>
    it.kind === "source" ? NONE : [it.rate_in, it.predicted_rate_in],
  ),
  ...beside<OperatorFigures>("Rows/s out", (it) =>
    it.kind === "sink" ? NONE : [it.rate_out, it.predicted_rate_out],
  ),
  ...beside<OperatorFigures>("Selectivity", (it) =>
    it.kind === "source" ? NONE : [it.selectivity, it.predicted_selectivity],
  ),
];

interface Props<T> {
  title: string;
  columns: Column<T>[];
  rows: T[];
  keyOf: (row: T) => string | number;
}

function FiguresCard<T>({ title, ...table }: Props<T>) {
  return (
    <Card title={title} class="dense">
      {table.rows.length === 0 ? (
        <Empty title="None are in use" />
      ) : (
        <PagedTable label={title} {...table} />
      )}
    </Card>
  );
}

const isTroubled = ({ state, malformed, late, future, lost }: SourceFigures) =>
  ["absent", "idle", "lagging"].includes(state) || malformed + late + future + lost > 0;

export function FiguresCards({ sources, links, operators }: ExecutionDetail) {
  return (
    <>
      <div class="halves uneven">
        <FiguresCard
          title="Sources"
          columns={SOURCES}
          rows={troubledFirst(sources, isTroubled)}
          keyOf={({ step, name }) => `${step} ${name}`}
        />
        <FiguresCard
          title="Links"
          columns={LINKS}
          rows={links}
          keyOf={({ from, to }) => JSON.stringify([from, to])}
        />
      </div>
      <FiguresCard title="Operators" columns={OPERATORS} rows={operators} keyOf={({ id }) => id} />
    </>
  );
}

export function LatencyCard({ latency }: ExecutionDetail) {
  const { sample_count, p50_ms, max_ms, predicted_mean_ms, predicted_max_ms } = latency;
  return (
    <Card
      title="Latency"
      note={sample_count > 0 && `from ${counted(sample_count, "sample")}`}
      class="latency"
    >
      <Stats
        entries={[
          ["Measured median", known(p50_ms, ms)],
          ["Predicted mean", known(predicted_mean_ms, ms)],
          ["Measured worst", known(max_ms, ms)],
          ["Predicted worst", known(predicted_max_ms, ms)],
        ]}
      />
      <small>
        Measured from when a source sent a row, or the last one closed a window, until the sink had
        the result. The plan counts only the links.
      </small>
    </Card>
  );
}
