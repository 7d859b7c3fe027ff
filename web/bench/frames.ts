import type { Page } from "@playwright/test";

const WATCH_MS = 5000;

/** The times between frames, while the mouse goes in circles around a point. */
export async function frameTimes(page: Page, [x, y]: [number, number], radius: number) {
  const frames = page.evaluate(async (duration) => {
    const frame = () => new Promise<number>(requestAnimationFrame);
    const times: number[] = [];
    const start = await frame();
    for (let last = start; last - start < duration;) {
      const now = await frame();
      times.push(now - last);
      last = now;
    }
    return times;
  }, WATCH_MS);
  for (const start = performance.now(); performance.now() - start < WATCH_MS;) {
    const angle = (performance.now() - start) / 400;
    await page.mouse.move(x + radius * Math.cos(angle), y + radius * Math.sin(angle));
  }
  const times = (await frames).sort((a, b) => a - b);
  const at = (share: number) => (times[Math.floor(share * (times.length - 1))] ?? NaN).toFixed(1);
  return `${times.length} frames; p50 ${at(0.5)}, p95 ${at(0.95)}, p99 ${at(0.99)}, max ${at(1)} ms`;
}
