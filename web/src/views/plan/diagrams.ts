import type { Node, Operator, QueryPlan, Topology } from "../../api/types.ts";
import type { Arrow, Box, Diagram } from "../../graph/diagram.ts";
import { figure, share } from "../../ui/format.ts";

/** Past these, a layered drawing is neither quick nor readable. */
const MOST_BOXES = 150;
const MOST_ARROWS = 500;

export const drawable = ({ boxes, arrows }: Diagram) =>
  boxes.length <= MOST_BOXES && arrows.length <= MOST_ARROWS;

const linkKey = (from: string, to: string) => JSON.stringify([from, to]);

export function queryDiagram({ steps, sink }: QueryPlan): Diagram {
  const boxes = steps.map(({ kind, text, rate }, step): Box => {
    const detail = kind === "sink" ? sink : text;
    const title = `${kind} · ${figure(rate)} rows/s`;
    const look = kind === "source" || kind === "sink" ? "pinned" : "unpinned";
    return { id: String(step), title, detail, look, description: `${title}: ${detail}` };
  });
  const arrows = steps.flatMap(({ inputs }, step) =>
    inputs.map((input) => ({ from: String(input), to: String(step) })),
  );
  return { direction: "TB", boxes, arrows };
}

/** The links that a plan uses. One that carries only the redundant copy is told apart. */
function routes(operators: Operator[]) {
  const byId = new Map(operators.map((operator) => [operator.id, operator]));
  const links = new Map<string, Arrow>();
  for (const { node: to, inputs, copy } of operators) {
    for (const sender of inputs.map((id) => byId.get(id))) {
      if (!sender || sender.node === to) continue;
      const key = linkKey(sender.node, to);
      const first = Math.max(sender.copy, copy) === 0 || links.get(key)?.look === "used";
      links.set(key, { from: sender.node, to, look: first ? "used" : "copy" });
    }
  }
  return links;
}

function hostBox(id: string, operators: Operator[]): Box {
  const groups = new Map<string, Operator[]>();
  for (const operator of operators) {
    const key = `${operator.binding} ${operator.kind}${operator.share === null ? "" : " part"}`;
    groups.set(key, [...(groups.get(key) ?? []), operator]);
  }
  const chips = [...groups].map(([key, { length, 0: first }]) => ({
    text: key.slice(key.indexOf(" ") + 1) + (length > 1 ? ` ×${length}` : ""),
    role: first?.binding ?? "forward",
  }));
  const spoken = chips.map(({ text, role }) => (role === "forward" ? text : `${role} ${text}`));
  return { id, title: id, chips, description: `${id}: ${spoken.join(", ")}` };
}

export function executionDiagram(operators: Operator[]): Diagram {
  const hosts = new Map<string, Operator[]>();
  for (const operator of operators)
    hosts.set(operator.node, [...(hosts.get(operator.node) ?? []), operator]);
  const boxes = [...hosts].map(([id, hosted]) => hostBox(id, hosted));
  return { direction: "LR", boxes, arrows: [...routes(operators).values()] };
}

function nodeBox(node: Node, used: boolean): Box {
  const { id, tier, failed, slots, slots_used } = node;
  const facts = [
    tier,
    failed ? "failed" : used && "in this plan",
    `${share(slots_used, slots)} slots reserved`,
  ];
  const look = failed ? "failed" : used ? "used" : undefined;
  return { id, title: id, look, description: `${id}: ${facts.filter(Boolean).join(", ")}` };
}

/** The network with a plan's routes on it. Where all nodes reach each other, those are its only lines. */
export function topologyDiagram(
  { nodes, links, network }: Topology,
  operators: Operator[],
): Diagram {
  const used = routes(operators);
  const hosts = new Set(operators.map(({ node }) => node));
  const wires = links.map(
    ({ from, to }): Arrow => used.get(linkKey(from, to)) ?? { from, to, look: "idle" },
  );
  const boxes = nodes.map((node) => nodeBox(node, hosts.has(node.id)));
  return { direction: "LR", boxes, arrows: network === "links" ? wires : [...used.values()] };
}
