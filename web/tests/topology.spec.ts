import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { DEMO, ROOFTOPS, test } from "./coordinator.ts";
import {
  box,
  button,
  card,
  confirm,
  download,
  editor,
  enter,
  failNode,
  field,
  goTo,
  inspector,
  network,
  openDemo,
  pickFile,
  planned,
  row,
  upload,
  useTopology,
  write,
} from "./screen.ts";

test("an empty coordinator takes a topology, and keeps it when the next is bad", async ({
  page,
  start,
}, info) => {
  await page.goto((await start(["serve", "--data", info.outputPath("data")])).url);
  await expect(page.getByText("No topology yet")).toBeInViewport();

  await upload(page, "nodes.csv", "id,x,y\nsink,0,0\ngateway,10,0\ncamera,14,3\n");
  await expect(card(page, "Current topology")).toContainText("3 nodes");
  await pickFile(page, "bad.csv", "id,x,y\nsink,0,north\n");
  await expect(page.getByRole("alert")).toContainText("north");
  await expect(card(page, "Current topology")).toContainText("nodes.csv");

  await page.getByLabel("Find a node").fill(" CAM ");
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
  await page.goto((await start(DEMO)).url);
  await upload(page, "<s id=marked>.json", JSON.stringify(scenario));
  await expect(card(page, "Nodes").getByRole("rowheader")).toHaveText([sensor, hub, cloud]);
  await noMarkup();

  await goTo(page, "Plan");
  await write(page, sql);
  await page.getByLabel("Name", { exact: true }).fill("<q id=marked>");
  await button(page, "Submit").click();
  await expect(button(page, "Stop <q id=marked>")).toBeVisible();
  for (const id of [sensor, hub, cloud])
    await expect(box(network(page), id)).toContainText("in this plan");
  await expect(card(page, "Query plan")).toContainText("DELETE FROM queries</i>");
  expect(await download(page, "json")).toContain(JSON.stringify(hub));

  // Of three nodes in a row, the hub is at the centre.
  await planned(page).click();
  await expect(inspector(page).getByRole("heading", { level: 2 })).toHaveText(hub);
  await failNode(page);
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

test("an upload is previewed with its options, and changes nothing until it is confirmed", async ({
  page,
  start,
}) => {
  await openDemo(page, await start(DEMO));
  await goTo(page, "Topology");
  await field(page, "Find a node").fill("scooter");
  await pickFile(page, "wires.csv.gz", gzipSync("from;to;delay\na;b;1,5\nb;c;2\nd;b;4\n"));
  const preview = card(page, "Preview");
  await expect(preview).toContainText("These rows are read as pings");
  await expect(preview).toContainText("It has no sink");
  await expect(button(page, "Replace the topology")).toBeDisabled();
  await button(page, "Only these links exist").click();
  await field(page, "Unit of latencies").selectOption("s");
  await enter(field(page, "Sink"), "c");
  await expect(row(preview, "a → b")).toContainText("1,500 ms");
  await expect(card(page, "Current topology")).toContainText("ride-sharing");
  await useTopology(page);
  await expect(card(page, "Nodes").getByRole("rowheader")).toHaveCount(4);

  await goTo(page, "Plan");
  await expect(card(page, "Query plan")).toContainText("No query yet");
  await goTo(page, "Tree map");
  await expect(page.getByText("each ring is one hop")).toBeVisible();
  expect(await download(page, "csv")).toMatch(/\na,b,/);

  await pickFile(page, "next.csv", "host,east,north\nsink,0,0\nz,3,4\n");
  await expect(field(page, "Sink")).toHaveValue("");
  await expect(preview.getByRole("alert")).toContainText("no x column");
  await preview.getByText("Columns", { exact: true }).click();
  await enter(field(page, "Column of x"), "east");
  await enter(field(page, "Column of y"), "north");
  await useTopology(page);
  await expect(card(page, "Current topology")).toContainText("next.csv · 2 nodes");
});

test("a scenario that names a sink's file is planned, and not run", async ({ page, start }) => {
  await openDemo(page, await start(DEMO));
  const scenario = readFileSync(ROOFTOPS, "utf8").replace(
    "node: cloud }",
    "node: cloud, file: out.csv }",
  );
  await upload(page, "rooftops.yaml", scenario);
  await goTo(page, "Plan");
  await expect(editor(page)).toContainText("FROM air");
  await button(page, "Submit").click();
  await button(page, "See its results").click();
  await expect(card(page, "Execution")).toContainText("only for planning");
});

test("nodes and links are added, changed and removed, and the topology downloads", async ({
  page,
  start,
}) => {
  await openDemo(page, await start(DEMO));
  await goTo(page, "Topology");
  const adding = card(page, "Change the topology");
  await adding.getByText("Add a node").click();
  for (const [label, text] of Object.entries({ Id: "bus", x: "5", y: "70", "Sends to": "tower" }))
    await enter(field(adding, label), text);
  await field(adding, "Source of").selectOption("trips");
  await button(page, "Add node").click();
  await adding.getByText("Add a node").click();
  await adding.getByText("Add a link").click();
  await enter(field(adding, "From"), "bus");
  await enter(field(adding, "To"), "cloud");
  await button(page, "Add link").click();

  await button(card(page, "Nodes"), "bus").click();
  await inspector(page).getByText("Change this node").click();
  await enter(field(inspector(page), "Slots"), "-3");
  await button(page, "Save node").click();
  await expect(inspector(page).getByRole("alert")).toContainText("-3");
  await enter(field(inspector(page), "Slots"), "9");
  await button(page, "Save node").click();
  await expect(row(card(page, "Nodes"), "bus")).toContainText("0 of 9");
  await inspector(page).getByText("Its links").click();
  await button(page, "bus → cloud").click();
  await enter(field(inspector(page), "Latency, ms"), "77");
  await button(page, "Save link").click();
  await button(page, "bus → tower").click();
  await button(page, "bus → cloud").click();
  await confirm(page, "Remove link", "Remove it");
  await expect(button(page, "bus → tower")).toHaveCount(0);

  const file = await download(page, "yaml", "topology.yaml");
  expect(file.match(/from: bus.*/g)).toEqual([expect.stringMatching(/to: cloud, latency_ms: 77/)]);
  await confirm(page, "Remove node", "Remove it");
  await expect(card(page, "Current topology")).toContainText("22 nodes");
  await upload(page, "again.yaml", file);
  await expect(row(card(page, "Nodes"), "bus")).toContainText("0 of 9");
});
