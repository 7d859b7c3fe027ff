// The frame times of a live chart of 20 keys over 1,000 windows and more, while the mouse reads it.
import { expect } from "@playwright/test";
import { test } from "../tests/coordinator.ts";
import { windowed } from "../tests/windows.ts";
import { frameTimes } from "./frames.ts";

const KEYS = Array.from({ length: 20 }, (_, at) => `k${at + 1}`);
/** Fifty windows a second. */
const RATE = 1000;

test("a live chart", async ({ page, start }, info) => {
  const { url } = await start(["run", windowed(info.outputPath("levels.json"), KEYS, 3000, RATE)]);
  await page.goto(`${url}/#results`);
  const chart = page.getByRole("group", { name: /20 lines over \d{4} times/ });
  await expect(chart).toBeVisible({ timeout: 60_000 });
  const { x = 0, y = 0, width = 0 } = (await chart.boundingBox()) ?? {};
  console.log(`reading a live chart: ${await frameTimes(page, [x + width / 2, y + 110], 80)}`);
  await page.screenshot({ path: info.outputPath("chart.png") });
});
