import type { Query } from "../../api/types.ts";
import { counted, listed } from "../../ui/format.ts";

export function lossOf({ failed_sources: nodes }: Query) {
  if (nodes.length === 0) return undefined;
  return `Its results lack the rows of ${listed(nodes)}, which ${nodes.length === 1 ? "has" : "have"} failed.`;
}

export function repairOf({ moves }: Query) {
  if (!moves) return undefined;
  const moved = moves.moved
    .slice(0, 3)
    .map(({ kind, from, to }) => `${kind} from ${from ?? "nowhere"} to ${to ?? "nowhere"}`);
  const parts = [
    `${counted(moves.rerouted_count, "source")} rerouted`,
    `${counted(moves.moved.length, "operator")} moved${moved.length > 0 ? ` (${moved.join(", ")})` : ""}`,
    moves.added.length > 0 && `${moves.added.length} added`,
    moves.removed.length > 0 && `${moves.removed.length} removed`,
  ];
  return `Last repair: ${parts.filter(Boolean).join(", ")}.`;
}

/** What failures have done to a submitted query. */
export function Standing({ query }: { query: Query }) {
  const [loss, repair] = [lossOf(query), repairOf(query)];
  return (
    <>
      {loss && <p class="notice warn">{loss}</p>}
      {repair && <small>{repair}</small>}
    </>
  );
}
