import type {
  ExecutionDetail,
  LinkFigures,
  OperatorFigures,
  SourceFigures,
} from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { bytes, counted, figure, known, ms, sentence } from "../../ui/format.ts";
import { Empty } from "../../ui/states.tsx";
import { beside, type Column, figures, PagedTable, troubledFirst } from "../../ui/Table.tsx";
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

/** Why rows were left out. */
export const DROPPED = {
  Malformed: "Rows that did not fit the stream's schema.",
  Late: "Rows that came after their window had closed.",
  "In the future": "Rows whose timestamp was too far ahead of the clock.",
  Untimed: "Rows whose timestamp is missing or negative.",
  Lost: "Rows that were needed again, and that their worker's journal no longer held.",
};

const dropped = (
  title: keyof typeof DROPPED,
  read: (source: SourceFigures) => number,
): Column<SourceFigures> => ({
  title,
  about: DROPPED[title],
  rank: read,
  cell: (source) => (
    <span class={read(source) > 0 ? "badge warn" : "muted"}>{figure(read(source))}</span>
  ),
});

const SOURCES: Column<SourceFigures>[] = [
  {
    title: "Source",
    rank: ({ name }) => name,
    cell: ({ node, name, stream, state, reason }) => (
      <>
        <NodeLink id={node} text={name} /> <small>{stream}</small>{" "}
        <span class={`badge ${SOURCE_TONES[state]}`}>{state}</span>
        {reason && <small class="under">{sentence(reason)}</small>}
      </>
    ),
  },
  ...beside<SourceFigures>(
    "Rows/s",
    (it) => [it.rate, it.predicted_rate],
    "What it reads, beside the topology's rate.",
  ),
  figures("Read", ({ rows }) => rows),
  dropped("Malformed", ({ malformed }) => malformed),
  dropped("Late", ({ late }) => late),
  dropped("Lost", ({ lost }) => lost),
];

const LINKS: Column<LinkFigures>[] = [
  {
    title: "Link",
    rank: ({ from, to }) => `${from} ${to}`,
    cell: ({ from, to, predicted_rate }) => (
      <>
        <Hop from={from} to={to} /> {predicted_rate === null && <span class="badge">unused</span>}
      </>
    ),
  },
  ...beside<LinkFigures>(
    "Rows/s",
    (it) => [it.rate, it.predicted_rate],
    "Rows or partial aggregates, beside the plan's estimate.",
  ),
  ...beside<LinkFigures>("Bytes/s", (it) => [it.bytes_per_s, it.predicted_bytes_per_s]),
  figures(
    "Sent",
    (it) => it.bytes,
    bytes,
    "All that has crossed the link for this query, or for its group.",
  ),
];

// In a plan nothing goes into a source, or out of a sink.
const NONE: [null, null] = [null, null];

const OPERATORS: Column<OperatorFigures>[] = [
  {
    title: "Operator",
    rank: ({ kind, node }) => `${kind} ${node}`,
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
  ...beside<OperatorFigures>(
    "Selectivity",
    (it) => (it.kind === "source" ? NONE : [it.selectivity, it.predicted_selectivity]),
    "The rows that it emits for each that it reads.",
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
          rows={links.toSorted(
            (a, b) => Number(a.predicted_rate === null) - Number(b.predicted_rate === null),
          )}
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
