import { expect } from "@playwright/test";
import { test } from "./coordinator.ts";
import { box, button, card, download, goTo, openDemo, planned } from "./screen.ts";

test("the page asks for the token, and then works with it", async ({ page, start }) => {
  const token = "a-token-only-for-this-test";
  await page.goto((await start(["demo", "--token", token])).url);
  const field = page.getByLabel("Token", { exact: true });
  await field.fill("mistyped");
  await field.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("That token was not accepted.");
  await field.fill(token);
  await field.press("Enter");
  await button(page, "Submit").click();
  await expect(card(page, "Submitted queries")).toContainText("placed");

  await page.reload();
  await expect(box(planned(page), "cloud")).toBeAttached();
  expect(await download(page, "dot")).toContain("digraph");
});

test("the page says when the coordinator is gone, and catches up when it is back", async ({
  page,
  start,
}) => {
  const first = await start(["demo"]);
  await openDemo(page, first);
  await button(page, "Submit").click();
  await expect(card(page, "Submitted queries")).toContainText("placed");
  await first.stop();
  await expect(page.getByText("this page may be out of date")).toBeVisible();

  await start(["demo"], new URL(first.url).host);
  await expect(card(page, "Submitted queries")).toContainText("Nothing is submitted");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("every page fits a phone, and loads only from the coordinator", async ({ page, start }) => {
  const coordinator = await start(["demo"]);
  const origins = new Set<string>();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  await page.setViewportSize({ width: 360, height: 740 });
  await page.emulateMedia({ colorScheme: "dark" });
  await openDemo(page, coordinator);
  for (const [name, loaded] of [
    ["Results", "Nothing is submitted"],
    ["Workers", "No worker has reported"],
    ["Compare", "marks the best"],
    ["Tree map", "22 nodes in view"],
    ["Policies", "Compose a policy"],
    ["Topology", "scooter-4"],
    ["Plan", "Planning time"],
  ] as const) {
    await goTo(page, name);
    await expect(page.getByText(loaded)).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(360);
  }
  expect([...origins]).toEqual([coordinator.url]);
});
