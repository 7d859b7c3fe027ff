import { expect } from "@playwright/test";
import { test } from "./coordinator.ts";
import { button, card, goTo, openDemo } from "./screen.ts";

test.beforeEach(async ({ page, start }) => openDemo(page, await start(["demo"])));

test("policies and strategies stand side by side, with the best marked", async ({ page }) => {
  const row = (name: string) => page.getByRole("row").filter({ has: button(page, name) });
  const meanLatency = (name: string) => row(name).getByRole("cell").first();
  await button(page, "Compare").click();
  await expect(meanLatency("low-latency")).toHaveText("★ 11.6 ms");
  await expect(meanLatency("high-throughput")).toHaveText(/^[\d.]+ ms$/);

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
  await page.getByLabel("Name").fill("low-latency");
  await button(page, "Save policy").click();
  await expect(page.getByRole("alert")).toContainText("low-latency");

  await page.getByLabel("Name").fill("wide-late");
  await page.getByLabel("Description").fill("<b>Wide</b> & late");
  await button(page, "Save policy").click();
  const listed = card(page, "Policies").getByRole("listitem").filter({ hasText: "wide-late" });
  await expect(listed).toContainText("<b>Wide</b> & late");
  await expect(listed).toContainText(/widest.*non-blocking-near-sink.*replicate/);

  await button(page, "Use wide-late").click();
  await expect(page.getByLabel("Policy", { exact: true })).toHaveValue("wide-late");
  await expect(card(page, "Execution plan")).toContainText("wide-late");
});
