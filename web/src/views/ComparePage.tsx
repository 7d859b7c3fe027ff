import { computed, signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import { revision, topologyRevision } from "../api/live.ts";
import type { Comparison, Policies } from "../api/types.ts";
import { policies } from "../state/catalog.ts";
import { draft, hasQuery } from "../state/draft.ts";
import { open, page } from "../state/page.ts";
import { preview, treeStrategy } from "../state/plans.ts";
import { resource } from "../state/resource.ts";
import { Card } from "../ui/Card.tsx";
import { duration, sentence } from "../ui/format.ts";
import { Await } from "../ui/states.tsx";
import { type MeasureKey, MEASURES } from "./measures.ts";
import { Examples } from "./plan/QueryCard.tsx";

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

const comparison = resource(
  () => {
    if (page.value !== "compare" || !topologyRevision.value) return undefined;
    // A tree is slow to place, and does not depend on what queries reserve.
    const [request, at] =
      kind.value === "query" ? [draft.value, revision.value] : [{}, topologyRevision.value];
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
  else treeStrategy.value = strategy;
  open(kind.value === "query" ? "plan" : "map");
}

function Row({ entry, columns }: { entry: Comparison["entries"][number]; columns: MeasureKey[] }) {
  const { name, status, metrics, best, reason, seconds } = entry;
  const cell = (key: MeasureKey) => {
    const text = (metrics && MEASURES[key].text(metrics)) ?? "–";
    if (!best.includes(key)) return text;
    return (
      <span class="best good">
        <span role="img" aria-label="best">
          ★
        </span>{" "}
        {text}
      </span>
    );
  };
  return (
    <tr>
      <th scope="row">
        {reason ? (
          name
        ) : (
          <button class="link" title="Show its plan" onClick={() => showPlan(name)}>
            {name}
          </button>
        )}{" "}
        {status === "breaks-limits" && <span class="badge bad">breaks limits</span>}
      </th>
      {reason ? (
        <td class="text muted" colSpan={columns.length}>
          {sentence(reason)}
        </td>
      ) : (
        columns.map((key) => <td key={key}>{cell(key)}</td>)
      )}
      <td>{seconds === null ? "–" : duration(seconds)}</td>
    </tr>
  );
}

function Table({ entries }: Comparison) {
  const shown = comparison.state.value.key?.kind ?? "query";
  const columns = COLUMNS[shown];
  return (
    <>
      <div class="scrolls" tabIndex={0} role="group" aria-label="Measures">
        <table>
          <thead>
            <tr>
              <th scope="col">Placed by</th>
              {columns.map((key) => (
                <th key={key} scope="col">
                  {MEASURES[key].label}
                </th>
              ))}
              <th scope="col">Planning time</th>
            </tr>
          </thead>
          <tbody>
            {entries.map((entry) => (
              <Row key={entry.name} entry={entry} columns={columns} />
            ))}
          </tbody>
        </table>
      </div>
      <small>{NOTES[shown]}</small>
      {entries.flatMap(({ name, notes }) =>
        notes.map((note) => (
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
            Every node sends its stream to the sink, and streams are merged on the way.
          </p>
        )}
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
