import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Changed } from "../../api/types.ts";
import { change } from "../../state/changes.ts";
import { listed } from "../../ui/format.ts";
import { Failure, Warnings } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";

interface Props<T> {
  /** What its button says. */
  action: string;
  /** The changes for the values that the user has set. */
  changes: (values: T) => Record<string, unknown>[];
  children: (values: T, set: (change: T) => void) => ComponentChildren;
}

/** Some fields that become a batch of changes to the topology. It starts anew once that is applied. */
export function ChangeForm<T extends object>({ action, changes, children }: Props<Partial<T>>) {
  const [values, setValues] = useState<Partial<T>>({});
  const [done, setDone] = useState<Changed>();
  const { run, busy, error } = useAction();
  const set = (more: Partial<T>) => {
    setDone(undefined);
    setValues((before) => ({ ...before, ...more }));
  };
  const send = async () => {
    setDone(await change(...changes(values)));
    setValues({});
  };
  const waiting =
    done?.queries.filter(({ state }) => state === "waiting").map(({ name }) => name) ?? [];
  return (
    <div class="stack tight">
      <div class="form">{children(values, set)}</div>
      <div>
        <button aria-disabled={busy} onClick={() => run(send)}>
          {action}
        </button>
      </div>
      <Failure error={error} />
      {done && (
        <p class={`notice ${waiting.length > 0 ? "warn" : "good"}`} role="status">
          The topology is changed.
          {waiting.length > 0 && ` There is no plan for ${listed(waiting)} now.`}
        </p>
      )}
      <Warnings lines={done?.warnings ?? []} />
    </div>
  );
}
