import { signal } from "@preact/signals";

export const PAGES = {
  plan: "Plan",
  results: "Results",
  workers: "Workers",
  compare: "Compare",
  map: "Tree map",
  policies: "Policies",
  topology: "Topology",
};
export type Page = keyof typeof PAGES;

function addressed() {
  const name = location.hash.slice(1);
  return Object.hasOwn(PAGES, name) ? (name as Page) : "plan";
}

export const page = signal(addressed());

/** The node that the inspector shows. */
export const chosenNode = signal<string>();

export function chooseNode(id: string | undefined) {
  chosenNode.value = id;
}

export function open(name: Page) {
  location.hash = name;
}

addEventListener("hashchange", () => {
  chooseNode(undefined);
  page.value = addressed();
  scrollTo(0, 0);
});
