import type { NodeDetail } from "../../api/types.ts";
import { counted, figure, ms, percent, sentence } from "../../ui/format.ts";
import { Gauge } from "../../ui/Gauge.tsx";
import { NodeLink } from "../NodeLink.tsx";
import { WorkerFacts } from "../workers/WorkerFacts.tsx";

function Hosted({ query_id, query_name, operator }: NodeDetail["operators"][number]) {
  const { kind, binding, text, rate, copy, share, why } = operator;
  const facts = [
    query_id === null ? "preview" : query_name,
    copy > 0 && "second copy",
    share !== null && `a part, with ${percent(share)} of the step's rows`,
    kind !== "sink" && `${figure(rate)} rows/s`,
  ];
  return (
    <li class="stack tight">
      <div class="inline wraps">
        <span class={`key ${binding}`} role="img" aria-label={binding} />
        <strong>{kind}</strong>
        <small>{facts.filter(Boolean).join(" · ")}</small>
      </div>
      {text && <code>{text}</code>}
      <small>
        {sentence(why.reason)} {why.rule && <span class="badge">{why.rule}</span>}
      </small>
      {why.refused.map((refused) => (
        <small key={refused.node}>
          Not on {refused.node}: {refused.reason}
        </small>
      ))}
    </li>
  );
}

function InTree({
  tree: { role, depth, child_count, latency_ms, parents },
  route,
}: NodeDetail & { tree: NonNullable<NodeDetail["tree"]> }) {
  if (role === "idle") return <small>It has no part in this tree.</small>;
  const links = (label: string, ids: string[], joint: string) =>
    ids.length > 0 && (
      <p role="group" aria-label={label}>
        <span class="muted">{label} </span>
        {ids.map((id, at) => (
          <span key={id}>
            {at > 0 && joint}
            <NodeLink id={id} />
          </span>
        ))}
      </p>
    );
  return (
    <div class="stack tight">
      <p>
        <strong>{role}</strong> at depth {depth}, with {counted(child_count, "child", "children")}
        {role !== "sink" && `, ${ms(latency_ms)} from the sink`}
      </p>
      {links("Sends to", parents, ", ")}
      {route.length > 2 &&
        links(
          "Route",
          route.slice(1).map(({ id }) => id),
          " → ",
        )}
    </div>
  );
}

/** `now` has the submitted queries, and `shown` the page's own placement. */
export function Facts({ now, shown }: { now: NodeDetail; shown: NodeDetail | undefined }) {
  const { node, tree } = shown ?? now;
  const previewed = shown?.operators.filter(({ query_id }) => query_id === null) ?? [];
  const operators = [...previewed, ...now.operators];
  const more = now.more_operators + (previewed.length > 0 ? (shown?.more_operators ?? 0) : 0);
  return (
    <>
      {!tree && <Gauge label="Slots" used={node.slots_used} limit={node.slots} />}
      <Gauge
        label={tree ? "Load" : "Predicted load, rows/s"}
        used={tree?.load ?? node.load}
        limit={node.capacity}
      />
      {shown && tree && <InTree {...shown} tree={tree} />}
      {!tree && operators.length === 0 && <small>No operator is placed here.</small>}
      <ul class="rows" aria-label="Operators">
        {operators.map((hosted, at) => (
          <Hosted key={at} {...hosted} />
        ))}
      </ul>
      {more > 0 && <small>And {counted(more, "more operator")}.</small>}
      {!tree && <WorkerFacts node={node.id} />}
    </>
  );
}
