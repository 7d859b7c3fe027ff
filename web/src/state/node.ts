import { computed } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { revision } from "../api/live.ts";
import { chosenNode, page } from "./page.ts";
import { execution } from "./plans.ts";
import { resource } from "./resource.ts";
import { tree } from "./tree.ts";

function shownPlacement() {
  if (page.value === "plan") return execution.value?.data?.id;
  return page.value === "map" ? tree.state.value.data?.id : undefined;
}

const fetchNode = (id: string, placement?: string) =>
  answer(api.GET("/api/v1/topology/node", { params: { query: { id, placement } } }));

/** The chosen node as it is with the submitted queries, and as the page's own placement has it. */
export const nodeDetail = resource(
  () => {
    const id = chosenNode.value;
    return id === undefined || !revision.value
      ? undefined
      : { id, placement: shownPlacement(), at: revision.value };
  },
  async ({ id, placement }) => {
    const [now, shown] = await Promise.all([
      fetchNode(id),
      placement ? fetchNode(id, placement) : undefined,
    ]);
    return { now, shown };
  },
);

/** The chosen node, and its way to the sink. */
export const chosenRoute = computed(() => {
  const { key, data } = nodeDetail.state.value;
  return key?.id === chosenNode.value ? data?.shown?.route : undefined;
});
