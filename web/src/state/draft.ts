import { computed, effect, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { topologyRevision } from "../api/live.ts";
import type { PlanRequest } from "../api/types.ts";
import { resource } from "./resource.ts";

const TYPING_PAUSE_MS = 250;

/** The query in the editor, with its settings. */
export const draft = signal<PlanRequest>({ query: "", strategy: "hierarchical" });

export const hasQuery = computed(() => Boolean(draft.value.query?.trim()));

export function edit(change: Partial<PlanRequest>) {
  draft.value = { ...draft.value, ...change };
}

const settled = signal<PlanRequest>();
effect(() => {
  const { query, selectivity, pins } = draft.value;
  const request = hasQuery.value ? { query, selectivity, pins } : undefined;
  const timer = setTimeout(() => (settled.value = request), TYPING_PAUSE_MS);
  return () => clearTimeout(timer);
});

export const queryPlan = resource(
  () => settled.value && { body: settled.value, at: topologyRevision.value },
  ({ body }) => answer(api.POST("/api/v1/query-plans", { body })),
);
