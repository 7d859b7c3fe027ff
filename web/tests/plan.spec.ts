import { expect } from "@playwright/test";
import { DEMO, test } from "./coordinator.ts";
import {
  box,
  button,
  card,
  download,
  editor,
  enter,
  field,
  inspect,
  inspector,
  network,
  openDemo,
  planned,
  stat,
  write,
} from "./screen.ts";

test.beforeEach(async ({ page, start }) => openDemo(page, await start(DEMO)));

test("each example is one click away, with all six parts", async ({ page }) => {
  const execution = card(page, "Execution plan");
  await expect(network(page).getByRole("option")).toHaveCount(22);
  for (const [name, policy, step] of [
    ["billing", "fault-tolerance", "finished"],
    ["statistics", "high-throughput", "aggregate"],
    ["health", "min-resource", "join"],
    ["batteries", "min-energy", "battery_percent < 20"],
    ["tracking", "low-latency", "union"],
  ] as const) {
    await button(page, name).click();
    await expect(page.getByLabel("Policy", { exact: true })).toHaveValue(policy);
    await expect(execution).toContainText(policy);
    await expect(card(page, "Query plan")).toContainText(step);
    await expect(stat(execution, "Planning time")).toHaveText(/^[\d.]+ m?s$/);
  }
  await expect(box(planned(page), "car-1")).toContainText("pinned source, unpinned filter");
  await expect(box(planned(page), "mast-harbour")).toContainText("forward");
  await expect(execution.getByRole("list", { name: "Legend" })).toContainText("Unpinned");
});

test("another policy takes other routes", async ({ page }) => {
  await expect(box(network(page), "peering-point")).toContainText("in this plan");
  await page.getByLabel("Policy", { exact: true }).selectOption("high-throughput");
  await expect(box(planned(page), "carrier-core")).toBeAttached();
  await expect(box(network(page), "carrier-core")).toContainText("in this plan");
});

test("an error is underlined where it is, until it is mended", async ({ page }) => {
  const underlined = page.locator(".cm-lintRange-error");
  await write(page, "/* 🚗é */ SELECT vehicle,\n  sped FROM car_positions INTO live_map");
  await expect(underlined).toHaveText("sped");
  await expect(card(page, "Query").getByRole("alert")).toContainText("speed");

  await write(page, "SELECT vehicle FROM car_positions WHERE");
  await expect(underlined).toHaveText("WHERE");

  await write(page, "SELECT speed FROM car_positions INTO live_map");
  await expect(card(page, "Query plan")).toContainText("speed");
  await expect(underlined).toHaveCount(0);
  await editor(page).press("ControlOrMeta+Enter");
  await expect(box(planned(page), "scooter-1")).toHaveCount(0);
  await expect(box(planned(page), "car-1")).toBeAttached();

  await editor(page).clear();
  await expect(card(page, "Query plan")).toContainText("No query yet");
  await expect(button(page, "Submit")).toBeDisabled();
});

test("a node tells its load, and why each operator is there", async ({ page }) => {
  await inspect(planned(page), "car-1");
  await expect(inspector(page)).toContainText(/Slots\d of 6/);
  const filter = inspector(page).getByRole("listitem").filter({ hasText: "NOT rented" });
  await expect(filter).toContainText("first node of its route");
  await expect(filter).toContainText("non-blocking-near-source");
});

test("the plan downloads", async ({ page }) => {
  const plan = JSON.parse(await download(page, "json")) as { operators: { node: string }[] };
  expect(plan).toMatchObject({ format: 1, strategy: "low-latency", valid: true });
  const nodes = new Set(plan.operators.map(({ node }) => node));
  await expect(planned(page).getByRole("option")).toHaveCount(nodes.size);
  expect(await download(page, "svg")).toContain("<svg");

  const report = await download(page, "html");
  await page.goto("about:blank");
  await page.setViewportSize({ width: 360, height: 740 });
  await page.setContent(report);
  const brokenWords = await page.locator("th, td, dt").evaluateAll((cells) =>
    cells.flatMap(({ firstChild: text }) =>
      [...(text instanceof Text ? text.data : "").matchAll(/[a-z]+/gi)].flatMap(
        ({ 0: word, index }) => {
          const range = new Range();
          range.setStart(text as Text, index);
          range.setEnd(text as Text, index + word.length);
          return range.getClientRects().length > 1 ? [word] : [];
        },
      ),
    ),
  );
  expect(brokenWords).toEqual([]);
});

test("the keyboard alone places a query, walks its plan and fails a node", async ({ page }) => {
  const { keyboard } = page;
  async function tabTo(target: ReturnType<typeof planned>) {
    for (let tabs = 0; tabs < 30; tabs++) {
      await keyboard.press("Tab");
      if (await target.evaluate((element) => element.matches(":focus"))) break;
    }
    await expect(target).toBeFocused();
  }
  await tabTo(editor(page));
  await keyboard.press("ControlOrMeta+A");
  await keyboard.type("SELECT * FROM car_positions INTO live_map;");
  await tabTo(button(page, "Submit"));
  await keyboard.press("Enter");
  await expect(card(page, "Execution plan")).toContainText("placed");
  await expect(box(planned(page), "cloud")).toBeAttached();

  await tabTo(planned(page));
  for (let step = 0; step < 6; step++) await keyboard.press("ArrowRight");
  await keyboard.press("ArrowLeft");
  await keyboard.press("Enter");
  await expect(inspector(page)).toBeFocused();
  await expect(inspector(page)).toContainText("peering-point");
  await expect(button(page, "Fail node")).toBeVisible();
  await tabTo(button(page, "Fail node"));
  await keyboard.press("Enter");
  await expect(button(page, "Fail it")).toBeEnabled();
  await tabTo(button(page, "Fail it"));
  await keyboard.press("Enter");
  await expect(box(network(page), "peering-point")).toContainText("failed");
  await keyboard.press("Escape");
  await expect(inspector(page)).toHaveCount(0);
  await expect(planned(page)).toBeFocused();
});

test("a plan that no longer answers the editor says so, and cannot be downloaded", async ({
  page,
}) => {
  const execution = card(page, "Execution plan");
  await enter(field(page, "Selectivity"), "0.9");
  await expect(execution).toContainText("This plan is out of date");
  await expect(button(page, "Download")).toBeDisabled();
  await button(page, "Plan again").click();
  expect(await download(page, "json")).toMatch(/"selectivity": ?0.9/);

  const planned = page.waitForRequest(/placements$/);
  await page.request.post(new URL("/api/v1/queries", page.url()).href, {
    data: { query: "SELECT * FROM trips INTO invoices" },
  });
  await planned;
});

test("the streams stand beside the editor, and each measure is explained", async ({ page }) => {
  await expect(card(page, "Streams and sinks")).toContainText(
    /telemetry8 sources.*generate.*motor_celsius float32/,
  );
  await card(page, "Execution plan").getByText("What these figures mean").click();
  await expect(page.getByText("all rates can grow before a link is full")).toBeVisible();
});
