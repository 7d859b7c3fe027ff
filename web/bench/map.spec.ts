// How long the map of a large tree takes to open, and its frame times while it is dragged.
import { expect, type Page } from "@playwright/test";
import { generate, test } from "../tests/coordinator.ts";
import { card, inView, stat } from "../tests/screen.ts";
import { frameTimes } from "./frames.ts";

const NODES = Number(process.env.NODES ?? 1_000_000);
const RUNS = 3;

async function dragging(page: Page) {
  await page.mouse.move(650, 450);
  await page.mouse.down();
  const times = await frameTimes(page, [500, 450], 150);
  await page.mouse.up();
  return times;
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
  console.log(`dragging the whole map: ${await dragging(page)}`);
  await page.mouse.wheel(0, -1000);
  console.log(`dragging it zoomed in:  ${await dragging(page)}`);
  await page.screenshot({ path: info.outputPath("close.png") });
});
