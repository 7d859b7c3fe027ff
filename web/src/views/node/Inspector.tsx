import { useEffect, useRef } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import type { Node } from "../../api/types.ts";
import { open } from "../../state/address.ts";
import { startsWorkers } from "../../state/catalog.ts";
import { workers } from "../../state/figures.ts";
import { nodeDetail } from "../../state/node.ts";
import { chooseNode, page } from "../../state/page.ts";
import { renew } from "../../state/plans.ts";
import { ifConfirmed } from "../../ui/confirm.tsx";
import { Await, Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { ChangeNode } from "./ChangeNode.tsx";
import { Facts } from "./Facts.tsx";

function retry() {
  renew();
  nodeDetail.reload();
}

function Actions({ id, failed }: Node) {
  const { run, busy, error } = useAction();
  const send = () =>
    answer(api.POST("/api/v1/topology/failures", { body: { node: id, failed: !failed } }));
  const lacksWorker =
    !startsWorkers.value &&
    workers.state.value.data?.some((it) => it.node === id && it.state === "gone");
  const question = failed
    ? {
        title: `Restore ${id}?`,
        text: "Its worker is gone. A query that is planned with it waits until you start one.",
        action: "Restore it",
      }
    : {
        title: `Fail ${id}?`,
        text: "Submitted queries are repaired around it, and lack the rows of its sources until you restore it.",
        action: "Fail it",
      };
  return (
    <>
      <Failure error={error} />
      <div class="buttons">
        {page.value !== "map" && !failed && (
          <button onClick={() => open("map", id)}>Show on the map</button>
        )}
        <button
          class={failed ? "primary" : "danger"}
          aria-disabled={busy}
          onClick={() => run(failed && !lacksWorker ? send : () => ifConfirmed(question, send))}
        >
          {failed ? "Restore node" : "Fail node"}
        </button>
      </div>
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
    nodeDetail.state.value.key?.id === id
      ? nodeDetail.state.value
      : { loading: true, data: undefined };
  const node = state.data?.now.node;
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
          {(found) => (
            <>
              <Facts {...found} />
              <ChangeNode key={id} {...found.now} />
            </>
          )}
        </Await>
      </div>
      {node && <Actions key={id} {...node} />}
    </aside>
  );
}
