import { answer, api } from "../api/client.ts";
import type { Query } from "../api/types.ts";
import { ifConfirmed } from "../ui/confirm.tsx";
import type { useAction } from "../ui/useAction.ts";

export function StopButton({
  query: { id, name },
  action,
  onStop,
}: {
  query: Query;
  action: ReturnType<typeof useAction>;
  onStop?: () => void;
}) {
  const question = {
    title: `Stop ${name}?`,
    text: "Its open windows are not written, and what it has reserved is freed. Its results stay on the Results page for an hour.",
    action: "Stop the query",
  };
  const stop = () => {
    onStop?.();
    return answer(api.DELETE("/api/v1/queries/{id}", { params: { path: { id } } }));
  };
  return (
    <button
      class="small"
      aria-label={`Stop ${name}`}
      aria-disabled={action.busy}
      onClick={() => action.run(() => ifConfirmed(question, stop))}
    >
      Stop
    </button>
  );
}
