import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { DEMO, ROOFTOPS, test } from "./coordinator.ts";
import { button, card, goTo, inspector, pickFile } from "./screen.ts";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const LOADED = {
  Results: "newest first",
  Workers: "Link latency",
  Compare: "marks the best",
  "Tree map": "4 nodes in view",
  Policies: "Compose a policy",
  Topology: "Slots reserved",
  Plan: "Pinned",
};

async function expectAccessible(page: Page, what: string) {
  await expect(page.locator(".spinner, .stale")).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(
    grave.map(({ id, nodes }) => `${id}: ${nodes[0]?.html ?? ""}`),
    what,
  ).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth), what).toBe(
    page.viewportSize()?.width,
  );
}

for (const [device, options] of Object.entries({
  "a laptop": {},
  "a dark phone": { ...PHONE, colorScheme: "dark" as const },
})) {
  test.describe(device, () => {
    test.use(options);
    test("every page is accessible, fits, and loads only from the coordinator", async ({
      page,
      start,
    }) => {
      const { url } = await start(["run", ROOFTOPS]);
      const origins = new Set<string>();
      page.on("request", (request) => origins.add(new URL(request.url()).origin));
      await page.goto(url);
      for (const [name, loaded] of Object.entries(LOADED)) {
        await goTo(page, name);
        await expect(page.getByText(loaded).first()).toBeVisible();
        await expectAccessible(page, name);
      }
      await pickFile(page, "pings.csv", "from,to,rtt\na,b,1\nb,c,2\n");
      await button(card(page, "Nodes"), "hub").click();
      await expect(card(page, "Preview")).toContainText("3 nodes");
      await expect(inspector(page)).toContainText("alive");
      await expectAccessible(page, "a preview and a node");
      await button(page, "Fail node").click();
      await expect(button(page, "Fail it")).toBeEnabled();
      await expectAccessible(page, "a question");
      expect([...origins]).toEqual([url]);
    });
  });
}

test.describe("a phone", () => {
  test.use(PHONE);

  test("a plan is whole and legible, and a swipe on it scrolls the page", async ({
    page,
    start,
  }) => {
    await page.goto((await start(DEMO)).url);
    const plan = page.getByRole("list", { name: "Nodes of the plan" });
    await expect(plan.getByRole("listitem")).toHaveCount(15);
    await plan.scrollIntoViewIfNeeded();
    const before = await page.evaluate(() => scrollY);
    const touches = await page.context().newCDPSession(page);
    await touches.send("Input.dispatchTouchEvent", {
      type: "touchStart",
      touchPoints: [{ x: 300, y: 450 }],
    });
    for (const y of [420, 350, 250])
      await touches.send("Input.dispatchTouchEvent", {
        type: "touchMove",
        touchPoints: [{ x: 300, y }],
      });
    await touches.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(before + 100);
  });

  test("a second tap where the first has opened a node fails nothing", async ({ page, start }) => {
    const { url } = await start(DEMO);
    await page.goto(`${url}/#map?node=tower`);
    const { x = 0, y = 0 } = (await button(page, "Fail node").boundingBox()) ?? {};
    await expect(async () => {
      await page.touchscreen.tap(x + 20, y + 10);
      await expect(page.getByRole("dialog")).toBeVisible({ timeout: 500 });
    }).toPass();
    await page.touchscreen.tap(x + 20, y + 10);
    await button(page, "Cancel").tap();
    expect(await (await page.request.get(`${url}/api/v1/topology`)).json()).toMatchObject({
      failed: [],
    });
  });
});
