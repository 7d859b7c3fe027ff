import { expect } from "@playwright/test";
import { DEMO, test } from "./coordinator.ts";
import {
  box,
  button,
  card,
  confirm,
  failNode,
  field,
  goTo,
  inspect,
  inspector,
  network,
  openDemo,
  planned,
  stat,
  upload,
} from "./screen.ts";

test("a query reserves its slots until it is stopped", async ({ page, start }) => {
  await openDemo(page, await start(DEMO));
  await button(page, "Submit").click();
  await expect(card(page, "Submitted queries").getByRole("listitem")).toContainText(
    /tracking.*placed/,
  );
  await expect(box(network(page), "car-1")).toContainText(/[1-6] of 6 slots reserved/);

  await confirm(page, "Stop tracking", "Stop the query");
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
  const coordinator = await start(DEMO);
  await openDemo(page, coordinator);
  await button(page, "Submit").click();
  const watcher = await context.newPage();
  await openDemo(watcher, coordinator);
  await button(card(watcher, "Submitted queries"), "tracking").click();
  await expect(box(planned(watcher), "peering-point")).toBeAttached();

  await inspect(planned(page), "peering-point");
  await failNode(page);
  for (const each of [page, watcher]) {
    await expect(card(each, "Submitted queries")).toContainText("Last repair: 8 sources rerouted");
    await expect(box(planned(each), "peering-point")).toHaveCount(0);
    await expect(box(planned(each), "cloud")).toBeAttached();
    await expect(box(network(each), "peering-point")).toContainText("failed");
  }
  await button(page, "Restore node").click();
  await expect(box(network(watcher), "peering-point")).not.toContainText("failed");

  await inspect(network(page), "cloud");
  await failNode(page);
  await expect(inspector(page).getByRole("alert")).toContainText("sink");
});

test("a query that is cut off waits with the reason, and resumes", async ({ page, start }) => {
  await openDemo(page, await start(DEMO));
  await button(page, "Submit").click();
  for (const node of ["peering-point", "carrier-core", "tower"]) {
    await inspect(network(page), node);
    await failNode(page);
    await expect(button(page, "Restore node")).toBeVisible();
  }
  await expect(card(page, "Submitted queries")).toContainText(/waiting.*cloud/);
  await expect(card(page, "Execution plan")).toContainText("waits until it fits again");

  await field(page, "Name").fill("another");
  await button(page, "Submit").press("Enter");
  await expect(card(page, "Query").getByRole("alert")).toContainText("No valid placement");

  await button(page, "Restore node").click();
  await expect(card(page, "Submitted queries").getByRole("listitem")).toContainText("placed");
  await button(card(page, "Submitted queries"), "tracking").click();
  await expect(box(planned(page), "tower")).toBeAttached();

  await inspect(network(page), "peering-point");
  await button(page, "Restore node").click();
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: /Move to a plan that is .* ms faster/ }).click();
  await expect(box(planned(page), "peering-point")).toBeAttached();
});

test("a double click submits one query, and stops none unasked", async ({ page, start }) => {
  await openDemo(page, await start(DEMO));
  const listed = card(page, "Submitted queries").getByRole("listitem");
  await button(page, "Submit").dblclick({ delay: 150 });
  await expect(listed).toHaveCount(1);
  await confirm(page, "Submit", "Cancel");
  await button(card(page, "Query"), "billing").click();
  await button(page, "Submit").click();
  await expect(listed).toHaveCount(2);

  await button(page, "Stop tracking").dblclick({ delay: 150 });
  await expect(listed).toHaveCount(2);
  await button(page, "Stop the query").dblclick({ delay: 150 });
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect(listed).toHaveText([/billing/]);
});

test("a submitted query opens with its settings, and can be updated", async ({ page, start }) => {
  await openDemo(page, await start(DEMO));
  await button(page, "batteries").click();
  await page.getByText("Objective, rules and missing sources").click();
  await field(page, "Without a source, windows").selectOption("revise");
  await button(page, "Submit").click();
  const submitted = card(page, "Submitted queries");
  await expect(submitted).toContainText("revises its windows");

  // The preview of another query does not hide what runs on a node.
  await button(card(page, "Query"), "tracking").click();
  await inspect(network(page), "tower");
  await expect(inspector(page).getByRole("list", { name: "Operators" })).toContainText("batteries");
  await page.keyboard.press("Escape");

  await button(submitted, "batteries").click();
  await expect(field(page, "Selectivity")).toHaveValue("0.1");
  await field(page, "Objective").selectOption("network");
  await confirm(page, "Update batteries", "Update the query");
  await expect(submitted.getByRole("listitem")).toHaveText([/least network/]);

  await inspect(network(page), "car-1");
  await failNode(page);
  await expect(card(page, "Execution plan").locator(".notice.warn").first()).toHaveText(
    "Its results lack the rows of car-1, which has failed.",
  );
  await expect(page.locator(".notice.good")).toHaveCount(0);
});

test("queries that share operators say so", async ({ page, start }) => {
  await openDemo(page, await start(DEMO));
  await button(page, "statistics").click();
  await field(page, "Policy").selectOption("shared-tree");
  for (const name of ["one", "other"]) {
    await field(page, "Name").fill(name);
    await button(page, "Submit").click();
    await expect(button(page, `Stop ${name}`)).toBeVisible();
  }
  await expect(card(page, "Submitted queries")).toContainText("shares operators with one");
});

test("a step that fits no node is drawn in parts, each with its share", async ({ page, start }) => {
  await page.goto((await start(["serve", "--data", test.info().outputPath("data")])).url);
  await upload(
    page,
    "parts.yaml",
    `
nodes:
  - {id: east, slots: 0}
  - {id: west, slots: 0}
  - {id: a, capacity: 150}
  - {id: b, capacity: 150}
  - {id: cloud, capacity: 150}
links:
  - {from: east, to: a}
  - {from: east, to: b}
  - {from: west, to: a}
  - {from: west, to: b}
  - {from: a, to: cloud}
  - {from: b, to: cloud}
streams:
  - {name: l, schema: [ts, {name: k, type: uint64, distinct: 10000}], sources: [{node: east, rate: 100}]}
  - {name: r, schema: [at, {name: j, type: uint64, distinct: 10000}], sources: [{node: west, rate: 100}]}
sinks: [{name: out, node: cloud}]
query: SELECT k FROM l JOIN r ON k = j WINDOW TUMBLING(ts, at, SIZE 1 SEC) INTO out
`,
  );
  await goTo(page, "Plan");
  await expect(planned(page).getByRole("option").filter({ hasText: "join part" })).toHaveCount(2);
  await inspect(planned(page), "a");
  await expect(inspector(page)).toContainText("a part, with 50% of the step's rows");
});
