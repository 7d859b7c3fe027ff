import { expect } from "@playwright/test";
import { DEMO, test } from "./coordinator.ts";
import {
  button,
  card,
  editor,
  enter,
  field,
  goTo,
  inspect,
  inspector,
  openDemo,
  planned,
  write,
} from "./screen.ts";

const OWN = "SELECT customer FROM trips WHERE metres > 100 /* 50% & #1? */ INTO invoices";

test.beforeEach(async ({ page, start }) => openDemo(page, await start(DEMO)));

test("the address holds the query, its settings, the plan and the node", async ({
  page,
  context,
}) => {
  await write(page, OWN);
  await enter(field(page, "Selectivity"), "0.25");
  await field(page, "Policy").selectOption("min-energy");
  await expect(card(page, "Execution plan")).toContainText("min-energy");
  await inspect(planned(page), "tower");
  const other = await context.newPage();
  await Promise.all([other.goto(page.url()), page.reload()]);
  for (const each of [page, other]) {
    await expect(editor(each)).toHaveText(OWN);
    await expect(field(each, "Selectivity")).toHaveValue("0.25");
    await expect(card(each, "Execution plan")).toContainText("min-energy");
    await expect(inspector(each)).toContainText(/tower.*preview/);
  }

  await page.keyboard.press("Escape");
  await button(page, "Submit").click();
  await expect(card(page, "Execution plan")).toContainText("placed");
  await page.reload();
  await expect(card(page, "Execution plan")).toContainText("placed");
  await expect(button(page, "See its results")).toBeVisible();
});

test("a draft and its undo outlast another page and an example", async ({ page }) => {
  await goTo(page, "Policies");
  await goTo(page, "Plan");
  await button(page, "billing").click();
  await editor(page).press("Space");
  await expect(field(page, "Selectivity")).toHaveValue("0.05");
  await write(page, OWN);
  await expect(field(page, "Name")).toHaveValue("");
  await expect(field(page, "Selectivity")).toHaveValue("");
  await field(page, "Name").fill("mine");
  await page.goBack();
  await goTo(page, "Plan");
  await expect(editor(page)).toHaveText(OWN);
  await button(page, "health").click();
  await editor(page).press("ControlOrMeta+Z");
  await expect(editor(page)).toHaveText(OWN);
  await expect(field(page, "Name")).toHaveValue("mine");
  await editor(page).press("ControlOrMeta+Z");
  await expect(editor(page)).toContainText("AS cents");

  await button(page, "health").click();
  await page.reload();
  await button(page, "Your draft").click();
  await expect(editor(page)).toHaveText(OWN);
});

test("Enter starts a line, unless a completion was picked", async ({ page }) => {
  const { keyboard } = page;
  await editor(page).press("ControlOrMeta+A");
  await keyboard.type("SELECT motor_celsius AS heat", { delay: 10 });
  await expect(page.getByRole("option", { name: "heartbeats" })).toBeVisible();
  // The editor takes no key for a list that has only just opened.
  await page.waitForTimeout(200);
  await keyboard.type("\nFROM telem", { delay: 10 });
  await expect(page.getByRole("option", { name: "telemetry", exact: true })).toBeVisible();
  await page.waitForTimeout(200);
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await expect(editor(page).locator(".cm-line")).toHaveText([
    "SELECT motor_celsius AS heat",
    "FROM telemetry",
  ]);
});
