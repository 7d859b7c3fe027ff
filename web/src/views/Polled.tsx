import type { ComponentChildren } from "preact";
import { connection } from "../api/live.ts";
import type { Loaded } from "../state/resource.ts";
import { Await, Failure } from "../ui/states.tsx";

interface Props<T> {
  state: Loaded<unknown, T>;
  doing: string;
  children: (data: T) => ComponentChildren;
}

/** Shows the last figures, under the reason if newer ones cannot be had. Being offline has its own notice. */
export function Polled<T>({ state, doing, children }: Props<T>) {
  const isStale = state.data !== undefined && connection.value === "live";
  return (
    <>
      {isStale && <Failure error={state.error} />}
      <Await state={state} doing={doing}>
        {children}
      </Await>
    </>
  );
}
