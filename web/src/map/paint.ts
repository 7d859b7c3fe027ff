import type { MapDetail, NodeDetail } from "../api/types.ts";
import type { Theme } from "../ui/theme.ts";
import type { Camera, Extent } from "./camera.ts";

type Pen = OffscreenCanvasRenderingContext2D;

/** With more nodes than this in view, only the sink has a label. */
const MOST_LABELS = 80;
const LABEL_HEIGHT = 14;

export const hasLabels = ({ nodes, complete }: MapDetail) =>
  complete && nodes.length <= MOST_LABELS;

export interface Look {
  colour: Theme;
  /** The latency at the end of the colour ramp. */
  slowest: number;
}

/** Red, green and blue for a share of the way from the fastest source to the slowest. */
export function ramp(colour: Theme) {
  const stops = [0, 1, 2, 3, 4].map((stop) => parseInt(colour(`ramp-${stop}`).slice(1), 16));
  return (share: number) => {
    const at = Math.min(Math.max(share || 0, 0), 0.9999) * (stops.length - 1);
    const channel = (stop: number, shift: number) => ((stops[stop] ?? 0) >> shift) & 255;
    return [16, 8, 0].map(
      (shift) =>
        channel(Math.floor(at), shift) * (1 - (at % 1)) +
        channel(Math.floor(at) + 1, shift) * (at % 1),
    );
  };
}

function paintDensity(pen: Pen, detail: MapDetail, camera: Camera, look: Look) {
  const { density, cells_per_side: cells, view } = detail;
  if (density.length === 0) return;
  const shade = ramp(look.colour);
  const densest = density.reduce((most, cell) => Math.max(most, cell[2] ?? 0), 1);
  const image = new ImageData(cells, cells);
  for (const [column = 0, row = 0, count = 0, latency = 0] of density) {
    const opacity = 40 + 190 * (Math.log1p(count) / Math.log1p(densest)) ** 1.5;
    image.data.set(
      [...shade(latency / look.slowest), opacity],
      ((cells - 1 - row) * cells + column) * 4,
    );
  }
  const grid = new OffscreenCanvas(cells, cells);
  grid.getContext("2d")?.putImageData(image, 0, 0);
  pen.drawImage(grid, ...camera.rectangle(view as Extent));
}

function paintLinks(pen: Pen, { links }: MapDetail, camera: Camera, { colour }: Look) {
  pen.strokeStyle = colour("muted");
  pen.globalAlpha = Math.min(Math.max(8 / Math.sqrt(links.length), 0.16), 0.7);
  // Single hairlines are many times quicker to draw than one long path.
  pen.lineWidth = links.length > 200 ? 1 / devicePixelRatio : 1.2;
  for (const [x0 = 0, y0 = 0, x1 = 0, y1 = 0] of links) {
    pen.beginPath();
    pen.moveTo(...camera.pixel(x0, y0));
    pen.lineTo(...camera.pixel(x1, y1));
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

function paintNodes(pen: Pen, { nodes }: MapDetail, camera: Camera, { colour, slowest }: Look) {
  const shade = ramp(colour);
  const [ink, idle] = [colour("text"), colour("line-strong")];
  const size = nodes.length > 200 ? 2 : 4.5;
  pen.strokeStyle = ink;
  pen.lineWidth = size / 3;
  // The most important come first, and belong on top.
  for (const { x, y, role, latency_ms } of nodes.toReversed()) {
    const [px, py] = camera.pixel(x, y);
    pen.beginPath();
    if (role === "sink")
      for (const [dx, dy] of [
        [9, 0],
        [0, 9],
        [-9, 0],
        [0, -9],
      ] as const)
        pen.lineTo(px + dx, py + dy);
    else pen.arc(px, py, role === "aggregator" ? size * 1.3 : size, 0, 2 * Math.PI);
    pen.fillStyle =
      role === "sink"
        ? ink
        : role === "idle"
          ? idle
          : `rgb(${shade(latency_ms / slowest).join(" ")})`;
    pen.fill();
    if (role === "aggregator") pen.stroke();
  }
}

/** Each label goes above or below its node, or is left out if it would cover a label or a node. */
function paintLabels(pen: Pen, detail: MapDetail, camera: Camera, { colour }: Look) {
  const named = hasLabels(detail)
    ? detail.nodes
    : detail.nodes.filter(({ role }) => role === "sink");
  const spots = named.map(({ id, x, y }) => ({ text: id.slice(0, 30), at: camera.pixel(x, y) }));
  const taken = spots.map(({ at: [x, y] }) => ({ x, y, width: 10 }));
  Object.assign(pen, {
    font: `500 12px ${colour("sans")}`,
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 4,
  });
  [pen.fillStyle, pen.strokeStyle] = [colour("text"), colour("sunken")];
  for (const {
    text,
    at: [x, nodeY],
  } of spots) {
    const width = pen.measureText(text).width + 6;
    const free = (y: number) =>
      taken.every(
        (other) =>
          Math.abs(other.x - x) > (other.width + width) / 2 ||
          Math.abs(other.y - y) >= LABEL_HEIGHT,
      );
    const y = [nodeY - 17, nodeY + 17].find(free);
    if (y === undefined) continue;
    taken.push({ x, y, width });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}

/** A ring around the chosen node, and a line through its parents to the sink. */
export function paintRoute(
  pen: CanvasRenderingContext2D,
  route: NodeDetail["route"],
  isLabelled: boolean,
  camera: Camera,
  colour: Theme,
) {
  const points = route.map(({ x, y }) => camera.pixel(x, y));
  Object.assign(pen, {
    lineJoin: "round",
    font: `600 12px ${colour("sans")}`,
    textAlign: "left",
    textBaseline: "middle",
  });
  for (const [name, width] of [
    ["sunken", 6],
    ["text", 2.5],
  ] as const) {
    [pen.strokeStyle, pen.lineWidth] = [colour(name), width];
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    points.forEach(([x, y], at) => {
      const radius = at === 0 ? 10 : 4;
      pen.moveTo(x + radius, y);
      pen.arc(x, y, radius, 0, 2 * Math.PI);
    });
    pen.stroke();
  }
  [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [colour("sunken"), colour("text"), 4];
  const [[x, y] = [0, 0], text] = [points[0], route[0]?.id.slice(0, 30)];
  if (text === undefined || isLabelled) return;
  pen.strokeText(text, x + 14, y);
  pen.fillText(text, x + 14, y);
}

/** Draws a level of detail once, so that a frame only has to move the picture. */
export function paint(detail: MapDetail, camera: Camera, look: Look) {
  const picture = new OffscreenCanvas(
    Math.ceil(camera.width * devicePixelRatio),
    Math.ceil(camera.height * devicePixelRatio),
  );
  const pen = picture.getContext("2d", { alpha: false });
  if (pen) {
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = look.colour("sunken");
    pen.fillRect(0, 0, camera.width + 1, camera.height + 1);
    for (const layer of [paintDensity, paintLinks, paintNodes, paintLabels])
      layer(pen, detail, camera, look);
  }
  return { picture, extent: camera.extent() };
}

export type Painted = ReturnType<typeof paint>;
