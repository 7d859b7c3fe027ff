import { expect, type Locator, type Page } from "@playwright/test";
import { ROOFTOPS as SCENARIO, test } from "./coordinator.ts";
import { button, card, confirm, goTo, inspector, openDemo, row, stat, write } from "./screen.ts";

const [NUMBER, MS] = [/^[\d,.]+$/, /^[\d,.]+ ms$/];

const results = (page: Page) => card(page, "Results").locator("tbody tr");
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
  await expect(card(page, "Timeline")).toContainText(/Epoch 1.*started/);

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
  await expect(execution).toContainText(/placed.*waits for workers/s);
  await expect(execution).toContainText(`tributary worker --coordinator ${coordinator.url} --id`);

  for (const node of ["hub", "north"]) work(coordinator.url, node);
  const killSink = work(coordinator.url, "cloud");
  const kill = work(coordinator.url, "<i>south");
  await expect(execution).toContainText("running");
  await expect(results(page).first()).toHaveText(/^[\d :.-]+<b>no2<\/b>50$/);

  await kill();
  await expect(results(page).first()).toHaveText(/^[\d :.-]+ misses <i>south<b>no2<\/b>20$/);
  await expect(stat(execution, "Incomplete")).not.toHaveText("0");
  await expect(row(card(page, "Sources"), "<i>south")).toContainText("absent");
  await expect(card(page, "Timeline")).toContainText(/<i>south lost.*miss(es)? <i>south/);

  await goTo(page, "Workers");
  await expect(row(card(page, "Workers"), "<i>south")).toContainText("gone");
  const link = cells(card(page, "Link latency"), "hub to cloud");
  await expect(link).toHaveText([MS, "50 ms"]);
  await button(card(page, "Link latency"), "Predicted").click();
  await expect(card(page, "Link latency").locator("tbody tr").first()).toContainText("50 ms");
  await button(page, "Preview the measurements").click();
  await expect(cells(card(page, "Plan from measurements"), "hub → cloud")).toHaveText([
    "50 ms",
    MS,
  ]);
  await button(page, "Overwrite the topology").click();
  await expect(card(page, "Plan from measurements")).toContainText("Adopted");
  await expect(link.last()).not.toHaveText("50 ms");

  await killSink();
  await goTo(page, "Results");
  await expect(card(page, "Timeline")).toContainText(/cloud lost.*Not repaired yet/);
  await expect(cells(card(page, "Links"), "cloud").first()).toHaveText("–");
});

test("under run, neither Stop nor Restore node ends it, and the page says when it has ended", async ({
  page,
  start,
}) => {
  const run = await start(["run", SCENARIO]);
  await page.goto(`${run.url}/#results`);
  await expect(results(page).first()).toContainText("50");
  await confirm(page, "Stop q0", "Stop the query");
  const execution = card(page, "Execution");
  await expect(execution).toContainText("It was stopped at");
  await expect(results(page).first()).toContainText("50");

  await goTo(page, "Plan");
  await write(page, "SELECT * FROM air INTO out");
  await button(page, "Submit").click();
  await button(page, "See its results").click();
  await expect(stat(execution, "Sources")).toHaveText("2 of 2");
  await expect(results(page).first()).toHaveText(/^\d{4}-\d\d-\d\d /);
  process.kill(run.workerOf("north"), "SIGKILL");
  await expect(execution).toContainText("New results lack the rows of north");
  await expect(stat(execution, "Incomplete")).toHaveCount(0);

  await button(card(page, "Sources"), "north").click();
  await button(page, "Restore node").click();
  await expect(row(card(page, "Sources"), "north")).toContainText("reading");
  await expect(execution).not.toContainText("lack");

  run.child.kill("SIGINT");
  await expect(page.getByRole("alert")).toContainText("The run has ended");
  await goTo(page, "Plan");
  await goTo(page, "Results");
  await expect(results(page).first()).toBeVisible();
  await run.closed;
  expect(run.log()).not.toContain("All sources had ended");
});

test("the demo runs its own workers, and the timeline tells of one that is killed", async ({
  page,
  start,
}) => {
  const demo = await start(["demo"]);
  await openDemo(page, demo);
  await button(page, "Submit").click();
  await button(page, "See its results").click();
  await expect(card(page, "Execution")).toContainText("SELECT vehicle, lat, lon");
  await expect(results(page).first().getByRole("cell")).toHaveText([
    /^\d$/,
    /^52\.\d{1,3}$/,
    /^13\.\d{1,3}$/,
  ]);
  await expect(card(page, "Over time")).toContainText("vehicle 3");

  process.kill(demo.workerOf("peering-point"), "SIGKILL");
  const lost = card(page, "Timeline")
    .getByRole("listitem")
    .filter({ hasText: "peering-point lost" });
  await expect(lost).toContainText(
    /\d\d:\d\d:\d\d.*A new plan ran [\d.]+ m?s later. No rows are missing/,
  );

  await goTo(page, "Workers");
  const table = card(page, "Workers");
  await button(table, "Predicted").click();
  const loads = await table.locator("td.predicted").allInnerTexts();
  expect(loads.map(Number)).toEqual(loads.map(Number).sort((a, b) => b - a));
  expect(Number(loads[0])).toBeGreaterThan(0);
});
