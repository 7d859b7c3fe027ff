/** x0, y0, x1, y1 in the nodes' coordinates, where y points up. */
export type Extent = [number, number, number, number];

/** What part of the plane a rectangle of pixels shows. */
export class Camera {
  constructor(
    readonly x: number,
    readonly y: number,
    /** Pixels for each unit of the coordinates. */
    readonly scale: number,
    readonly width: number,
    readonly height: number,
  ) {}

  static fitting([x0, y0, x1, y1]: Extent, width: number, height: number) {
    // The margins leave room for the labels of the outermost nodes.
    const scale = Math.min((width - 70) / (x1 - x0), (height - 60) / (y1 - y0));
    return new Camera(
      (x0 + x1) / 2,
      (y0 + y1) / 2,
      Number.isFinite(scale) && scale > 0 ? scale : 1,
      width,
      height,
    );
  }

  pixel(x: number, y: number): [number, number] {
    return [
      this.width / 2 + (x - this.x) * this.scale,
      this.height / 2 - (y - this.y) * this.scale,
    ];
  }

  /** Left, top, width and height in pixels. */
  rectangle([x0, y0, x1, y1]: Extent): [number, number, number, number] {
    return [...this.pixel(x0, y1), (x1 - x0) * this.scale, (y1 - y0) * this.scale];
  }

  extent(): Extent {
    const [dx, dy] = [this.width / 2 / this.scale, this.height / 2 / this.scale];
    return [this.x - dx, this.y - dy, this.x + dx, this.y + dy];
  }

  dragged(dx: number, dy: number) {
    return new Camera(
      this.x - dx / this.scale,
      this.y + dy / this.scale,
      this.scale,
      this.width,
      this.height,
    );
  }

  /** The point under the pixel stays where it is. */
  zoomed(factor: number, px: number, py: number) {
    const [dx, dy] = [this.width / 2 - px, this.height / 2 - py];
    const { x, y } = this.dragged(dx, dy);
    return new Camera(x, y, this.scale * factor, this.width, this.height).dragged(-dx, -dy);
  }

  resized(width: number, height: number) {
    return new Camera(this.x, this.y, this.scale, width, height);
  }
}
