import { Graph, layout } from "@dagrejs/dagre";
import type { ElementDefinition, Position } from "cytoscape";
import type { Box, Diagram } from "./diagram.ts";

export const TITLE_PX = 13;
export const CHIP_PX = 12;
const LINE = 17;
const PADDING = 7;
const CHIP_HEIGHT = 19;
const CHIP_GAP = 4;
const CHIP_ROW_WIDTH = 200;
const LONGEST_LABEL = 34;

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function textWidth(text: string, px: number, font: string) {
  if (!ruler) return text.length * px;
  ruler.font = `500 ${px}px ${font}`;
  return Math.ceil(ruler.measureText(text).width);
}

function clipped(text: string) {
  const letters = Array.from(text.replace(/\s+/g, " "));
  if (letters.length <= LONGEST_LABEL) return letters.join("");
  return `${letters.slice(0, LONGEST_LABEL - 1).join("")}…`;
}

/** A box's size, and its chips in rows under the title, measured from the top left corner. */
function measure(box: Box, font: string) {
  const lines = (box.detail ? [box.title, box.detail] : [box.title]).map(clipped);
  const textHeight = lines.length * LINE + PADDING * 1.5;
  let inner = Math.max(...lines.map((line) => textWidth(line, TITLE_PX, font)));
  let [left, top] = [0, textHeight - 2];
  const chips = (box.chips ?? []).map((chip) => {
    const width = textWidth(chip.text, CHIP_PX, font) + 12;
    if (left > 0 && left + width > CHIP_ROW_WIDTH) [left, top] = [0, top + CHIP_HEIGHT + CHIP_GAP];
    const placed = { ...chip, width, x: PADDING + left + width / 2, y: top + CHIP_HEIGHT / 2 };
    inner = Math.max(inner, left + width);
    left += width + CHIP_GAP;
    return placed;
  });
  const spare = inner + PADDING - Math.max(...chips.map((chip) => chip.x + chip.width / 2));
  for (const chip of chips) chip.x += spare / 2;
  const height = chips.length > 0 ? top + CHIP_HEIGHT + PADDING : textHeight;
  const lift = (textHeight - height) / 2;
  return { label: lines.join("\n"), width: inner + 2 * PADDING, height, lift, chips, x: 0, y: 0 };
}

type Placed = ReturnType<typeof measure>;

/** Control points as Cytoscape wants them: along the line between the ends, and away from it. */
function bends(start: Position, end: Position, points: Position[]) {
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const length = Math.hypot(dx, dy) || 1;
  return {
    along: points.map((p) => ((p.x - start.x) * dx + (p.y - start.y) * dy) / length ** 2),
    away: points.map((p) => ((p.y - start.y) * dx - (p.x - start.x) * dy) / length),
  };
}

/** Leaves a box straight ahead, and passes the layers between where the layout kept a lane free. */
function route(from: Placed, to: Placed, lane: Position[], direction: Diagram["direction"]) {
  const [axis, size] = direction === "LR" ? (["x", "width"] as const) : (["y", "height"] as const);
  const sign = to[axis] >= from[axis] ? 1 : -1;
  const shifted = (point: Position, by: number) => ({
    x: point.x,
    y: point.y,
    [axis]: point[axis] + sign * by,
  });
  const start = shifted(from, from[size] / 2);
  const end = shifted(to, -to[size] / 2);
  const lead = Math.min(Math.abs(end[axis] - start[axis]) / 2, 40);
  const points = [
    shifted(start, lead),
    ...(lane.length > 3 ? lane.slice(1, -1) : []),
    shifted(end, -lead),
  ];
  return {
    ...bends(start, end, points),
    start: `${start.x - from.x}px ${start.y - from.y}px`,
    end: `${end.x - to.x}px ${end.y - to.y}px`,
  };
}

function boxElements(id: string, box: Box, placed: Placed): ElementDefinition[] {
  const { x, y, width, height, label, lift } = placed;
  const chips = placed.chips.map((chip, index) => ({
    data: {
      id: `${id}.${index}`,
      label: chip.text,
      width: chip.width,
      height: CHIP_HEIGHT,
      lift: 0,
    },
    position: { x: x - width / 2 + chip.x, y: y - height / 2 + chip.y },
    classes: ["chip", chip.role],
  }));
  const data = { id, box: box.id, label, width, height, lift };
  return [{ data, position: { x, y }, classes: ["box", box.look ?? "plain"] }, ...chips];
}

/** Lays a diagram out in layers. Elements are numbered, since a user's id may be any text. */
export function elementsOf(
  { boxes, arrows, direction }: Diagram,
  font: string,
  width: number,
): ElementDefinition[] {
  const nodes = new Map(
    boxes.map((box, at) => [box.id, { key: `b${at}`, box, placed: measure(box, font) }]),
  );
  const edges = arrows.flatMap((arrow) => {
    const [from, to] = [nodes.get(arrow.from), nodes.get(arrow.to)];
    return from && to ? [{ from, to, look: arrow.look, lane: { points: [] as Position[] } }] : [];
  });

  const graph = new Graph({ multigraph: true });
  // Layers move apart where there is room, which untangles the links between them.
  const ranksep = direction === "LR" ? Math.min(Math.max((width - 560) / 4, 36), 130) : 24;
  graph.setGraph({ rankdir: direction, nodesep: 12, edgesep: 6, ranksep });
  for (const { key, placed } of nodes.values()) graph.setNode(key, placed);
  // Dagre fills a layer from its far end.
  edges
    .toReversed()
    .forEach(({ from, to, lane }, at) => graph.setEdge(from.key, to.key, lane, `e${at}`));
  layout(graph);

  return [
    ...[...nodes.values()].flatMap(({ key, box, placed }) => boxElements(key, box, placed)),
    ...edges.map(({ from, to, look, lane }) => ({
      data: {
        source: from.key,
        target: to.key,
        ...route(from.placed, to.placed, lane.points, direction),
      },
      classes: look ?? "plain",
    })),
  ];
}
