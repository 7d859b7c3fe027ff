import { computed, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { revision, topologyRevision } from "../api/live.ts";
import type { Placement, PlanRequest, Query } from "../api/types.ts";
import { queries } from "./catalog.ts";
import { draft } from "./draft.ts";
import { page } from "./page.ts";
import { type Loaded, resource } from "./resource.ts";

/** What the execution plan shows: a dry run, or a submitted query as it is now. */
export const subject = signal<{ preview: PlanRequest } | { query: number }>();

export const watched = computed(() => {
  const now = subject.value;
  return now && "query" in now
    ? queries.state.value.data?.find(({ id }) => id === now.query)
    : undefined;
});

const dryRun = (body: PlanRequest) => answer(api.POST("/api/v1/placements", { body }));

const previewed = resource(
  () => {
    const now = subject.value;
    if (!now || !("preview" in now) || page.value !== "plan") return undefined;
    return { body: now.preview, at: topologyRevision.value };
  },
  ({ body }) => dryRun(body),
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
  draft.value = request;
  subject.value = { preview: request };
  previewed.reload();
}

/** Shows a submitted query's plan, and puts its text in the editor. */
export function watch({ id, query, name, strategy, requirements }: Query) {
  draft.value = { query, name, strategy, ...requirements };
  subject.value = { query: id };
}

export async function submit() {
  const { id } = await answer(api.POST("/api/v1/queries", { body: draft.value }));
  subject.value = { query: id };
}

/** Places what the page shows again. The coordinator keeps only its last dry runs. */
export function renew() {
  (page.value === "map" ? tree : previewed).reload();
}

export const treeStrategy = signal("wedge");

/** The plain aggregation tree. A large one takes a while, so it is only placed for its page. */
export const tree = resource(
  () => {
    const at = topologyRevision.value;
    return page.value === "map" && at ? { strategy: treeStrategy.value, at } : undefined;
  },
  ({ strategy }) => dryRun({ strategy }),
);
