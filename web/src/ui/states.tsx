import type { ComponentChildren } from "preact";
import { problemOf } from "../api/client.ts";
import type { Problem, Violation } from "../api/types.ts";
import type { Loaded } from "../state/resource.ts";
import { figure, sentence } from "./format.ts";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="blank">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function NoTopology() {
  return (
    <Empty title="No topology yet">
      <a href="#topology">Upload a topology</a> to place queries on it.
    </Empty>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <div class="blank" role="status">
      <span class="spinner" />
      {what}…
    </div>
  );
}

/** A refusal says what binds and what would help. Other problems have only their message. */
export function explain({ message, refusal }: Problem) {
  const parts = refusal ? [refusal.reason, refusal.remedy] : [message];
  return parts.filter(Boolean).map(sentence).join(" ");
}

export function violationText({ count, examples }: Violation) {
  const more = count - examples.length;
  return [...examples, ...(more > 0 ? [`and ${figure(more)} more like these`] : [])].join("; ");
}

export function Failure({ error, retry }: { error: Error | undefined; retry?: () => void }) {
  if (!error) return null;
  const problem = problemOf(error);
  return (
    <div class="notice bad" role="alert">
      {problem?.refusal && <strong>No valid placement</strong>}
      {problem ? explain(problem) : sentence(error.message)}
      {retry && (
        <button class="small" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Warnings({ lines, tone = "warn" }: { lines: string[]; tone?: "warn" | "bad" }) {
  if (lines.length === 0) return null;
  return <p class={`notice ${tone}`}>{lines.map(sentence).join("\n")}</p>;
}

interface Props<T> {
  state: Loaded<unknown, T>;
  doing: string;
  retry?: () => void;
  children: (data: T) => ComponentChildren;
}

/** Shows what is loaded, even while newer data is on its way, or else why there is nothing. */
export function Await<T>({ state: { data, error }, doing, retry, children }: Props<T>) {
  if (data !== undefined) return <>{children(data)}</>;
  if (problemOf(error)?.code === "no-topology") return <NoTopology />;
  return error ? <Failure error={error} retry={retry} /> : <Loading what={doing} />;
}
