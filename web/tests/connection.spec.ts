import { expect } from "@playwright/test";
import { DEMO, test } from "./coordinator.ts";
import { box, button, card, download, openDemo, planned } from "./screen.ts";

test("the page asks for the token, and then works with it", async ({ page, start }) => {
  const token = "a-token-only-for-this-test";
  await page.goto((await start([...DEMO, "--token", token])).url);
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
  const first = await start(DEMO);
  await openDemo(page, first);
  await button(page, "Submit").click();
  await expect(card(page, "Submitted queries")).toContainText("placed");
  await first.stop();
  await expect(page.getByText("this page may be out of date")).toBeVisible();

  await start(DEMO, new URL(first.url).host);
  await expect(card(page, "Submitted queries")).toContainText("Nothing is submitted");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a frozen coordinator does not pass for a live one", async ({ page, start }) => {
  const coordinator = await start(DEMO);
  await openDemo(page, coordinator);
  coordinator.child.kill("SIGSTOP");
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await expect(page.getByRole("banner")).not.toContainText("Live");
  coordinator.child.kill("SIGCONT");
  await expect(page.getByRole("banner")).toContainText("Live");
});
