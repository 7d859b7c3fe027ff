import { expect } from "@playwright/test";
import { test } from "./coordinator.ts";
import { button, card, download, field, openDemo } from "./screen.ts";
import { FIRST_MS, windowed } from "./windows.ts";

test.use({ timezoneId: "UTC" });

test("a finished query's rows are charted by key, paged, sorted and downloaded", async ({
  page,
  start,
  work,
}, info) => {
  const keys = ["=1+1", ...Array.from({ length: 19 }, (_, at) => `k${at + 1}`)];
  const coordinator = await start([
    "serve",
    windowed(info.outputPath("levels.json"), keys, 1000),
    "--data",
    info.outputPath("data"),
  ]);
  for (const node of ["sensor", "cloud"]) work(coordinator.url, node);
  await openDemo(page, coordinator);
  await button(page, "Submit").click();
  await button(page, "See its results").click();
  await expect(card(page, "Execution")).toContainText("It has finished");
  await expect(
    page.getByRole("group", { name: "Chart of mean, with 20 lines over 1000 times" }),
  ).toBeVisible({ timeout: 40_000 });

  const results = card(page, "Results");
  await expect(results).toContainText("1 to 12 of 20,000");
  await expect(results.getByRole("rowheader").first()).toHaveText("2026-01-01 00:16:39");
  await button(results, "Last").click();
  await expect(results.getByRole("rowheader").last()).toHaveText("2026-01-01 00:00:00");
  await button(results, "mean").click();
  await expect(results.locator("tbody tr").first().getByRole("cell")).toHaveText(["k19", "20"]);
  await field(results, "Exact values").check();
  await expect(results.locator("tbody tr").first()).toHaveText(/^\d{13}k1919\.99\d{6,}$/);

  const lines = (await download(page, "csv", "q0.csv")).trimEnd().split("\n");
  expect([lines[0], lines.length]).toEqual(["start,key,mean,_time,_missing", 20_001]);
  expect(lines).toContain(`${FIRST_MS + 200_000},'=1+1,${Math.sin(5)},2026-01-01T00:03:21.000Z,`);
  const objects = (await download(page, "jsonl", "q0.jsonl")).trimEnd().split("\n").slice(0, 20);
  expect(objects.map((line) => JSON.parse(line) as unknown)).toContainEqual({
    start: FIRST_MS,
    key: "=1+1",
    mean: 0,
    _time: "2026-01-01T00:00:01.000Z",
    _missing: [],
  });
});
