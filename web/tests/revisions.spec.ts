import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { expect } from "@playwright/test";
import { test } from "./coordinator.ts";
import { button, card, download, field, openDemo, stat } from "./screen.ts";

test.use({ timezoneId: "UTC" });

test("a query over TCP says why it is stuck, and shows the window that a late row revises", async ({
  page,
  start,
  work,
}, info) => {
  const server = createServer().listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const connection = once(server, "connection") as Promise<[Socket]>;
  const scenario = info.outputPath("meter.yaml");
  writeFileSync(
    scenario,
    `
nodes: [meter, cloud]
links: [{from: meter, to: cloud}]
streams:
  - name: power
    schema: [{name: ts, type: timestamp}, {name: watts, type: int64}]
    sources: [{node: meter, tcp: "${address}", lateness_ms: 0}]
sinks: [{name: out, node: cloud, file: out.csv}]
query: SELECT start, SUM(watts) AS _time FROM power WINDOW TUMBLING(ts, SIZE 1 SEC) INTO out
`,
  );
  const coordinator = await start(["serve", scenario, "--data", info.outputPath("data")]);
  for (const node of ["meter", "cloud"]) work(coordinator.url, node);
  await openDemo(page, coordinator);
  await expect(card(page, "Streams and sinks")).toContainText(/power.*tcp.*sink on cloud · file/);
  await page.getByText("Objective, rules and missing sources").click();
  await field(page, "Without a source, windows").selectOption("revise");
  await button(page, "Submit").click();
  await button(page, "See its results").click();

  const [meter] = await connection;
  meter.on("error", () => meter.destroy());
  const execution = card(page, "Execution");
  meter.write("noon,5\nnight,1\n");
  await expect(execution).toContainText(/It is stuck.*meter.*did not fit the schema/);

  const rows = card(page, "Results").locator("tbody tr");
  meter.write("2020-01-01T00:00:00Z,5\n2020-01-01T00:00:03Z,1\n");
  await expect(rows).toHaveText(["2020-01-01 00:00:0050"]);
  await expect(execution).not.toContainText("stuck");
  await expect(stat(execution, "Behind")).toHaveText(/^[\d,]+ days$/);

  meter.write("2020-01-01T00:00:00.500Z,2\n");
  await expect(rows.filter({ hasText: "00:00:00" }).first().getByRole("cell")).toHaveText([
    "7",
    "1",
  ]);
  await expect(stat(execution, "Revisions")).toHaveText("1");
  await expect(card(page, "Over time")).toContainText("only the last is drawn");
  // The query's own column keeps its name.
  expect(await download(page, "csv", "q0.csv")).toMatch(/^start,_time,_revision,__time,_missing\n/);
  server.close();
});
