import { readFile } from "node:fs/promises";
import { expect, type Locator, type Page } from "@playwright/test";

export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const button = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true });
export const editor = (page: Page) => page.getByRole("textbox", { name: "SQL query" });
export const inspector = (page: Page) => page.getByRole("complementary", { name: "Node" });
export const planned = (page: Page) => page.getByRole("listbox", { name: "Nodes of the plan" });
export const network = (page: Page) => page.getByRole("listbox", { name: "Nodes of the topology" });
export const box = (graph: Locator, id: string) =>
  graph.getByRole("option").filter({ hasText: `${id}:` });
export const stat = (within: Locator, label: string) =>
  within.locator(`dt:text-is("${label}") + dd`);

export async function goTo(page: Page, name: string) {
  const link = page.getByRole("navigation").getByRole("link", { name });
  await link.click();
  await expect(link).toHaveAttribute("aria-current", "page");
}

/** Opens the demo, and waits for the plan of its first query. */
export async function openDemo(page: Page, { url }: { url: string }) {
  await page.goto(url);
  await expect(box(planned(page), "cloud")).toBeAttached();
}

/** Walks a graph by keyboard to a node, and opens it. */
export async function inspect(graph: Locator, id: string) {
  const target = await box(graph, id).getAttribute("id");
  const steps = await graph
    .getByRole("option")
    .evaluateAll((options, wanted) => options.findIndex((option) => option.id === wanted), target);
  await graph.press("Home");
  for (let step = 0; step < steps; step++) await graph.page().keyboard.press("PageDown");
  await graph.press("Enter");
  await expect(inspector(graph.page()).getByRole("heading", { level: 2 })).toHaveText(id);
}

export const row = (within: Locator, name: string | RegExp) => within.getByRole("row", { name });
export const field = (within: Page | Locator, name: string) =>
  within.getByLabel(name, { exact: true });

/** Presses a button, and answers its question. */
export async function confirm(page: Page, name: string, answer: string) {
  await button(page, name).click();
  await button(page.getByRole("dialog"), answer).click();
}

export const failNode = (page: Page) => confirm(page, "Fail node", "Fail it");

/** Sets a field that takes its value when it is left. */
export async function enter(input: Locator, text: string) {
  await input.fill(text);
  await input.blur();
}

export async function pickFile(page: Page, name: string, content: string | Buffer) {
  await goTo(page, "Topology");
  await field(page, "Topology file").setInputFiles({
    name,
    mimeType: "text/plain",
    buffer: Buffer.from(content),
  });
}

export async function useTopology(page: Page) {
  await page.getByRole("button", { name: /^(Replace the|Use this) topology/ }).click();
  await expect(card(page, "Upload a topology")).toContainText("The topology is replaced");
}

export async function upload(page: Page, name: string, content: string | Buffer) {
  await pickFile(page, name, content);
  await useTopology(page);
}

export async function download(page: Page, format: string, name = `plan.${format}`) {
  await page.getByLabel("Format").selectOption(format);
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download").click(),
  ]);
  expect(file.suggestedFilename()).toBe(name);
  return readFile(await file.path(), "utf8");
}

/** How many nodes the map says that it has in view. */
export async function inView(page: Page) {
  const text = await page.getByText(/nodes? in view/).innerText();
  return parseInt(text.replaceAll(",", ""));
}

/** Types over all that the editor holds. */
export async function write(page: Page, sql: string) {
  await editor(page).press("ControlOrMeta+A");
  await page.keyboard.insertText(sql);
}
