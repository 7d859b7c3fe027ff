// How long the map of a large tree takes to open, and its frame times while it is dragged.
import { expect, type Page } from "@playwright/test";
import { generate, test } from "../tests/coordinator.ts";
import { card, inView, stat } from "../tests/screen.ts";

const NODES = Number(process.env.NODES ?? 1_000_000);
const RUNS = 3;
const DRAG_MS = 5000;

/** The times between frames, while the mouse drags the map in circles. */
async function frameTimes(page: Page) {
  await page.mouse.move(650, 450);
  await page.mouse.down();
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
  }, DRAG_MS);
  for (const start = performance.now(); performance.now() - start < DRAG_MS;) {
    const angle = (performance.now() - start) / 400;
    await page.mouse.move(500 + 150 * Math.cos(angle), 450 + 150 * Math.sin(angle));
  }
  await page.mouse.up();
  const times = (await frames).sort((a, b) => a - b);
  const at = (share: number) => (times[Math.floor(share * (times.length - 1))] ?? NaN).toFixed(1);
  return `${times.length} frames; p50 ${at(0.5)}, p95 ${at(0.95)}, p99 ${at(0.99)}, max ${at(1)} ms`;
}

test("the map of a large tree", async ({ page, start }, info) => {
  const nodes = generate(NODES, info.outputPath("nodes.csv"));
  const { url } = await start(["serve", nodes, "--data", info.outputPath("data")]);
  for (let run = 0; run < RUNS; run++) {
    await page.goto("about:blank");
    const began = performance.now();
    await page.goto(`${url}/#map`);
    await page.waitForFunction(() => document.body.innerText.includes("nodes in view"));
    await page.evaluate(() => new Promise(requestAnimationFrame));
    const seconds = (performance.now() - began) / 1000;
    const planning = await stat(card(page, "Tree"), "Planning time").innerText();
    expect(await inView(page)).toBe(NODES);
    console.log(`opened in ${seconds.toFixed(2)} s, of which planning ${planning}`);
  }
  await page.screenshot({ path: info.outputPath("whole.png") });
  console.log(`dragging the whole map: ${await frameTimes(page)}`);
  await page.mouse.wheel(0, -1000);
  console.log(`dragging it zoomed in:  ${await frameTimes(page)}`);
  await page.screenshot({ path: info.outputPath("close.png") });
});
