import { signal } from "@preact/signals";
import { onReplaced } from "./catalog.ts";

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

export const page = signal<Page>("plan");

/** The node that the inspector shows. */
export const chosenNode = signal<string>();

export function chooseNode(id: string | undefined) {
  chosenNode.value = id;
}

onReplaced(() => chooseNode(undefined));
