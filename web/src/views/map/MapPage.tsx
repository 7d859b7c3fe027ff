import type { Placement } from "../../api/types.ts";
import { slowest } from "../../map/canvas.ts";
import { MapView } from "../../map/MapView.tsx";
import { ramp } from "../../map/paint.ts";
import { policies } from "../../state/catalog.ts";
import { chosenRoute } from "../../state/node.ts";
import { chooseNode } from "../../state/page.ts";
import { placeAfresh, tree, treeSettings } from "../../state/tree.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, figure, ms } from "../../ui/format.ts";
import { Await, Warnings, violationText } from "../../ui/states.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { theme } from "../../ui/theme.ts";
import { labelled, planningTime } from "../measures.ts";
import { PlanDownload } from "../PlanDownload.tsx";
import { FindNode } from "./FindNode.tsx";
import { inFieldWords, LimitsCard } from "./LimitsCard.tsx";

function Distribution({ placement }: { placement: Placement }) {
  const { bin_ms, counts } = placement.histogram;
  const [most, shade] = [Math.max(...counts, 1), ramp(theme.value)];
  return (
    <div class="stack tight">
      <small>Sources by latency; the tallest bar is {figure(most)}</small>
      <div class="histogram" role="img" aria-label="Histogram of the sources' latencies">
        {counts.map((count, bin) => (
          <div
            key={bin}
            title={`${figure(bin * bin_ms)} to ${ms((bin + 1) * bin_ms)}: ${counted(count, "source")}`}
            style={{
              height: count > 0 ? `max(2px, ${(count / most) * 100}%)` : 0,
              background: `rgb(${shade((bin + 0.5) / counts.length).join(" ")})`,
            }}
          />
        ))}
      </div>
      <div class="axis">
        {[0, 0.5, 1].map((part) => (
          <span key={part}>{ms(slowest(placement) * part)}</span>
        ))}
      </div>
    </div>
  );
}

function Figures({ placement, isStale }: { placement: Placement; isStale: boolean }) {
  const { metrics, id, moved_count } = placement;
  return (
    <div class={`stack ${isStale ? "stale" : ""}`}>
      <Card title="Latency distribution">
        <Distribution placement={placement} />
        <Stats
          entries={labelled(metrics, [
            "latency_ms.mean",
            "latency_ms.p50",
            "latency_ms.p90",
            "latency_ms.p99",
            "latency_ms.max",
            "delta_ms.mean",
          ])}
        />
      </Card>
      <Card title="Tree" actions={<PlanDownload id={id} isStale={isStale} />}>
        <Stats
          entries={[
            planningTime(placement),
            ...labelled(metrics, [
              "sources",
              "aggregators",
              "depth",
              "peak_utilisation",
              "overloaded",
              "worst_failure",
              "network_use",
              "links_between_sites",
              "cost",
            ]),
          ]}
        />
        {moved_count !== null && (
          <div class="notice plain inline wraps" role="status">
            Repaired after a change
            {moved_count > 0 && `: ${counted(moved_count, "node")} got another parent`}.
            <button class="small" onClick={placeAfresh}>
              Place afresh
            </button>
          </div>
        )}
        <Warnings lines={placement.violations.slice(0, 3).map(violationText)} tone="bad" />
        <Warnings lines={placement.warnings} />
      </Card>
    </div>
  );
}

export function MapPage() {
  const state = tree.state.value;
  const menu = (
    <div class="inline">
      <label for="strategy">Strategy</label>
      <select
        id="strategy"
        value={treeSettings.value.strategy}
        onChange={({ currentTarget }) =>
          (treeSettings.value = { ...treeSettings.value, strategy: currentTarget.value })
        }
      >
        {policies.state.value.data?.strategies.map(({ name }) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
  return (
    <div class="split">
      <Card
        title="Aggregation tree"
        class="map"
        actions={
          <>
            <FindNode />
            {menu}
          </>
        }
        note={
          state.loading && state.data && <span class="spinner" role="status" aria-label="Placing" />
        }
      >
        <Await
          state={{ ...state, error: inFieldWords(state.error) }}
          doing="Placing the tree"
          retry={placeAfresh}
        >
          {(placement) => (
            <MapView placement={placement} route={chosenRoute.value} onChoose={chooseNode} />
          )}
        </Await>
      </Card>
      <div class="stack">
        <LimitsCard />
        {state.data && <Figures placement={state.data} isStale={state.loading} />}
      </div>
    </div>
  );
}
