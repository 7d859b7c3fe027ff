import { computed, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { connection, revision } from "../api/live.ts";
import type { PlanRequest, Query, Worker } from "../api/types.ts";
import { open } from "./address.ts";
import { queries, submitted } from "./catalog.ts";
import { extended, type History } from "./history.ts";
import { chosenNode, page } from "./page.ts";
import { subject } from "./plans.ts";
import { resource } from "./resource.ts";

const POLL_MS = 1000;

// Events tell of changes of state only, so figures are asked for while they can be seen.
const beat = signal(0);
setInterval(() => {
  if (!document.hidden && connection.peek() === "live") beat.value++;
}, POLL_MS);

export const isDeployed = ({ execution }: Query) =>
  execution.state !== "no-workers" || execution.epoch !== null;

/** A query that has results: a submitted one, or one that was stopped lately. */
export interface Followed {
  id: number;
  request: PlanRequest;
  query?: Query;
  stopped_at_ms?: number;
}

export const followable = computed((): Followed[] => [
  ...submitted.value.map((query) => ({ id: query.id, request: query.request, query })),
  ...(queries.state.value.data?.stopped.toReversed() ?? []),
]);

/** The query whose results are shown. */
export const followed = computed(() => {
  const [all, now] = [followable.value, subject.value];
  const named = now && "query" in now ? all.find(({ id }) => id === now.query) : undefined;
  return named ?? all.find(({ query }) => query && isDeployed(query)) ?? all[0];
});

export function showResults({ id }: { id: number }) {
  subject.value = { query: id };
  if (page.value !== "results") open("results");
}

/** On another page it stays what it was, so that the last figures can still be read when a run has ended. */
let asked: { id: number; at: string | undefined; beat: number } | undefined;
const toFollow = computed(() => {
  if (page.value !== "results") return asked;
  return (asked = followed.value && {
    id: followed.value.id,
    at: revision.value,
    beat: beat.value,
  });
});

export const results = resource(
  () => toFollow.value,
  async ({ id }) => {
    const params = { path: { id }, query: { stopped: true } };
    return { id, ...(await answer(api.GET("/api/v1/queries/{id}/execution", { params }))) };
  },
  { keepsData: true },
);

export const history = resource(
  () => toFollow.value,
  ({ id }, before?: History) => extended(id, before),
  { keepsData: true },
);

/** The last report of a worker that is gone says nothing about now. */
const present = (worker: Worker): Worker =>
  worker.state === "gone"
    ? { ...worker, load: null, busy_share: null, memory_bytes: null, peers: [] }
    : worker;

export const workers = resource(
  () => {
    const isShown = page.value === "workers" || chosenNode.value !== undefined;
    return isShown && revision.value ? { at: revision.value, beat: beat.value } : undefined;
  },
  async () => (await answer(api.GET("/api/v1/workers"))).workers.map(present),
  { keepsData: true },
);
