import { computed } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { revision, session } from "../api/live.ts";
import type { Query } from "../api/types.ts";
import { resource } from "./resource.ts";

const following = <T>(load: () => Promise<T>, keepsData = true) =>
  resource(() => revision.value, load, { keepsData });

export const topology = following(() => answer(api.GET("/api/v1/topology")), false);
export const policies = following(() => answer(api.GET("/api/v1/policies")));
export const queries = following(() => answer(api.GET("/api/v1/queries")));

export const submitted = computed(() => queries.state.value.data?.queries ?? []);

/** The names of the other queries that share operators with one. */
export const partnersOf = ({ id, group }: Query) =>
  submitted.value
    .filter((it) => group !== null && it.group === group && it.id !== id)
    .map(({ name }) => name);

const health = resource(
  () => session.value,
  () => answer(api.GET("/api/v1/health")),
  { keepsData: true },
);
export const startsWorkers = computed(() => health.state.value.data?.starts_workers ?? false);

/** Calls back when another topology has taken the place of the one that the page had. */
export function onReplaced(
  forget: (before: NonNullable<typeof topology.state.value.data>) => void,
) {
  let before: typeof topology.state.value.data;
  topology.state.subscribe(({ data }) => {
    const last = before;
    before = data ?? before;
    if (last && data && data.fingerprint !== last.fingerprint) forget(last);
  });
}
