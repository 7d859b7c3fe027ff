import { useState } from "preact/hooks";
import type { Link, NodeDetail } from "../../api/types.ts";
import { change } from "../../state/changes.ts";
import { chooseNode } from "../../state/page.ts";
import { ifConfirmed } from "../../ui/confirm.tsx";
import { figure, ms } from "../../ui/format.ts";
import { Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { ChangeForm } from "./ChangeForm.tsx";
import {
  LinkFields,
  type LinkValues,
  NodeFields,
  type NodeValues,
  positioned,
} from "./nodeFields.tsx";

function Remove({
  label,
  what,
  text,
  work,
}: {
  label: string;
  what: string;
  text: string;
  work: () => Promise<unknown>;
}) {
  const { run, busy, error } = useAction();
  return (
    <>
      <div>
        <button
          class="danger"
          aria-disabled={busy}
          onClick={() =>
            run(() => ifConfirmed({ title: `Remove ${what}?`, text, action: "Remove it" }, work))
          }
        >
          {label}
        </button>
      </div>
      <Failure error={error} />
    </>
  );
}

function OwnLink({ link }: { link: Link }) {
  const { from, to, latency_ms, bandwidth_mbps } = link;
  const [isOpen, setOpen] = useState(false);
  return (
    <li class="stack tight">
      <div class="row">
        <button class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {from} → {to}
        </button>
        <small>
          {ms(latency_ms)}
          {bandwidth_mbps !== null && `, ${figure(bandwidth_mbps)} Mbit/s`}
        </small>
      </div>
      {isOpen && (
        <>
          <ChangeForm<LinkValues>
            action="Save link"
            changes={(values) => [{ op: "update-link", from, to, latency_ms, ...values }]}
          >
            {(values, set) => <LinkFields values={{ ...link, ...values }} set={set} />}
          </ChangeForm>
          <Remove
            label="Remove link"
            what={`the link from ${from} to ${to}`}
            text="Submitted queries that use it are repaired, or wait."
            work={() => change({ op: "remove-link", from, to })}
          />
        </>
      )}
    </li>
  );
}

export function ChangeNode({ node, links }: NodeDetail) {
  // Degrees come back from the globe with an error in their last digit.
  const [id, at] = [
    node.id,
    { x: Number(node.x.toPrecision(13)), y: Number(node.y.toPrecision(13)) },
  ];
  const changes = ({ x, y, ...rest }: Partial<NodeValues>) => [
    {
      op: "update-node",
      id,
      ...rest,
      ...((x ?? y ?? null) !== null && positioned({ x: x ?? node.x, y: y ?? node.y })),
    },
  ];
  const remove = async () => {
    await change({ op: "remove-node", id });
    chooseNode(undefined);
  };
  return (
    <>
      <details>
        <summary>Change this node</summary>
        <div class="stack tight">
          <ChangeForm<NodeValues> action="Save node" changes={changes}>
            {(values, set) => <NodeFields values={{ ...node, ...at, ...values }} set={set} />}
          </ChangeForm>
          <Remove
            label="Remove node"
            what={id}
            text="Its links and its sources go with it, for good. Failing it can be undone."
            work={remove}
          />
        </div>
      </details>
      {links.length > 0 && (
        <details>
          <summary>Its links</summary>
          <ul class="rows" aria-label="Links">
            {links.map((link, at) => (
              <OwnLink key={`${at} ${link.from} ${link.to}`} link={link} />
            ))}
          </ul>
        </details>
      )}
    </>
  );
}
