import { useRef, useState } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import type { Changed } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { counted } from "../../ui/format.ts";
import { Failure, Warnings } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";

export function AdoptCard() {
  const { run, busy, error } = useAction();
  const [isAsking, setAsking] = useState(false);
  const [changed, setChanged] = useState<Changed>();
  const opener = useRef<HTMLButtonElement>(null);
  const adopt = async () => {
    opener.current?.focus();
    setAsking(false);
    setChanged(await answer(api.POST("/api/v1/topology/measurements")));
  };
  const ask = () => {
    setChanged(undefined);
    setAsking(!isAsking);
  };
  return (
    <Card title="Plan from measurements">
      <small>
        Makes the measured latencies and source rates the topology's own, and repairs the plans that
        no longer fit. On one machine, they describe only its loopback.
      </small>
      <button ref={opener} aria-expanded={isAsking} aria-disabled={busy} onClick={ask}>
        Adopt measurements
      </button>
      {isAsking && (
        <div class="notice warn">
          Only a new upload brings the present figures back.
          <button class="danger" onClick={() => run(adopt)}>
            Overwrite the topology
          </button>
        </div>
      )}
      <Failure error={error} />
      {changed && (
        <p class="notice good" role="status">
          Adopted. {counted(changed.queries.length, "query", "queries")} changed.
        </p>
      )}
      <Warnings lines={changed?.warnings ?? []} />
    </Card>
  );
}
