import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Changed } from "../../api/types.ts";
import { choose, chosen } from "../../state/upload.ts";
import { Card } from "../../ui/Card.tsx";
import { counted } from "../../ui/format.ts";

/** What the last upload did, while its page is open. */
export const uploaded = signal<Changed>();

export function UploadCard() {
  useEffect(() => () => (uploaded.value = undefined), []);
  const waiting = uploaded.value?.queries.filter(({ state }) => state === "waiting").length ?? 0;
  return (
    <Card title="Upload a topology" class="leads">
      <small>
        A scenario, a table of nodes, links or latencies, a graph, pings, or a NebulaStream
        topology. You see how it is read before anything changes.
      </small>
      <label class="field">
        Topology file
        <input
          type="file"
          onChange={({ currentTarget }) => {
            uploaded.value = undefined;
            choose("text", [...(currentTarget.files ?? [])]);
            // The same file can then be chosen again, once it is mended.
            currentTarget.value = "";
          }}
        />
      </label>
      {uploaded.value && !chosen.value.files.text?.length && (
        <p class={`notice ${waiting > 0 ? "warn" : "good"}`} role="status">
          The topology is replaced.
          {waiting > 0 && ` ${counted(waiting, "query waits", "queries wait")} for a plan on it.`}
        </p>
      )}
    </Card>
  );
}
