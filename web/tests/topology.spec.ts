import { expect, type Route } from "@playwright/test";
import { generate, test } from "./coordinator.ts";
import {
  box,
  button,
  card,
  download,
  goTo,
  inspector,
  inView,
  network,
  planned,
  stat,
  upload,
  write,
} from "./screen.ts";

test("an empty coordinator takes a topology, and keeps it when the next is bad", async ({
  page,
  start,
}, info) => {
  await page.goto((await start(["serve", "--data", info.outputPath("data")])).url);
  await expect(card(page, "Topology")).toContainText("No topology yet");

  await upload(page, "nodes.csv", "id,x,y\nsink,0,0\ngateway,10,0\ncamera,14,3\n");
  await expect(card(page, "Current topology")).toContainText("3 nodes");
  await upload(page, "bad.csv", "id,x,y\nsink,0,north\n");
  await expect(page.getByRole("alert")).toContainText("north");
  await expect(card(page, "Current topology")).toContainText("nodes.csv");

  await page.getByLabel("Find a node").fill("cam");
  await expect(card(page, "Nodes").getByRole("rowheader")).toHaveText(["camera"]);
  await button(page, "camera").click();
  await expect(inspector(page)).toContainText("No operator is placed here");
});

test("HTML, quotes and SQL in names and queries stay text", async ({ page, start }) => {
  const [sensor, hub, cloud] = [
    "<b id=marked>a</b>",
    `"hub" & 'co'/?#%2F\\`,
    "x'); DROP TABLE nodes;--",
  ];
  const sql = "SELECT * FROM notes WHERE body = '<i id=marked>''; DELETE FROM queries</i>'";
  const scenario = {
    nodes: [sensor, hub, cloud].map((id, x) => ({ id, x, y: 0, tier: "<u id=marked>" })),
    links: [
      { from: sensor, to: hub },
      { from: hub, to: cloud },
    ],
    streams: [
      { name: "notes", schema: [{ name: "body", type: "varsized" }], sources: [{ node: sensor }] },
    ],
    sinks: [{ name: "out", node: cloud }],
  };
  const noMarkup = () => expect(page.locator("#marked")).toHaveCount(0);
  await page.goto((await start(["demo"])).url);
  await upload(page, "<s id=marked>.json", JSON.stringify(scenario));
  await expect(card(page, "Nodes").getByRole("rowheader")).toHaveText([sensor, hub, cloud]);
  await noMarkup();

  await goTo(page, "Plan");
  await write(page, sql);
  await page.getByLabel("Name").fill("<q id=marked>");
  await button(page, "Submit").click();
  await expect(button(page, "Stop <q id=marked>")).toBeVisible();
  for (const id of [sensor, hub, cloud])
    await expect(box(network(page), id)).toContainText("in this plan");
  await expect(card(page, "Query plan")).toContainText("DELETE FROM queries</i>");
  expect(await download(page, "json")).toContain(JSON.stringify(hub));

  // Of three nodes in a row, the hub is at the centre.
  await planned(page).click();
  await expect(inspector(page).getByRole("heading")).toHaveText(hub);
  await button(page, "Fail node").click();
  await expect(card(page, "Submitted queries")).toContainText("waiting");
  await noMarkup();
  await button(page, "Restore node").click();
  await expect(card(page, "Submitted queries")).toContainText("placed");

  await goTo(page, "Compare");
  await expect(card(page, "Workload")).toContainText(sql);
  await noMarkup();
  await goTo(page, "Tree map");
  await page.getByText("3 nodes in view").click();
  await expect(button(page, sensor)).toBeVisible();
  await noMarkup();
});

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
