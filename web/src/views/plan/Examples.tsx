import type { PlanRequest } from "../../api/types.ts";
import { aside, draft, examples } from "../../state/draft.ts";
import { preview } from "../../state/plans.ts";

export function Examples() {
  const button = (label: string, request: PlanRequest, at: number) => (
    <button
      key={at}
      class="small"
      aria-pressed={request.query === draft.value.query}
      onClick={() => preview(request)}
    >
      {label}
    </button>
  );
  if (examples.value.length === 0 && !aside.value) return null;
  return (
    <div class="examples" role="group" aria-label="Example queries">
      {examples.value.map((example, at) => button(example.name ?? "", example, at))}
      {aside.value && button("Your draft", aside.value, -1)}
    </div>
  );
}
