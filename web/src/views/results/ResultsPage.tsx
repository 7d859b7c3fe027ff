import type { ExecutionDetail, Query, SourceFigures } from "../../api/types.ts";
import { queries } from "../../state/catalog.ts";
import { followed, isDeployed, results, showResults } from "../../state/figures.ts";
import { open } from "../../state/page.ts";
import { watch } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { figure, sentence } from "../../ui/format.ts";
import { Await, Empty, explain } from "../../ui/states.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { Polled } from "../Polled.tsx";
import { StateBadge } from "../StateBadge.tsx";
import { StartWorkers } from "../workers/StartWorkers.tsx";
import { FiguresCards, LatencyCard } from "./figures.tsx";
import { DeploymentsCard, NoticesCard } from "./logs.tsx";
import { RowsCard } from "./RowsCard.tsx";

function Choice({ all, shown }: { all: Query[]; shown: Query }) {
  if (all.length < 2) return null;
  return (
    <div class="examples" role="group" aria-label="Submitted queries">
      {all.map((query) => (
        <button
          key={query.id}
          class="small"
          aria-pressed={query.id === shown.id}
          onClick={() => showResults(query)}
        >
          {query.name}
        </button>
      ))}
    </div>
  );
}

function Totals({ results: written, sources }: ExecutionDetail) {
  const sum = (read: (source: SourceFigures) => number) =>
    figure(sources.reduce((total, source) => total + read(source), 0));
  return (
    <Stats
      entries={[
        ["Rows written", figure(written.rows)],
        ["Incomplete", figure(written.incomplete_rows)],
        ["Refused", figure(written.refused_rows)],
        ["Rows read", sum(({ rows }) => rows)],
        ["Malformed", sum(({ malformed }) => malformed)],
        ["Late", sum(({ late }) => late)],
        ["In the future", sum(({ future }) => future)],
        ["Untimed", sum(({ untimed }) => untimed)],
        ["Lost", sum(({ lost }) => lost)],
      ]}
    />
  );
}

/** What the query waits for, or why it has failed. */
function Hindrance({ execution: { state, reason, node, lacking_workers }, ...query }: Query) {
  const lines = [
    node !== null && `It failed on ${node}.`,
    reason && sentence(reason),
    query.error && explain(query.error),
  ].filter(Boolean);
  if (lines.length === 0) return null;
  return (
    <>
      <p class={`notice ${state === "failed" ? "bad" : "warn"}`} role="status">
        {lines.join(" ")}
      </p>
      {lacking_workers.length > 0 && <StartWorkers />}
    </>
  );
}

function HeldBack({ held_back }: ExecutionDetail) {
  if (!held_back) return null;
  const { source, reason } = held_back;
  return (
    <p class="notice warn" role="status">
      {source === null ? sentence(reason) : `Windows wait for ${source}: ${reason}.`}
    </p>
  );
}

function Details(detail: ExecutionDetail) {
  return (
    <>
      <div class="split level">
        <RowsCard {...detail} />
        <div class="stack">
          <LatencyCard {...detail} />
          <NoticesCard {...detail} />
          <DeploymentsCard {...detail} />
        </div>
      </div>
      <FiguresCards {...detail} />
    </>
  );
}

function QueryResults({ all, query }: { all: Query[]; query: Query }) {
  const loaded = results.state.value;
  const detail = loaded.data?.id === query.id ? loaded.data : undefined;
  const error = loaded.key?.id === query.id ? loaded.error : undefined;
  const hasBegun = isDeployed(query) || Boolean(detail?.deployments.length);
  const note = (
    <>
      <StateBadge query={query} />
      {query.name} · {query.strategy}
    </>
  );
  const showPlan = () => {
    watch(query);
    open("plan");
  };
  return (
    <>
      <Card
        title="Execution"
        note={note}
        actions={
          <button class="small" title="Show its plan" onClick={showPlan}>
            Plan
          </button>
        }
      >
        <Choice all={all} shown={query} />
        <Hindrance {...query} />
        {detail && query.execution.reason === null && <HeldBack {...detail} />}
        {hasBegun && detail && <Totals {...detail} />}
      </Card>
      {hasBegun && (
        <Polled state={{ ...loaded, data: detail, error }} doing="Loading results">
          {(found) => <Details key={query.id} {...found} />}
        </Polled>
      )}
    </>
  );
}

export function ResultsPage() {
  const query = followed.value;
  return (
    <Await state={queries.state.value} doing="Loading queries" retry={queries.reload}>
      {(all) =>
        query ? (
          <QueryResults all={all} query={query} />
        ) : (
          <Card title="Execution">
            <Empty title="Nothing is submitted">
              <a href="#plan">Submit a query</a>, and its results appear here as workers run it.
            </Empty>
          </Card>
        )
      }
    </Await>
  );
}
