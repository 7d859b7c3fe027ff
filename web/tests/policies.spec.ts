import { expect } from "@playwright/test";
import { DEMO, test } from "./coordinator.ts";
import { button, card, confirm, field, goTo, openDemo } from "./screen.ts";

test.beforeEach(async ({ page, start }) => openDemo(page, await start(DEMO)));

test("policies and strategies stand side by side, with the best marked", async ({ page }) => {
  const row = (name: string) => page.getByRole("row").filter({ has: button(page, name) });
  const meanLatency = (name: string) => row(name).getByRole("cell").first();
  await button(page, "Compare").click();
  await expect(meanLatency("low-latency")).toHaveText("★ 11.6 ms");
  await expect(meanLatency("high-throughput")).toHaveText(/^[\d.]+ ms$/);

  await button(page, "Energy").click();
  await button(page, "Energy").click();
  await expect(page.getByRole("rowheader").first()).toHaveText("min-energy");

  await button(row("min-energy"), "min-energy").click();
  await expect(card(page, "Execution plan")).toContainText("min-energy");

  await goTo(page, "Compare");
  await page.getByLabel("What to compare on").selectOption("tree");
  await expect(meanLatency("wedge")).toContainText("ms");
  await button(page.getByRole("group", { name: "Policies and strategies" }), "direct").click();
  await expect(row("direct")).toHaveCount(0);
  await expect(row("nemo-sgd")).toBeVisible();
});

test("a policy is composed from rules in an order, and used", async ({ page }) => {
  await goTo(page, "Policies");
  await page.getByRole("radio", { name: "widest" }).check();
  await page.getByRole("checkbox", { name: "replicate", exact: true }).check();
  await page.getByRole("checkbox", { name: "non-blocking-near-sink" }).check();
  await button(page, "Move non-blocking-near-sink up").press("Enter");
  await page.getByLabel("Name", { exact: true }).fill("low-latency");
  await button(page, "Save policy").click();
  await expect(page.getByRole("alert")).toContainText("low-latency");

  await page.getByLabel("Name", { exact: true }).fill("wide-late");
  await page.getByLabel("Description").fill("<b>Wide</b> & late");
  await button(page, "Save policy").click();
  const listed = card(page, "Policies").getByRole("listitem").filter({ hasText: "wide-late" });
  await expect(listed).toContainText("<b>Wide</b> & late");
  await expect(listed).toContainText(/widest.*non-blocking-near-sink.*replicate/);

  await button(page, "Use wide-late").click();
  await expect(page.getByLabel("Policy", { exact: true })).toHaveValue("wide-late");
  await expect(card(page, "Execution plan")).toContainText("wide-late");
});

test("one's own policy is changed and deleted, and the order of its rules counts", async ({
  page,
}) => {
  await goTo(page, "Policies");
  for (const [name, rules] of [
    ["first", ["share-operators", "replicate"]],
    ["second", ["replicate", "share-operators"]],
  ] as const) {
    await page.getByRole("radio", { name: "widest" }).check();
    for (const rule of rules) await page.getByRole("checkbox", { name: rule, exact: true }).check();
    await field(page, "Name").fill(name);
    await button(page, "Save policy").click();
    await expect(page.getByText(`Saved. ${name}`)).toBeVisible();
  }
  await button(page, "Change first").click();
  await field(page, "Objective").selectOption("network");
  await field(page, "Name").fill("renamed");
  await button(page, "Save policy").click();
  const policies = card(page, "Policies");
  await expect(policies.getByRole("listitem").filter({ hasText: "renamed" })).toContainText(
    "least network",
  );
  await expect(button(page, "Use first")).toHaveCount(0);

  await confirm(page, "Delete second", "Delete the policy");
  await expect(button(page, "Use second")).toHaveCount(0);

  await button(page, "Use renamed").click();
  await button(page, "Submit").click();
  await expect(card(page, "Submitted queries")).toContainText("renamed");
  await goTo(page, "Policies");
  await confirm(page, "Delete renamed", "Delete the policy");
  await expect(policies.getByRole("alert")).toContainText("tracking");
});
