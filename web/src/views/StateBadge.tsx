import type { Query } from "../api/types.ts";

const LOOKS = {
  waiting: ["warn", "No valid placement fits it now"],
  placed: ["", "Its resources are reserved, but nothing runs until its nodes have workers"],
  interrupted: ["warn", "It has run, and now lacks a worker"],
  deploying: ["warn", "The workers are preparing it"],
  running: ["good", "Workers are running it"],
  finished: ["good", "Its sources have ended, and all results are written"],
  failed: ["bad", "A worker could not go on"],
} as const;

/** The API calls a query running once it is placed. Here only one that workers run is. */
function stateOf({ state, execution }: Query) {
  if (state === "waiting" && execution.state !== "finished") return "waiting";
  if (execution.state !== "no-workers") return execution.state;
  return execution.epoch === null ? "placed" : "interrupted";
}

export function StateBadge({ query }: { query: Query }) {
  const state = stateOf(query);
  const [tone, meaning] = LOOKS[state];
  const lacking = state === "finished" ? 0 : query.failed_sources.length;
  return (
    <>
      <span class={`badge ${tone}`} title={meaning}>
        {state}
      </span>
      {lacking > 0 && (
        <span class="badge warn">lacks {lacking === 1 ? "a source" : "sources"}</span>
      )}
    </>
  );
}
