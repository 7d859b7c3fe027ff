import type { Deployment, ExecutionDetail } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { duration, sentence } from "../../ui/format.ts";

const TONES = { preparing: "warn", started: "good", "rolled-back": "bad" };

const clock = new Intl.DateTimeFormat("en", {
  dateStyle: "medium",
  timeStyle: "medium",
  hour12: false,
});

function Attempt({ epoch, state, cause, reason, at_ms, took_ms }: Deployment) {
  return (
    <li class="stack tight">
      <div class="inline wraps">
        <h3>Epoch {epoch}</h3>
        <span class={`badge ${TONES[state]}`}>{state.replace("-", " ")}</span>
        <small>
          {clock.format(at_ms)}
          {took_ms !== null && ` · ${duration(took_ms / 1000)}`}
        </small>
      </div>
      <small>{(reason === null ? [cause] : [cause, reason]).map(sentence).join(" ")}</small>
    </li>
  );
}

export function DeploymentsCard({ deployments }: ExecutionDetail) {
  return (
    <Card title="Deployments">
      {deployments.length === 0 && <small>It has not been deployed yet.</small>}
      <ol class="rows log">
        {deployments.toReversed().map((deployment) => (
          <Attempt key={deployment.epoch} {...deployment} />
        ))}
      </ol>
    </Card>
  );
}

export function NoticesCard({ notices }: ExecutionDetail) {
  return (
    <Card title="Notices">
      {notices.length === 0 && <small>No worker has reported a problem.</small>}
      <ol class="rows log">
        {notices.toReversed().map(({ number, node, text }) => (
          <li key={number}>
            <h3>{node}</h3>
            <small>{sentence(text)}</small>
          </li>
        ))}
      </ol>
    </Card>
  );
}
