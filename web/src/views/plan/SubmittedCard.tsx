import { useEffect } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import { revision } from "../../api/live.ts";
import type { Query } from "../../api/types.ts";
import { partnersOf, queries } from "../../state/catalog.ts";
import { showResults } from "../../state/figures.ts";
import { watch, watched } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { listed, ms } from "../../ui/format.ts";
import { Await, explain, Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { rulesInWords } from "../rules.tsx";
import { StateBadge } from "../StateBadge.tsx";
import { StopButton } from "../StopButton.tsx";
import { lossOf, repairOf } from "./Standing.tsx";

/** The coordinator looks for better placements just after a change, and sends no event for that. */
const REVIEWED_MS = 1500;

function Row({ query }: { query: Query }) {
  const { id, name, strategy, metrics, error, execution, better, on_missing } = query;
  const partners = partnersOf(query);
  const facts = [
    strategy,
    metrics && `${ms(metrics.latency_ms.mean)} mean latency`,
    metrics && execution.state === "no-workers" && "no workers",
    partners.length > 0 && `shares operators with ${listed(partners)}`,
    { proceed: "", wait: "waits for missing sources", revise: "revises its windows" }[on_missing],
    ...rulesInWords(query.requirements),
  ];
  const action = useAction();
  const improve = () =>
    answer(api.POST("/api/v1/queries/{id}/improve", { params: { path: { id } }, body: {} }));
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
        <StopButton query={query} action={action} />
      </div>
      <small>{facts.filter(Boolean).join(" · ")}</small>
      <small role="status">{error ? explain(error) : (lossOf(query) ?? repairOf(query))}</small>
      {better && (
        <button class="small" aria-disabled={action.busy} onClick={() => action.run(improve)}>
          Move to a plan that is {ms(better.gain_ms)} faster
        </button>
      )}
      <Failure error={action.error} />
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
        {({ queries: all }) =>
          all.length === 0 ? (
            <small>
              Nothing is submitted. A submitted query reserves its resources, runs on the workers,
              and is repaired when a node fails.
            </small>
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
