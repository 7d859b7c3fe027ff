// The address holds the page, the query with its settings, the plan and the node, so that a reload or a link shows the same.
import { batch, effect } from "@preact/signals";
import type { PlanRequest } from "../api/types.ts";
import { draft, hasQuery, isSame, put } from "./draft.ts";
import { chosenNode, type Page, page, PAGES } from "./page.ts";
import { subject } from "./plans.ts";
import { resume, tree as placed, type TreeSettings, treeSettings } from "./tree.ts";

/** Marks an entry of the browser's history that this page has written. */
const OWN = "own";
const PIN = "pin.";
const TREE = "tree.";

const figure = (text: string) => (Number.isFinite(Number(text)) ? Number(text) : undefined);
const flag = (text: string) => text === "true";
const RULES = {
  objective: String,
  within_ms: figure,
  row_bytes: figure,
  keep_raw_within: String,
  max_share: figure,
  backup: flag,
  failure_domain: String,
};
/** How each key's value is read. */
const OF_QUERY = {
  ...RULES,
  query: String,
  name: String,
  selectivity: figure,
  sink: String,
  seed: figure,
  on_missing: String,
  tree_strategy: String,
};
const OF_TREE = {
  ...RULES,
  strategy: String,
  max_depth: figure,
  max_aggregators: figure,
  hop_cost_ms: figure,
  headroom: figure,
  no_split: flag,
};

function under(prefix: string, params: URLSearchParams) {
  const own = [...params].filter(([key]) => key.startsWith(prefix));
  return Object.fromEntries(own.map(([key, text]) => [key.slice(prefix.length), text]));
}

function parsed(texts: Record<string, string>, keys: Record<string, (text: string) => unknown>) {
  const given = Object.entries(keys).filter(([key]) => key in texts);
  return Object.fromEntries(given.map(([key, read]) => [key, read(texts[key] ?? "")]));
}

function address() {
  const params = new URLSearchParams();
  const add = (
    prefix: string,
    values: Record<string, string | number | boolean | null | undefined>,
  ) => {
    for (const [key, value] of Object.entries(values))
      if (value !== null && value !== undefined) params.set(prefix + key, String(value));
  };
  add("", {
    node: chosenNode.value,
    submitted: subject.value && "query" in subject.value ? subject.value.query : null,
  });
  const { id, moved_count = null } = placed.state.value.data ?? {};
  if (page.value === "map")
    add(TREE, { ...treeSettings.value, from: moved_count === null ? null : id });
  if (hasQuery.value) {
    const { strategy, pins, ...request } = draft.value;
    add("", { policy: strategy, ...request, limits: null });
    add(PIN, pins ?? {});
  }
  return `#${page.value}${params.size > 0 ? `?${params.toString()}` : ""}`;
}

/** What an address leaves out stays as it is, but for the node. */
function follow(hash: string, takesSettings = true) {
  const [name = "", ...rest] = hash.slice(1).split("?");
  const params = new URLSearchParams(rest.join("?"));
  const [tree, id] = [under(TREE, params), Number(params.get("submitted"))];
  batch(() => {
    page.value = Object.hasOwn(PAGES, name) ? (name as Page) : "plan";
    chosenNode.value = params.get("node") ?? undefined;
    if (!takesSettings) return;
    if (tree.from) resume(tree.from);
    if (tree.strategy) treeSettings.value = parsed(tree, OF_TREE) as unknown as TreeSettings;
    if (params.has("query")) {
      const request: PlanRequest = {
        ...parsed(under("", params), OF_QUERY),
        strategy: params.get("policy") ?? "hierarchical",
        pins: under(PIN, params),
      };
      if (!isSame(request, draft.value)) put(request);
      subject.value = { preview: draft.value };
    }
    if (id > 0) subject.value = { query: id };
  });
}

function note() {
  const now = address();
  try {
    history.replaceState(OWN, "", now);
  } catch {
    // Safari refuses more than ten a second.
    setTimeout(note, 1000);
  }
}

export function open(name: Page, node?: string) {
  history.pushState(OWN, "");
  follow(`#${name}?${new URLSearchParams(node === undefined ? {} : { node }).toString()}`);
  scrollTo(0, 0);
}

export function keepAddress() {
  follow(location.hash);
  effect(note);
  addEventListener("hashchange", ({ newURL }) => {
    // Back and Forward change the page, and leave what has been written since.
    follow(new URL(newURL).hash, history.state !== OWN);
    note();
    scrollTo(0, 0);
  });
}
