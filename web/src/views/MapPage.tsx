import type { Placement } from "../api/types.ts";
import { slowest } from "../map/canvas.ts";
import { MapView } from "../map/MapView.tsx";
import { ramp } from "../map/paint.ts";
import { policies, topology } from "../state/catalog.ts";
import { chooseNode, chosenNode } from "../state/page.ts";
import { tree, treeStrategy } from "../state/plans.ts";
import { Card } from "../ui/Card.tsx";
import { counted, duration, figure, ms } from "../ui/format.ts";
import { Await, Empty, Warnings, violationText } from "../ui/states.tsx";
import { Stats } from "../ui/Stats.tsx";
import { theme } from "../ui/theme.ts";
import { Download } from "./Download.tsx";
import { labelled } from "./measures.ts";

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

function Figures({ placement }: { placement: Placement }) {
  const { metrics, seconds, id } = placement;
  return (
    <div class="stack">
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
      <Card title="Tree" actions={<Download placement={id} />}>
        <Stats
          entries={[
            ["Planning time", duration(seconds)],
            ...labelled(metrics, [
              "sources",
              "aggregators",
              "depth",
              "peak_utilisation",
              "overloaded",
            ]),
          ]}
        />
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
        value={treeStrategy.value}
        onChange={({ currentTarget }) => (treeStrategy.value = currentTarget.value)}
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
        actions={menu}
        note={
          state.loading && state.data && <span class="spinner" role="status" aria-label="Placing" />
        }
      >
        <Await state={state} doing="Placing the tree" retry={tree.reload}>
          {(placement) =>
            topology.state.value.data?.has_positions === false ? (
              <Empty title="These nodes have no positions">
                Give them x and y, or lat and lon, to see them on a map.
              </Empty>
            ) : (
              <MapView
                key={topology.state.value.data?.name}
                placement={placement}
                chosen={chosenNode.value}
                onChoose={chooseNode}
              />
            )
          }
        </Await>
      </Card>
      {state.data && <Figures placement={state.data} />}
    </div>
  );
}
