import { effect, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import type { MapDetail, NodeDetail, Placement } from "../api/types.ts";
import { resource } from "../state/resource.ts";
import { theme } from "../ui/theme.ts";
import { Camera, type Extent } from "./camera.ts";
import { watchGestures } from "./gestures.ts";
import { hasLabels, paint, type Painted, paintRoute } from "./paint.ts";

const REFETCH_MS = 200;
const CELLS = 192;
const BUDGET = 1000;
const TAP_REACH_PX = 14;
/** How far one may zoom out and in, against the view of everything. */
const ZOOM_RANGE = [0.5, 100_000] as const;

/** The latency at which the histogram and the colour ramp end. */
export const slowest = ({ histogram }: Placement) => histogram.bin_ms * histogram.counts.length;

function fetchDetail(id: string, [x0, y0, x1, y1]: Extent | []) {
  const query = { x0, y0, x1, y1, cells_per_side: CELLS, budget: BUDGET };
  return answer(api.GET("/api/v1/placements/{id}/map", { params: { path: { id }, query } }));
}

/**
 * A placement on the plane. It holds two pictures, of everything and of the last view, and moves
 * those while the server works out the next.
 */
export class MapCanvas {
  private readonly placement = signal<Placement>();
  /** The view to fetch. Until the user moves, that is everything. */
  private readonly wanted = signal<Camera>();
  readonly detail = resource(
    () => {
      const placement = this.placement.value;
      return (
        placement && {
          id: placement.id,
          at: placement.topology_revision,
          camera: this.wanted.value,
        }
      );
    },
    ({ id, camera }) => fetchDetail(id, camera?.extent() ?? []),
  );

  private readonly cleanUp: (() => void)[];
  private camera?: Camera;
  private overview?: Painted;
  private closeUp?: Painted;
  private painted: unknown[] = [];
  private route: NodeDetail["route"] = [];
  /** The node that the view was last brought to, or that was tapped in it. */
  private revealed?: string;
  private bounds = "";
  private frame = 0;
  private refetch?: number;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    onTap: (id: string) => void,
  ) {
    watchGestures(canvas, {
      drag: (dx, dy) => this.drag(dx, dy),
      zoom: (factor, x, y) => this.zoomBy(factor, x, y),
      tap: (x, y) => {
        const node = this.nodeAt(x, y);
        if (!node) return;
        this.revealed = node.id;
        onTap(node.id);
      },
    });
    const resizes = new ResizeObserver(() => this.resize());
    resizes.observe(canvas);
    this.cleanUp = [effect(() => this.repaint()), this.detail.dispose, () => resizes.disconnect()];
  }

  destroy() {
    for (const step of this.cleanUp) step();
    cancelAnimationFrame(this.frame);
    clearTimeout(this.refetch);
  }

  show(placement: Placement, route: NodeDetail["route"] = []) {
    if (placement !== this.placement.peek()) this.overview = undefined;
    this.placement.value = placement;
    this.route = route;
    this.reveal();
    this.redraw();
  }

  /** Brings a node that was chosen elsewhere into view, with its route. */
  private reveal() {
    const [node, { data }] = [this.route[0], this.detail.state.peek()];
    if (!node || node.id === this.revealed || !data || !this.camera) return;
    this.revealed = node.id;
    const [xs, ys] = [this.route.map(({ x }) => x), this.route.map(({ y }) => y)];
    const { width, height } = this.camera;
    const near = Camera.fitting(
      [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)],
      width,
      height,
    );
    const whole = this.whole(data).scale;
    const scale = this.route.length > 1 ? Math.min(near.scale * 0.7, whole * ZOOM_RANGE[1]) : 0;
    if (scale > whole) this.move(new Camera(near.x, near.y, scale, width, height));
    else if (this.wanted.peek()) this.fit();
  }

  drag(dx: number, dy: number) {
    if (this.camera) this.move(this.camera.dragged(dx, dy));
  }

  zoomBy(factor: number, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const { data } = this.detail.state.peek();
    if (!this.camera || !data) return;
    const zoom = this.camera.scale / this.whole(data).scale;
    const limited = Math.min(Math.max(zoom * factor, ZOOM_RANGE[0]), ZOOM_RANGE[1]);
    this.move(this.camera.zoomed(limited / zoom, x, y));
  }

  fit() {
    clearTimeout(this.refetch);
    this.refetch = this.camera = this.wanted.value = undefined;
    this.repaint();
  }

  private whole({ bounds }: MapDetail) {
    return Camera.fitting(bounds as Extent, this.canvas.clientWidth, this.canvas.clientHeight);
  }

  private move(camera: Camera) {
    this.camera = camera;
    this.redraw();
    this.refetch ??= window.setTimeout(() => {
      this.refetch = undefined;
      this.wanted.value = this.camera;
    }, REFETCH_MS);
  }

  private resize() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (width === 0) return;
    [this.canvas.width, this.canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    if (this.camera && this.wanted.peek()) this.move(this.camera.resized(width, height));
    else this.fit();
  }

  private repaint() {
    const { key, data } = this.detail.state.value;
    const [placement, colour] = [this.placement.peek(), theme.value];
    if (!key || !data || !placement || this.canvas.clientWidth === 0) return;
    // A view of another extent would show a speck or a blur.
    if (this.bounds !== (this.bounds = data.bounds.join())) {
      clearTimeout(this.refetch);
      this.refetch = this.camera = this.overview = this.revealed = this.wanted.value = undefined;
    }
    this.camera ??= this.whole(data);
    this.reveal();
    const inputs = [data, colour, this.canvas.width, this.canvas.height];
    if (inputs.some((input, at) => input !== this.painted[at])) {
      if (colour !== this.painted[1]) this.overview = undefined;
      this.closeUp = paint(data, key.camera ?? this.whole(data), {
        colour,
        slowest: slowest(placement),
      });
      if (!key.camera) this.overview = this.closeUp;
      this.painted = inputs;
    }
    this.redraw();
  }

  private redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      const pen = this.canvas.getContext("2d");
      if (pen && this.camera) this.draw(pen, this.camera);
    });
  }

  private draw(pen: CanvasRenderingContext2D, camera: Camera) {
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, camera.width, camera.height);
    for (const layer of new Set([this.overview, this.closeUp])) {
      if (!layer) continue;
      const [left, top, width, height] = camera.rectangle(layer.extent);
      // Enlarged, the overview only hints at what is on its way, and far in it would be a few pixels.
      const enlarged = layer === this.closeUp ? 1 : width / camera.width;
      if (enlarged > 16) continue;
      pen.globalAlpha = Math.min(1.5 / enlarged, 1);
      pen.drawImage(
        layer.picture,
        Math.round(left),
        Math.round(top),
        Math.round(width),
        Math.round(height),
      );
    }
    pen.globalAlpha = 1;
    const { data } = this.detail.state.peek();
    paintRoute(pen, this.route, data !== undefined && hasLabels(data), camera, theme.peek());
  }

  private nodeAt(x: number, y: number) {
    let [nearest, reach]: [MapDetail["nodes"][number] | undefined, number] = [
      undefined,
      TAP_REACH_PX,
    ];
    for (const node of this.detail.state.peek().data?.nodes ?? []) {
      const [px, py] = this.camera?.pixel(node.x, node.y) ?? [Infinity, Infinity];
      const distance = Math.hypot(px - x, py - y);
      if (distance < reach) [nearest, reach] = [node, distance];
    }
    return nearest;
  }
}
