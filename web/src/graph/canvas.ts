import cytoscape, { type EventObjectNode, type NodeSingular } from "cytoscape";
import type { Theme } from "../ui/theme.ts";
import type { Diagram } from "./diagram.ts";
import { elementsOf } from "./layout.ts";
import { stylesheet } from "./style.ts";

const MARGIN = 12;
const LARGEST_FIT = 1.1;
/** Labels cannot be read below this, so a graph that is too large opens on its first layers. */
const LEGIBLE_ZOOM = 0.55;

const HEADINGS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const boxOf = (node: NodeSingular) => node.data("box") as string;

/** A diagram in Cytoscape, addressed by the ids of its boxes. */
export class GraphCanvas {
  private readonly cy: cytoscape.Core;
  private readonly resizes: ResizeObserver;
  private shape = "";

  constructor(container: HTMLElement, onTap: (id: string) => void, onHover: (id?: string) => void) {
    this.cy = cytoscape({
      container,
      autoungrabify: true,
      autounselectify: true,
      boxSelectionEnabled: false,
      pixelRatio: Math.max(devicePixelRatio, 2),
      minZoom: 0.05,
      maxZoom: 3,
    });
    this.cy.on("tap", ".box", (event: EventObjectNode) => onTap(boxOf(event.target)));
    this.cy.on("mouseover", ".box", (event: EventObjectNode) => onHover(boxOf(event.target)));
    this.cy.on("mouseout", ".box", () => onHover());
    // A plain wheel scrolls the page. Pinching comes as a wheel with Ctrl.
    const passWheel = (event: WheelEvent) => {
      if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
    };
    container.parentElement?.addEventListener("wheel", passWheel, { capture: true, passive: true });
    this.resizes = new ResizeObserver(() => {
      this.cy.resize();
      this.fit(LEGIBLE_ZOOM);
    });
    this.resizes.observe(container);
  }

  destroy() {
    this.resizes.disconnect();
    this.cy.destroy();
  }

  /** Keeps the viewport if the same boxes are drawn again. */
  draw(diagram: Diagram, colour: Theme) {
    this.cy.elements().remove();
    this.cy.style(stylesheet(colour));
    this.cy.add(elementsOf(diagram, colour("sans"), this.cy.width()));
    const shape = JSON.stringify(diagram.boxes.map((box) => [box.id, box.detail, box.chips]));
    if (shape !== this.shape) this.fit(LEGIBLE_ZOOM);
    this.shape = shape;
  }

  mark(name: "chosen" | "cursor", id: string | undefined) {
    this.cy.nodes(".box").forEach((node) => void node.toggleClass(name, boxOf(node) === id));
  }

  fit(leastZoom = 0) {
    const { x1, y1, w, h } = this.cy.elements().boundingBox();
    const [width, height] = [this.cy.width(), this.cy.height()];
    const fitting = Math.min((width - 2 * MARGIN) / w, (height - 2 * MARGIN) / h, LARGEST_FIT);
    const zoom = Math.max(fitting, leastZoom, this.cy.minZoom());
    const x = Math.max((width - w * zoom) / 2, MARGIN) - x1 * zoom;
    this.cy.viewport({ zoom, pan: { x, y: (height - h * zoom) / 2 - y1 * zoom } });
  }

  zoomBy(factor: number) {
    const renderedPosition = { x: this.cy.width() / 2, y: this.cy.height() / 2 };
    this.cy.zoom({ level: this.cy.zoom() * factor, renderedPosition });
  }

  /** The nearest box in an arrow key's direction. Straight ahead counts as nearer. */
  neighbour(id: string, key: string) {
    const [heading, origin] = [HEADINGS[key], this.find(id)?.position()];
    if (!heading || !origin) return undefined;
    let best = { id, cost: Infinity };
    this.cy.nodes(".box").forEach((node) => {
      const [dx, dy] = [node.position().x - origin.x, node.position().y - origin.y];
      const ahead = dx * heading[0] + dy * heading[1];
      const cost = ahead + 4 * Math.abs(dx * heading[1] - dy * heading[0]);
      if (ahead > 1 && cost < best.cost) best = { id: boxOf(node), cost };
    });
    return best.id;
  }

  reveal(id: string) {
    const node = this.find(id);
    if (!node) return;
    const { x1, x2, y1, y2 } = node.renderedBoundingBox();
    if (x1 < 0 || y1 < 0 || x2 > this.cy.width() || y2 > this.cy.height()) this.cy.center(node);
  }

  private find(id: string) {
    return this.cy
      .nodes(".box")
      .toArray()
      .find((node) => boxOf(node) === id);
  }
}
