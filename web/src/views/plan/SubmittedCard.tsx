import { useEffect } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import { revision } from "../../api/live.ts";
import type { Query } from "../../api/types.ts";
import { queries } from "../../state/catalog.ts";
import { showResults } from "../../state/figures.ts";
import { watch, watched } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, ms } from "../../ui/format.ts";
import { Await, Empty, explain, Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { StateBadge } from "../StateBadge.tsx";
import { requirementsOf } from "./requirements.ts";

/** The coordinator looks for better placements just after a change, and sends no event for that. */
const REVIEWED_MS = 1500;

export function repairOf({ moves }: Query) {
  if (!moves) return undefined;
  const moved = moves.moved
    .slice(0, 3)
    .map(({ kind, from, to }) => `${kind} from ${from ?? "nowhere"} to ${to ?? "nowhere"}`);
  const parts = [
    `${counted(moves.rerouted_count, "source")} rerouted`,
    `${counted(moves.moved.length, "operator")} moved${moved.length > 0 ? ` (${moved.join(", ")})` : ""}`,
    moves.added.length > 0 && `${moves.added.length} added`,
    moves.removed.length > 0 && `${moves.removed.length} removed`,
  ];
  return `Repaired: ${parts.filter(Boolean).join(", ")}.`;
}

function Row({ query }: { query: Query }) {
  const { id, name, strategy, metrics, error, execution, better } = query;
  const facts = [
    strategy,
    metrics && `${ms(metrics.latency_ms.mean)} mean latency`,
    metrics && execution.state === "no-workers" && "no workers",
    ...requirementsOf(query.requirements),
  ];
  const [stop, improve] = [useAction(), useAction()];
  const params = { path: { id } };
  return (
    <li class="submitted" aria-current={watched.value?.id === id}>
      <div class="row">
        <button class="link" title="Show its plan" onClick={() => watch(query)}>
          {name}
        </button>
        <StateBadge query={query} />
        <button class="small" aria-label={`Results of ${name}`} onClick={() => showResults(query)}>
          Results
        </button>
        <button
          class="small"
          aria-label={`Stop ${name}`}
          aria-disabled={stop.busy}
          onClick={() => stop.run(() => answer(api.DELETE("/api/v1/queries/{id}", { params })))}
        >
          Stop
        </button>
      </div>
      <small>{facts.filter(Boolean).join(" · ")}</small>
      <small role="status">{error ? explain(error) : repairOf(query)}</small>
      {better && (
        <button
          class="small"
          aria-disabled={improve.busy}
          onClick={() =>
            improve.run(() =>
              answer(api.POST("/api/v1/queries/{id}/improve", { params, body: {} })),
            )
          }
        >
          Move to a plan that is {ms(better.gain_ms)} faster
        </button>
      )}
      <Failure error={stop.error ?? improve.error} />
    </li>
  );
}

export function SubmittedCard() {
  useEffect(() => {
    const timer = setTimeout(queries.reload, REVIEWED_MS);
    return () => clearTimeout(timer);
  }, [revision.value]);
  return (
    <Card title="Submitted queries">
      <Await state={queries.state.value} doing="Loading queries" retry={queries.reload}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="Nothing is submitted">
              A submitted query reserves its resources, runs on the workers, and is repaired when a
              node fails.
            </Empty>
          ) : (
            <ul class="rows capped">
              {all.map((query) => (
                <Row key={query.id} query={query} />
              ))}
            </ul>
          )
        }
      </Await>
    </Card>
  );
}
