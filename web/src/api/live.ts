import { computed, signal } from "@preact/signals";
import { answer, api, tokenWanted } from "./client.ts";
import type { Revisions } from "./types.ts";

const RETRY_MS = 1000;

export const connection = signal<"connecting" | "live" | "lost">("connecting");

// A coordinator that keeps nothing counts from the start again, so each connection has its own count.
const seen = signal<Revisions & { connections: number }>();
const stamp = (of: keyof Revisions) =>
  computed(() => seen.value && `${seen.value.connections}.${seen.value[of]}`);

/** These change with every write, and with every write to the topology. */
export const revision = stamp("revision");
export const topologyRevision = stamp("topology_revision");

/** `EventSource` cannot send a token, so the stream is read by hand. */
async function listen(connections: number) {
  const stream = await answer(api.GET("/api/v1/events", { parseAs: "stream" }));
  const reader = stream?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    const data = lines.findLast((line) => line.startsWith("data:"));
    if (!data) continue;
    seen.value = { ...(JSON.parse(data.slice("data:".length)) as Revisions), connections };
    connection.value = "live";
  }
}

function signedIn() {
  return new Promise<void>((resolve) => {
    const stop = tokenWanted.subscribe((wanted) => {
      if (wanted) return;
      stop();
      resolve();
    });
  });
}

export async function followChanges() {
  for (let connections = 0; ; connections++) {
    // Whatever ended the stream, the page shows that it is lost and tries again.
    await listen(connections).catch(() => undefined);
    connection.value = tokenWanted.value ? "connecting" : "lost";
    await (tokenWanted.value
      ? signedIn()
      : new Promise((resolve) => setTimeout(resolve, RETRY_MS)));
  }
}
