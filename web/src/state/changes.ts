import { answer, api } from "../api/client.ts";

/** Applies changes to the topology, all or none. A key that is `undefined` is left out. */
export const change = (...body: Record<string, unknown>[]) =>
  answer(api.POST("/api/v1/topology/changes", { body }));
