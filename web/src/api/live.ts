import { computed, signal } from "@preact/signals";
import { answer, api, tokenWanted } from "./client.ts";
import type { Revisions } from "./types.ts";

const RETRY_MS = 1000;
/** The coordinator says something every two seconds. */
const SILENCE_MS = 6000;

/** A `silent` coordinator keeps the connection and does not answer. One that has `ended` said so. */
export const connection = signal<"connecting" | "live" | "lost" | "silent" | "ended">("connecting");

// A coordinator that keeps nothing counts from the start again, so each connection has its own count.
const seen = signal<Revisions & { connections: number }>();
const stamp = (of: keyof Revisions) =>
  computed(() => seen.value && `${seen.value.connections}.${seen.value[of]}`);

/** These change with every write, with every write to the topology, and with every connection. */
export const revision = stamp("revision");
export const topologyRevision = stamp("topology_revision");
export const session = computed(() => seen.value?.connections);

/** `EventSource` cannot send a token, so the stream is read by hand. */
async function listen(connections: number, stop: AbortController) {
  const watch = () => setTimeout(() => stop.abort(), SILENCE_MS);
  let [timer, rest] = [watch(), ""];
  try {
    const stream = await answer(
      api.GET("/api/v1/events", { parseAs: "stream", signal: stop.signal }),
    );
    const reader = stream?.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
      clearTimeout(timer);
      timer = watch();
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      const data = lines.findLast((line) => line.startsWith("data:"));
      if (data) {
        seen.value = { ...(JSON.parse(data.slice("data:".length)) as Revisions), connections };
        connection.value = "live";
      }
      if (lines.includes("event: end")) connection.value = "ended";
    }
  } finally {
    clearTimeout(timer);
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
    const stop = new AbortController();
    // Whatever ended the stream, the page shows that it is over and tries again.
    await listen(connections, stop).catch(() => undefined);
    if (tokenWanted.value) connection.value = "connecting";
    else if (connection.value !== "ended")
      connection.value = stop.signal.aborted ? "silent" : "lost";
    await (tokenWanted.value
      ? signedIn()
      : new Promise((resolve) => setTimeout(resolve, RETRY_MS)));
  }
}
