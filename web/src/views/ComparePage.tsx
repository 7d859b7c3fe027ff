import { computed, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { revision, topologyRevision } from "../api/live.ts";
import type { Comparison, Policies } from "../api/types.ts";
import { open } from "../state/address.ts";
import { onReplaced, policies } from "../state/catalog.ts";
import { draft, hasQuery } from "../state/draft.ts";
import { page } from "../state/page.ts";
import { preview } from "../state/plans.ts";
import { resource } from "../state/resource.ts";
import { treeRequest, treeSettings } from "../state/tree.ts";
import { Card } from "../ui/Card.tsx";
import { duration, known, sentence } from "../ui/format.ts";
import { Await } from "../ui/states.tsx";
import { type Column, figures, PagedTable } from "../ui/Table.tsx";
import { type MeasureKey, MEASURES, PLANNING } from "./measures.ts";
import { Examples } from "./plan/Examples.tsx";
import { rulesInWords } from "./rules.tsx";

const COLUMNS: Record<Kind, MeasureKey[]> = {
  query: [
    "latency_ms.mean",
    "latency_ms.max",
    "throughput_headroom",
    "traffic_bytes_per_s",
    "slots_used",
    "nodes_used",
    "energy_mw",
    "failures.survived_share",
  ],
  tree: [
    "latency_ms.mean",
    "latency_ms.p90",
    "latency_ms.max",
    "delta_ms.mean",
    "depth",
    "aggregators",
    "peak_utilisation",
    "overloaded",
  ],
};

const NOTES: Record<Kind, string> = {
  query:
    "★ marks the best valid plans of a measure, unless all are equal. Each plan uses only what submitted queries leave free.",
  tree: "★ marks the valid trees with the least latency, unless all are equal.",
};

type Kind = "query" | "tree";
const preferred = signal<Kind>("query");
const kind = computed(() => (hasQuery.value ? preferred.value : "tree"));
/** The entries that the user picked. Until then the server picks those that suit the topology. */
const picked = signal<Partial<Record<Kind, string[]>>>({});
onReplaced(() => (picked.value = {}));

const comparison = resource(
  () => {
    if (page.value !== "compare" || !topologyRevision.value) return undefined;
    // A tree is slow to place, and does not depend on what queries reserve.
    const [request, at] =
      kind.value === "query"
        ? [draft.value, revision.value]
        : [treeRequest(treeSettings.value), topologyRevision.value];
    return {
      kind: kind.value,
      body: { request, strategies: picked.value[kind.value] },
      at,
    };
  },
  ({ body }) => answer(api.POST("/api/v1/comparisons", { body })),
);

function showPlan(strategy: string) {
  if (kind.value === "query") preview({ ...draft.value, strategy });
  else treeSettings.value = { ...treeSettings.value, strategy };
  open(kind.value === "query" ? "plan" : "map");
}

type Entry = Comparison["entries"][number];

const NAME: Column<Entry> = {
  title: "Placed by",
  rank: ({ name }) => name,
  cell: ({ name, status, reason }) => (
    <>
      {reason ? (
        name
      ) : (
        <button class="link" title="Show its plan" onClick={() => showPlan(name)}>
          {name}
        </button>
      )}{" "}
      {status !== "valid" && (
        <span class={`badge ${status === "skipped" ? "" : "bad"}`}>{status.replace("-", " ")}</span>
      )}
    </>
  ),
};

function measured(key: MeasureKey): Column<Entry> {
  const { label, read, show, about } = MEASURES[key];
  const rank = ({ metrics }: Entry) => (metrics && read(metrics)) ?? null;
  const cell = (entry: Entry) =>
    entry.best.includes(key) ? (
      <span class="best good">
        <span role="img" aria-label="best">
          ★
        </span>{" "}
        {known(rank(entry), show)}
      </span>
    ) : (
      known(rank(entry), show)
    );
  return { title: label, about, rank, cell };
}

function Table({ entries }: Comparison) {
  const shown = comparison.state.value.key?.kind ?? "query";
  const time = {
    ...figures("Planning time", ({ seconds }: Entry) => seconds, duration, PLANNING),
    class: undefined,
  };
  return (
    <>
      <PagedTable
        key={shown}
        label="Measures"
        columns={[NAME, ...COLUMNS[shown].map(measured), time]}
        rows={entries}
        keyOf={({ name }) => name}
        size={32}
      />
      <small>{NOTES[shown]}</small>
      {entries.flatMap(({ name, notes, reason }) =>
        [...(reason ? [reason] : []), ...notes].map((note) => (
          <small key={`${name} ${note}`}>
            <b>{name}:</b> {sentence(note)}
          </small>
        )),
      )}
    </>
  );
}

function Entrants({ catalog }: { catalog: Policies }) {
  const ofQuery = kind.value === "query";
  const offered = ofQuery
    ? [...catalog.policies, ...catalog.strategies.filter((each) => each.places_queries)]
    : catalog.strategies;
  const { key, data } = comparison.state.value;
  const shown = key?.kind === kind.value ? data?.entries.map(({ name }) => name) : undefined;
  const chosen = picked.value[kind.value] ?? shown ?? [];
  const toggle = (name: string) => {
    const next = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
    if (next.length > 0) picked.value = { ...picked.value, [kind.value]: next };
  };
  return (
    <div class="examples" role="group" aria-label="Policies and strategies to compare">
      {offered.map(({ name }) => (
        <button
          key={name}
          class="small"
          aria-pressed={chosen.includes(name)}
          onClick={() => toggle(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

export function ComparePage() {
  const state = comparison.state.value;
  const catalog = policies.state.value.data;
  const rules = rulesInWords(kind.value === "query" ? draft.value : treeSettings.value);
  const menu = (
    <select
      aria-label="What to compare on"
      value={kind.value}
      onChange={({ currentTarget }) => (preferred.value = currentTarget.value as Kind)}
    >
      <option value="query" disabled={!hasQuery.value}>
        The query in the editor
      </option>
      <option value="tree">The aggregation tree</option>
    </select>
  );
  return (
    <div class="stack">
      <Card title="Workload" actions={menu}>
        {preferred.value === "query" && <Examples />}
        {kind.value === "query" ? (
          <pre class="sql">{draft.value.query}</pre>
        ) : (
          <p class="muted">
            Every node sends its stream to the sink, and streams are merged on the way. The limits
            are those of the <a href="#map">tree map</a>.
          </p>
        )}
        {rules.length > 0 && <small>With {rules.join(", ")}.</small>}
      </Card>
      <Card
        title="Side by side"
        note={
          state.loading &&
          state.data && <span class="spinner" role="status" aria-label="Comparing" />
        }
      >
        {catalog && <Entrants catalog={catalog} />}
        <Await state={state} doing="Placing with each" retry={comparison.reload}>
          {(found) => <Table {...found} />}
        </Await>
      </Card>
    </div>
  );
}
