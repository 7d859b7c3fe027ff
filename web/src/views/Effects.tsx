import type { Adoption } from "../api/types.ts";
import { listed } from "../ui/format.ts";
import { Warnings } from "../ui/states.tsx";

/** What a change would do to the submitted queries. */
export function Effects({ repaired, waiting }: Adoption["queries"]) {
  return (
    <>
      {repaired.length > 0 && <small>Another plan would be made for {listed(repaired, 8)}.</small>}
      <Warnings
        lines={
          waiting.length > 0
            ? [`There would be no plan for ${listed(waiting, 8)}, which would wait`]
            : []
        }
      />
    </>
  );
}
