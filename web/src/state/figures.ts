import { computed, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { connection, revision } from "../api/live.ts";
import type { Query, Worker } from "../api/types.ts";
import { queries } from "./catalog.ts";
import { chosenNode, open, page } from "./page.ts";
import { subject, watched } from "./plans.ts";
import { resource } from "./resource.ts";

const POLL_MS = 1000;

// Events tell of changes of state only, so figures are asked for while they can be seen.
const beat = signal(0);
setInterval(() => {
  if (!document.hidden && connection.peek() === "live") beat.value++;
}, POLL_MS);

export const isDeployed = ({ execution }: Query) =>
  execution.state !== "no-workers" || execution.epoch !== null;

/** The query whose results are shown. */
export const followed = computed(() => {
  const all = queries.state.value.data ?? [];
  return watched.value ?? all.find(isDeployed) ?? all[0];
});

export function showResults({ id }: Query) {
  subject.value = { query: id };
  open("results");
}

// Both keep their data, so that the last figures can still be read when a run has ended.
export const results = resource(
  () => {
    const query = page.value === "results" ? followed.value : undefined;
    if (!query) return undefined;
    const isFinal = query.execution.state === "finished";
    return { id: query.id, at: revision.value, beat: isFinal || beat.value };
  },
  async ({ id }) => ({
    id,
    ...(await answer(api.GET("/api/v1/queries/{id}/execution", { params: { path: { id } } }))),
  }),
  { keepsData: true },
);

/** The last report of a worker that is gone says nothing about now. */
const present = (worker: Worker): Worker =>
  worker.state === "gone"
    ? { ...worker, load: null, busy_share: null, memory_bytes: null, peers: [] }
    : worker;

export const workers = resource(
  () => {
    const isShown =
      page.value === "workers" || (chosenNode.value !== undefined && page.value !== "map");
    return isShown && revision.value ? { at: revision.value, beat: beat.value } : undefined;
  },
  async () => (await answer(api.GET("/api/v1/workers"))).workers.map(present),
  { keepsData: true },
);
