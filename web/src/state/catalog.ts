import { answer, api } from "../api/client.ts";
import { revision } from "../api/live.ts";
import { resource } from "./resource.ts";

const following = <T>(load: () => Promise<T>) => resource(() => revision.value, load);

export const topology = following(() => answer(api.GET("/api/v1/topology")));
export const policies = following(() => answer(api.GET("/api/v1/policies")));
export const queries = following(async () => (await answer(api.GET("/api/v1/queries"))).queries);
