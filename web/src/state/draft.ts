import { computed, effect, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { topologyRevision } from "../api/live.ts";
import type { PlanRequest, Topology } from "../api/types.ts";
import { submitted, topology } from "./catalog.ts";
import { resource } from "./resource.ts";

const TYPING_PAUSE_MS = 250;
const ASIDE_KEY = "tributary-draft-1";

export const BLANK: PlanRequest = { query: "", strategy: "hierarchical" };

/** The query in the editor, with its settings. */
export const draft = signal(BLANK);

export const hasQuery = computed(() => Boolean(draft.value.query?.trim()));

export const examplesOf = (network: Topology | undefined): PlanRequest[] =>
  (network?.examples ?? []).map((it) => ({
    ...it,
    query: it.query.trim(),
    strategy: it.strategy ?? BLANK.strategy,
  }));

export const examples = computed(() => examplesOf(topology.state.value.data));

/** Whether two requests ask for the same. A key without a value is no key. */
export function isSame(one: PlanRequest, other: PlanRequest) {
  const spelt = (request: PlanRequest) =>
    Object.entries({ ...request, query: request.query?.trim() })
      .map(([key, value]) => `${key} ${JSON.stringify(value ?? null)}`)
      .filter((entry) => !/^\w+ (null|\{\})$/.test(entry))
      .sort()
      .join();
  return spelt(one) === spelt(other);
}

/** The user's own last query, while another has its place in the editor. It is kept for this tab. */
export const aside = signal(
  JSON.parse(sessionStorage.getItem(ASIDE_KEY) ?? "null") as PlanRequest | null,
);

/** The example or the submitted query that has this text. */
function lender(text: PlanRequest["query"]) {
  const all = [...examples.value, ...submitted.value.map(({ request }) => request)];
  return all.find(({ query }) => query?.trim() === text?.trim());
}

/** Puts another query into the editor, and sets the user's own aside. */
export function put(request: PlanRequest) {
  if (hasQuery.value && !lender(draft.value.query) && request.query !== draft.value.query) {
    aside.value = draft.value;
    sessionStorage.setItem(ASIDE_KEY, JSON.stringify(draft.value));
  }
  draft.value = request;
}

export function edit(change: Partial<PlanRequest>) {
  draft.value = { ...draft.value, ...change };
}

/** What came with `origin`, or with an example, was meant for its text, and goes with it. */
export function rewrite(query: string, origin: PlanRequest | undefined) {
  const before = draft.value;
  if (query === aside.value?.query) {
    draft.value = aside.value;
    return;
  }
  const isLike = (text: PlanRequest["query"]) =>
    text?.replace(/\s/g, "") === before.query?.replace(/\s/g, "");
  const from = isLike(query)
    ? undefined
    : (origin ?? examples.value.find((it) => isLike(it.query)));
  const lent = (["name", "selectivity", "pins", "sink"] as const).filter(
    (key) => from && isSame({ [key]: before[key] }, { [key]: from[key] }),
  );
  edit({ query, ...Object.fromEntries(lent.map((key) => [key, null])) });
}

const settled = signal<PlanRequest>();
effect(() => {
  const { query, selectivity, pins, sink } = draft.value;
  const request = hasQuery.value ? { query, selectivity, pins, sink } : undefined;
  const timer = setTimeout(() => (settled.value = request), TYPING_PAUSE_MS);
  return () => clearTimeout(timer);
});

export const queryPlan = resource(
  () =>
    settled.value && topologyRevision.value
      ? { body: settled.value, at: topologyRevision.value }
      : undefined,
  ({ body }) => answer(api.POST("/api/v1/query-plans", { body })),
);
