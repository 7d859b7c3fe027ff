import { expect } from "@playwright/test";
import { test } from "./coordinator.ts";
import {
  box,
  button,
  card,
  goTo,
  inspect,
  inspector,
  network,
  openDemo,
  planned,
  stat,
} from "./screen.ts";

test("a query reserves its slots until it is stopped", async ({ page, start }) => {
  await openDemo(page, await start(["demo"]));
  await button(page, "Submit").click();
  await expect(card(page, "Submitted queries").getByRole("listitem")).toContainText(
    /tracking.*placed/,
  );
  await expect(box(network(page), "car-1")).toContainText(/[1-6] of 6 slots reserved/);

  await button(page, "Stop tracking").click();
  await expect(card(page, "Submitted queries")).toContainText("Nothing is submitted");
  await expect(card(page, "Execution plan")).toContainText("No plan yet");
  await goTo(page, "Topology");
  await expect(stat(card(page, "Current topology"), "Slots reserved")).toHaveText("0");
});

test("a failed node is repaired around, also on another page that watches", async ({
  page,
  context,
  start,
}) => {
  const coordinator = await start(["demo"]);
  await openDemo(page, coordinator);
  await button(page, "Submit").click();
  const watcher = await context.newPage();
  await openDemo(watcher, coordinator);
  await button(card(watcher, "Submitted queries"), "tracking").click();
  await expect(box(planned(watcher), "peering-point")).toBeAttached();

  await inspect(planned(page), "peering-point");
  await button(page, "Fail node").click();
  for (const each of [page, watcher]) {
    await expect(card(each, "Submitted queries")).toContainText("Repaired: 8 sources rerouted");
    await expect(box(planned(each), "peering-point")).toHaveCount(0);
    await expect(box(planned(each), "cloud")).toBeAttached();
    await expect(box(network(each), "peering-point")).toContainText("failed");
  }
  await button(page, "Restore node").click();
  await expect(box(network(watcher), "peering-point")).not.toContainText("failed");

  await inspect(network(page), "cloud");
  await button(page, "Fail node").click();
  await expect(inspector(page).getByRole("alert")).toContainText("sink");
});

test("a query that is cut off waits with the reason, and resumes", async ({ page, start }) => {
  await openDemo(page, await start(["demo"]));
  await button(page, "Submit").click();
  for (const node of ["peering-point", "carrier-core", "tower"]) {
    await inspect(network(page), node);
    await button(page, "Fail node").click();
    await expect(button(page, "Restore node")).toBeVisible();
  }
  await expect(card(page, "Submitted queries")).toContainText(/waiting.*cloud/);
  await expect(card(page, "Execution plan")).toContainText("waits until it fits again");

  await button(page, "Submit").press("Enter");
  await expect(card(page, "Query").getByRole("alert")).toContainText("No valid placement");

  await button(page, "Restore node").click();
  await expect(card(page, "Submitted queries").getByRole("listitem")).toContainText("placed");
  await expect(box(planned(page), "tower")).toBeAttached();
});
