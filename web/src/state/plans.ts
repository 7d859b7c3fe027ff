import { computed, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { revision } from "../api/live.ts";
import type { Placement, PlanRequest, Query } from "../api/types.ts";
import { onReplaced, policies, queries, submitted, topology } from "./catalog.ts";
import { BLANK, draft, examples, examplesOf, isSame, put } from "./draft.ts";
import { page } from "./page.ts";
import { type Loaded, resource } from "./resource.ts";
import { placeAfresh } from "./tree.ts";

/** What the execution plan shows: a dry run, or a submitted query as it is now. */
export const subject = signal<{ preview: PlanRequest } | { query: number }>();

export const watched = computed(() => {
  const now = subject.value;
  return now && "query" in now ? submitted.value.find(({ id }) => id === now.query) : undefined;
});

/** A submitted query as the editor holds it. */
export const requestOf = ({ request, strategy }: Query): PlanRequest => ({ ...request, strategy });

/** Whether the editor holds something else than the plan was made for. */
export const isEdited = computed(() => {
  const now = subject.value;
  const planned = now && "preview" in now ? now.preview : watched.value && requestOf(watched.value);
  return planned !== undefined && !isSame(planned, draft.value);
});

const previewed = resource(
  () => {
    const [now, network] = [subject.value, topology.state.value];
    if (!now || !("preview" in now) || page.value !== "plan" || !network.key) return undefined;
    const policy = policies.state.value.data?.policies.find(
      ({ name }) => name === now.preview.strategy,
    );
    // It gets only what the submitted queries leave free.
    return {
      body: now.preview,
      on: [network.data?.topology_revision, network.data?.reserved, policy],
    };
  },
  ({ body }) => answer(api.POST("/api/v1/placements", { body })),
);

const running = resource(
  () => {
    const id = watched.value?.placement;
    return id ? { id, at: revision.value } : undefined;
  },
  ({ id }) => answer(api.GET("/api/v1/placements/{id}", { params: { path: { id } } })),
);

export const execution = computed((): Loaded<unknown, Placement> | undefined => {
  if (subject.value && "preview" in subject.value) return previewed.state.value;
  const id = watched.value?.placement;
  if (!id) return undefined;
  return running.state.value.key?.id === id ? running.state.value : { loading: true };
});

export function preview(request: PlanRequest = draft.value) {
  put(request);
  subject.value = { preview: request };
  previewed.reload();
}

/** Shows a submitted query's plan, and puts it in the editor. */
export function watch(query: Query) {
  put(requestOf(query));
  subject.value = { query: query.id };
}

/** The list has it at once, so that nothing shows it as gone in between. */
function adopt(query: Query) {
  const { data, ...state } = queries.state.value;
  const all = [...submitted.value.filter(({ id }) => id !== query.id), query].sort(
    (a, b) => a.id - b.id,
  );
  queries.state.value = { ...state, data: { stopped: data?.stopped ?? [], queries: all } };
  if (query.query === draft.value.query) draft.value = requestOf(query);
  watch(query);
}

export async function submit(body: PlanRequest = draft.value) {
  adopt(await answer(api.POST("/api/v1/queries", { body })));
}

/** Gives a submitted query what the editor holds. */
export async function update(id: number) {
  adopt(
    await answer(api.PUT("/api/v1/queries/{id}", { params: { path: { id } }, body: draft.value })),
  );
}

/** Places what the page shows again. The coordinator keeps only its last dry runs. */
export function renew() {
  if (page.value === "map") placeAfresh();
  else previewed.reload();
}

/** Opens the scenario's first query, if that is quick to place. */
export function tryFirstExample() {
  const [first] = examples.value;
  if (first && topology.state.value.data?.complete) preview(first);
}

onReplaced((before) => {
  const isOldExample = examplesOf(before).some(({ query }) => query === draft.value.query);
  if (!isOldExample || watched.value) return;
  [draft.value, subject.value] = [BLANK, undefined];
  tryFirstExample();
});
