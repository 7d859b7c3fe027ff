import { signal } from "@preact/signals";
import { answer, api, problemOf } from "../api/client.ts";
import { topologyRevision } from "../api/live.ts";
import type { Placement, PlanRequest, TreeLimits } from "../api/types.ts";
import { onReplaced, policies, topology } from "./catalog.ts";
import { page } from "./page.ts";
import { resource } from "./resource.ts";

export type Rules = Pick<
  PlanRequest,
  | "objective"
  | "within_ms"
  | "row_bytes"
  | "keep_raw_within"
  | "max_share"
  | "backup"
  | "failure_domain"
>;
export type TreeSettings = Rules & TreeLimits & { strategy: string };

export const treeSettings = signal<TreeSettings>({ strategy: "wedge" });

export function treeRequest({
  max_depth,
  max_aggregators,
  hop_cost_ms,
  headroom,
  no_split,
  ...rest
}: TreeSettings): PlanRequest {
  return { ...rest, limits: { max_depth, max_aggregators, hop_cost_ms, headroom, no_split } };
}

/** The last tree, what it was made for, and of which files. */
let last: { placement: Placement; asked: string; at: string; of: string | undefined } | undefined;

/** A repaired tree that an address has named. */
let named: string | undefined;
export const resume = (id: string) => void (named = id);

/** After a change to the topology the last tree is repaired, as a running one would be. */
async function place({ body, at }: { body: PlanRequest; at: string }) {
  const asked = JSON.stringify(body);
  if (last?.asked === asked && last.at === at) return last.placement;
  const dryRun = (from?: string) =>
    answer(api.POST("/api/v1/placements", { body: { ...body, from } }));
  const keepsLimits = policies.state.value.data?.strategies.find(
    ({ name }) => name === body.strategy,
  )?.keeps_limits;
  const fingerprint = async () => (await answer(api.GET("/api/v1/topology"))).fingerprint;
  const earlier = last?.asked === asked && keepsLimits ? last : undefined;
  const from = earlier && earlier.of === (await fingerprint()) ? earlier.placement.id : named;
  named = undefined;
  const placement = await dryRun(from).catch((error: unknown) => {
    if (from && problemOf(error as Error)?.code === "not-found") return dryRun();
    throw error;
  });
  last = { placement, asked, at, of: topology.state.value.data?.fingerprint };
  return placement;
}

/** The plain aggregation tree. A large one takes a while, so it is only placed for its page. */
export const tree = resource(() => {
  const at = topologyRevision.value;
  return page.value === "map" && at ? { body: treeRequest(treeSettings.value), at } : undefined;
}, place);

export function placeAfresh() {
  last = undefined;
  tree.reload();
}

onReplaced(() => (treeSettings.value = { strategy: treeSettings.value.strategy }));
