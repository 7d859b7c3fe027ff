import { expect, type Route } from "@playwright/test";
import { DEMO, generate, test } from "./coordinator.ts";
import {
  button,
  card,
  download,
  enter,
  failNode,
  field,
  goTo,
  inspector,
  inView,
  stat,
  upload,
} from "./screen.ts";

test("the map of a large tree comes in levels of detail", async ({ page, start }, info) => {
  const nodes = generate(5000, info.outputPath("nodes.csv"));
  const { url } = await start(["serve", nodes, "--data", info.outputPath("data")]);
  const first = page.waitForResponse(/\/map\?/);
  await page.goto(`${url}/#map`);
  const detail = (await (await first).json()) as { nodes: unknown[] };
  expect(detail.nodes.length).toBeLessThanOrEqual(1000);
  expect(await inView(page)).toBe(5000);
  await expect(page.getByRole("img", { name: "Histogram" })).toBeVisible();
  await expect(stat(card(page, "Latency distribution"), "p99 latency")).toContainText("ms");

  const map = page.getByRole("application");
  const picture = () =>
    map.locator("canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
  await map.hover();
  await page.mouse.wheel(0, -500);
  await expect.poll(() => inView(page)).toBeLessThan(5000);
  await map.press("0");
  await expect.poll(() => inView(page)).toBe(5000);
  for (let step = 0; step < 9; step++) await map.press("ArrowLeft");
  await expect.poll(() => inView(page)).toBeLessThan(5000);

  // With the server's answer held back, a drag still moves what is there.
  const held: Route[] = [];
  await page.route(/\/map\?/, (route) => void held.push(route));
  const before = await picture();
  await page.mouse.down();
  await page.mouse.move(300, 300, { steps: 4 });
  await page.mouse.up();
  await expect.poll(async () => (await picture()) === before).toBe(false);
  await expect.poll(() => held.length).toBe(1);
  await page.unrouteAll();

  await button(page, "Fit").click();
  await expect.poll(() => inView(page)).toBe(5000);
  await page.getByText("nodes in view").press("Enter");
  await button(page, "sink").press("Enter");
  await expect(inspector(page)).toContainText("sink at depth 0");
});

test("a node is found with its route, and its failure moves few others", async ({
  page,
  start,
}, info) => {
  const nodes = generate(2000, info.outputPath("nodes.csv"));
  const { url } = await start(["serve", nodes, "--data", info.outputPath("data")]);
  await page.goto(`${url}/#map`);
  const parents = async () =>
    new Map(
      (await download(page, "csv"))
        .split("\n")
        .map((line) => line.split(",", 2) as [string, string]),
    );
  const before = await parents();
  const senders = new Set(before.values());
  const [leaf = "", parent = ""] =
    [...before].find(
      ([node, to]) => node.startsWith("n1") && !senders.has(node) && to !== "sink",
    ) ?? [];

  await goTo(page, "Topology");
  await field(page, "Find a node").fill(` ${leaf.toUpperCase()}`);
  await button(card(page, "Nodes"), leaf).click();
  await button(page, "Show on the map").click();
  await expect(inspector(page).getByRole("group", { name: "Route" })).toHaveText(
    new RegExp(`${parent} →.* sink`),
  );
  await failNode(page);
  await expect(card(page, "Tree")).toContainText("Repaired after a change");
  await page.keyboard.press("Escape");
  const moved = [...(await parents())].filter(([node, to]) => before.get(node) !== to);
  expect(moved.length).toBeLessThan(20);
  const repaired = await parents();
  await page.reload();
  expect(await parents()).toEqual(repaired);

  await field(page, "Find a node").fill(parent.toUpperCase());
  await page.keyboard.press("Enter");
  await expect(inspector(page).getByRole("heading", { level: 2 })).toHaveText(parent);
});

test("a tree takes limits, keeps them in the address, and downloads only once it is placed", async ({
  page,
  start,
}, info) => {
  const nodes = generate(500, info.outputPath("nodes.csv"));
  const { url } = await start(["serve", nodes, "--data", info.outputPath("data")]);
  await page.goto(`${url}/#map`);
  const depth = stat(card(page, "Tree"), "Depth");
  expect(Number(await depth.innerText())).toBeGreaterThan(2);
  await page.getByText("Limits and rules").click();
  await enter(field(page, "Depth"), "1");
  await expect(page.getByRole("alert")).toContainText("“Depth”");
  await expect(page.getByRole("alert")).not.toContainText("--max-depth");
  await enter(field(page, "Depth"), "2");
  await expect(depth).toHaveText("2");
  await page.reload();
  await expect(depth).toHaveText("2");

  const held: Route[] = [];
  await page.route(/placements$/, (route) => void held.push(route));
  await field(page, "Strategy").selectOption("direct");
  await expect(button(page, "Download")).toBeDisabled();
  await expect.poll(() => held.length).toBe(1);
  await held[0]?.continue();
  expect(JSON.parse(await download(page, "json"))).toMatchObject({ strategy: "direct" });
});

test("the map fits another extent", async ({ page, start }) => {
  const { url } = await start(DEMO);
  await page.goto(url);
  await upload(page, "near.csv", "id,x,y\nsink,0,0\na,1,1\nb,0,1\n");
  await goTo(page, "Tree map");
  await expect.poll(() => inView(page)).toBe(3);
  await page.getByRole("application").press("+");
  await expect.poll(() => inView(page)).toBeLessThan(3);
  await page.request.post(`${url}/api/v1/topology/changes`, {
    data: [{ op: "add-node", id: "far", x: 900, y: 900 }],
  });
  await expect.poll(() => inView(page)).toBe(4);
});
