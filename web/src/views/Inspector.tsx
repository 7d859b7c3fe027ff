import { useEffect, useRef } from "preact/hooks";
import { answer, api } from "../api/client.ts";
import { revision } from "../api/live.ts";
import type { NodeDetail } from "../api/types.ts";
import { chooseNode, chosenNode, page } from "../state/page.ts";
import { execution, renew, tree } from "../state/plans.ts";
import { resource } from "../state/resource.ts";
import { counted, figure, ms, sentence } from "../ui/format.ts";
import { Gauge } from "../ui/Gauge.tsx";
import { Await, Failure } from "../ui/states.tsx";
import { useAction } from "../ui/useAction.ts";
import { WorkerFacts } from "./workers/WorkerFacts.tsx";

function shownPlacement() {
  if (page.value === "plan") return execution.value?.data?.id;
  return page.value === "map" ? tree.state.value.data?.id : undefined;
}

const detail = resource(
  () => {
    const id = chosenNode.value;
    return id === undefined
      ? undefined
      : { query: { id, placement: shownPlacement() }, at: revision.value };
  },
  ({ query }) => answer(api.GET("/api/v1/topology/node", { params: { query } })),
);

function retry() {
  renew();
  detail.reload();
}

function Hosted({ query_id, query_name, operator }: NodeDetail["operators"][number]) {
  const { kind, binding, text, rate, copy, why } = operator;
  const facts = [
    query_id !== null && query_name,
    copy > 0 && "second copy",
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
  role,
  depth,
  child_count,
  latency_ms,
  parents,
}: NonNullable<NodeDetail["tree"]>) {
  if (role === "idle") return <small>It has no part in this tree.</small>;
  return (
    <div class="stack tight">
      <p>
        <strong>{role}</strong> at depth {depth}, with {counted(child_count, "child", "children")}
        {role !== "sink" && `, ${ms(latency_ms)} from the sink`}
      </p>
      {parents.map((parent) => (
        <button key={parent} class="link" onClick={() => chooseNode(parent)}>
          Sends to {parent}
        </button>
      ))}
    </div>
  );
}

function Facts({ node, operators, more_operators, tree: inTree }: NodeDetail) {
  return (
    <>
      {!inTree && <Gauge label="Slots" used={node.slots_used} limit={node.slots} />}
      <Gauge
        label={inTree ? "Load" : "Predicted load, rows/s"}
        used={inTree?.load ?? node.load}
        limit={node.capacity}
      />
      {inTree ? <InTree {...inTree} /> : <WorkerFacts node={node.id} />}
      {!inTree && operators.length === 0 && <small>No operator is placed here.</small>}
      <ul class="rows" aria-label="Operators">
        {operators.map((hosted, at) => (
          <Hosted key={at} {...hosted} />
        ))}
      </ul>
      {more_operators > 0 && <small>And {counted(more_operators, "more operator")}.</small>}
    </>
  );
}

function FailButton({ id, failed }: NodeDetail["node"]) {
  const { run, busy, error } = useAction();
  const toggle = () =>
    answer(api.POST("/api/v1/topology/failures", { body: { node: id, failed: !failed } }));
  return (
    <>
      <Failure error={error} />
      <button
        class={failed ? "primary" : "danger"}
        aria-disabled={busy}
        onClick={() => run(toggle)}
      >
        {failed ? "Restore node" : "Fail node"}
      </button>
    </>
  );
}

/** Takes the focus when it opens, and gives it back when it closes. */
export function Inspector({ id }: { id: string }) {
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<Element>(null);
  useEffect(() => {
    if (!panel.current?.contains(document.activeElement)) opener.current = document.activeElement;
    panel.current?.focus({ preventScroll: true });
  }, [id]);
  useEffect(() => {
    const onKey = ({ key }: KeyboardEvent) => {
      if (key === "Escape") close();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  function close() {
    chooseNode(undefined);
    if (opener.current instanceof HTMLElement) opener.current.focus({ preventScroll: true });
  }

  const state =
    detail.state.value.key?.query.id === id
      ? detail.state.value
      : { loading: true, data: undefined };
  const node = state.data?.node;
  return (
    <aside class={`card inspector on-${page.value}`} aria-label="Node" tabIndex={-1} ref={panel}>
      <header>
        <h2>{id}</h2>
        <div class="note">
          {node?.tier}
          {node?.failed && <span class="badge bad">failed</span>}
        </div>
        <button class="small" aria-label="Close" title="Close (Esc)" onClick={close}>
          ✕
        </button>
      </header>
      <div class="stack facts">
        <Await state={state} doing="Loading" retry={retry}>
          {(found) => <Facts {...found} />}
        </Await>
      </div>
      {node && <FailButton key={id} {...node} />}
    </aside>
  );
}
