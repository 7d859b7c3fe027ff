import { useState } from "preact/hooks";
import { connection } from "../../api/live.ts";
import type { ExecutionDetail } from "../../api/types.ts";
import { queries } from "../../state/catalog.ts";
import { followed, type Followed, history, results } from "../../state/figures.ts";
import type { History } from "../../state/history.ts";
import { Card } from "../../ui/Card.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { Polled } from "../Polled.tsx";
import { ChartCard } from "./ChartCard.tsx";
import { ExecutionCard } from "./ExecutionCard.tsx";
import { FiguresCards, LatencyCard } from "./figures.tsx";
import { RowsCard } from "./RowsCard.tsx";
import { TimelineCard } from "./TimelineCard.tsx";

function Details({
  shown: { id, query, request },
  detail,
}: {
  shown: Followed;
  detail: ExecutionDetail;
}) {
  const [held, hold] = useState<History>();
  const loaded = history.state.value;
  const rows = held ?? (loaded.data?.id === id ? loaded.data : undefined);
  const isOver = !query || query.execution.state === "finished" || connection.value === "ended";
  if (detail.deployments.length === 0 && detail.results.rows === 0) return null;
  return (
    <>
      <div class="split level">
        <div class="stack">
          <Polled state={{ ...loaded, data: rows }} doing="Loading rows">
            {(found) => (
              <>
                <ChartCard history={found} hasWindows={detail.has_windows} />
                <RowsCard
                  name={request.name ?? "results"}
                  history={found}
                  detail={detail}
                  isOver={isOver}
                  isPaused={held !== undefined}
                  onPause={(is) => hold(is ? found : undefined)}
                />
              </>
            )}
          </Polled>
        </div>
        <div class="stack">
          <TimelineCard detail={detail} isOver={isOver} />
          <LatencyCard {...detail} />
        </div>
      </div>
      <FiguresCards {...detail} />
    </>
  );
}

function QueryResults({ shown }: { shown: Followed }) {
  const loaded = results.state.value;
  const detail = loaded.data?.id === shown.id ? loaded.data : undefined;
  const error = loaded.key?.id === shown.id ? loaded.error : undefined;
  return (
    <>
      <ExecutionCard shown={shown} detail={detail} />
      <Polled state={{ ...loaded, data: detail, error }} doing="Loading results">
        {(found) => <Details key={shown.id} shown={shown} detail={found} />}
      </Polled>
    </>
  );
}

export function ResultsPage() {
  const shown = followed.value;
  return (
    <Await state={queries.state.value} doing="Loading queries" retry={queries.reload}>
      {() =>
        shown ? (
          <QueryResults shown={shown} />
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
