import { resolve } from "node:path";
import { expect, type Locator, type Page } from "@playwright/test";
import { test } from "./coordinator.ts";
import { button, card, goTo, inspector, openDemo, stat } from "./screen.ts";

const SCENARIO = resolve(import.meta.dirname, "rooftops.yaml");
const [NUMBER, MS] = [/^[\d,.]+$/, /^[\d,.]+ ms$/];

const results = (page: Page) => card(page, "Latest results").locator("tbody tr");
const row = (within: Locator, name: string | RegExp) => within.getByRole("row", { name });
const cells = (within: Locator, name: string | RegExp) => row(within, name).getByRole("cell");

test("a run opens on its live rows, with measured beside predicted figures", async ({
  page,
  start,
}) => {
  const { url } = await start(["run", SCENARIO, "--emulate-latency"]);
  await expect
    .poll(async () => (await fetch(`${url}/api/v1/queries`)).text())
    .toMatch(/"epoch":\s*\d/);
  await page.goto(url);
  const newest = results(page).first();
  await expect(newest.getByRole("cell")).toHaveText(["<b>no2</b>", "50"]);
  const first = await newest.innerText();
  await expect(newest).not.toHaveText(first, { useInnerText: true });

  await button(page, "Pause").click();
  const held = await newest.innerText();
  const written = stat(card(page, "Execution"), "Rows written");
  await expect(written).not.toHaveText(await written.innerText());
  expect(await newest.innerText()).toBe(held);

  await expect(stat(card(page, "Latency"), "Predicted worst")).toHaveText("90 ms");
  await expect(stat(card(page, "Latency"), "Measured worst")).toHaveText(MS);
  await expect(cells(card(page, "Sources"), "<i>south")).toHaveText([
    NUMBER,
    "60",
    NUMBER,
    "0",
    "0",
    "0",
  ]);
  await expect(cells(card(page, "Links"), "cloud").first()).toHaveText(NUMBER);
  await expect(cells(card(page, "Operators"), "source on north")).toHaveText([
    "–",
    "–",
    NUMBER,
    "40",
    "–",
    "–",
  ]);
  await expect(card(page, "Deployments")).toContainText(/Epoch 1.*started/);

  await page.setViewportSize({ width: 360, height: 740 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  await goTo(page, "Workers");
  await expect(cells(card(page, "Link latency"), "hub to cloud")).toHaveText([MS, "50 ms"]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  await button(card(page, "Workers"), "hub").click();
  await expect(inspector(page)).toContainText(
    /Predicted load.*of 400.*Measured load.*of 400.*alive/,
  );
});

test("a placed query runs once it has workers, and its rows say when a source dies", async ({
  page,
  start,
  work,
}) => {
  const coordinator = await start(["serve", SCENARIO, "--data", test.info().outputPath("data")]);
  await openDemo(page, coordinator);
  await button(page, "Submit").click();
  await card(page, "Submitted queries").getByRole("button", { name: "Results of" }).click();
  const execution = card(page, "Execution");
  await expect(execution).toContainText(/placed.*waits for workers/);
  await expect(execution).toContainText(`tributary worker --coordinator ${coordinator.url} --id`);

  for (const node of ["cloud", "hub", "north"]) work(coordinator.url, node);
  const kill = work(coordinator.url, "<i>south");
  await expect(execution).toContainText("running");
  await expect(results(page).first()).toHaveText(/^\d+<b>no2<\/b>50$/);

  await kill();
  await expect(results(page).first()).toHaveText(/^\d+ misses <i>south<b>no2<\/b>20$/);
  await expect(stat(execution, "Incomplete")).not.toHaveText("0");
  await expect(row(card(page, "Sources"), "<i>south")).toContainText("absent");
  await expect(card(page, "Notices")).toContainText("<i>south");

  await goTo(page, "Workers");
  await expect(row(card(page, "Workers"), "<i>south")).toContainText("gone");
  const link = cells(card(page, "Link latency"), "hub to cloud");
  await expect(link).toHaveText([MS, "50 ms"]);
  await button(page, "Adopt measurements").click();
  await button(page, "Overwrite the topology").click();
  await expect(card(page, "Plan from measurements")).toContainText("Adopted");
  await expect(link.last()).not.toHaveText("50 ms");
});
