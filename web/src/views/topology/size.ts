import type { Topology } from "../../api/types.ts";
import { counted } from "../../ui/format.ts";

export function sizeOf({ node_count, link_count, network }: Topology) {
  const between = {
    links: counted(link_count, "link"),
    coordinates: "latency by distance",
    matrix: "measured latencies",
  };
  return `${counted(node_count, "node")}, ${between[network]}`;
}
