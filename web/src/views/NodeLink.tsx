import { chooseNode } from "../state/page.ts";

/** Opens the node in the inspector. */
export function NodeLink({ id, text = id }: { id: string; text?: string }) {
  return (
    <button class="link" onClick={() => chooseNode(id)}>
      {text}
    </button>
  );
}

export function Hop({ from, to }: { from: string; to: string }) {
  return (
    <>
      <NodeLink id={from} />{" "}
      <span class="muted" role="img" aria-label="to">
        →
      </span>{" "}
      <NodeLink id={to} />
    </>
  );
}
