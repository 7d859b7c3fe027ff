import { type TreeSettings, treeSettings } from "../../state/tree.ts";
import { FlagField, NumberField } from "../../ui/fields.tsx";
import { counted, ms, percent } from "../../ui/format.ts";
import { RuleFields, rulesInWords } from "../rules.tsx";

const set = (change: Partial<TreeSettings>) =>
  (treeSettings.value = { ...treeSettings.value, ...change });

export function LimitsCard() {
  const { max_depth, max_aggregators, hop_cost_ms, headroom, no_split } = treeSettings.value;
  const given = [
    max_depth && `depth ${max_depth}`,
    typeof max_aggregators === "number" && counted(max_aggregators, "aggregator"),
    hop_cost_ms && `${ms(hop_cost_ms)} a hop`,
    headroom && `${percent(headroom)} free`,
    no_split && "whole streams",
    ...rulesInWords(treeSettings.value),
  ].filter(Boolean);
  return (
    <section class="card" aria-label="Limits">
      <details>
        <summary>
          <b>Limits and rules</b> {given.length > 0 ? given.join(", ") : "none"}
        </summary>
        <div class="form">
          <NumberField
            label="Depth"
            usual="unlimited"
            min={1}
            step={1}
            about="--max-depth: the most links between a source and the sink"
            value={max_depth}
            onChange={(it) => set({ max_depth: it })}
          />
          <NumberField
            label="Aggregators"
            usual="unlimited"
            min={0}
            step={1}
            about="--max-aggregators: the most nodes that merge streams"
            value={max_aggregators}
            onChange={(it) => set({ max_aggregators: it })}
          />
          <NumberField
            label="Cost of a hop, ms"
            usual="0"
            min={0}
            about="What each aggregator adds to a stream's latency"
            value={hop_cost_ms}
            onChange={(it) => set({ hop_cost_ms: it })}
          />
          <NumberField
            label="Headroom"
            usual="0"
            min={0}
            max={1}
            about="The share of every capacity that stays free"
            value={headroom}
            onChange={(it) => set({ headroom: it })}
          />
          <RuleFields rules={treeSettings.value} onChange={set} isTree />
          <FlagField
            label="Whole streams"
            about="--no-split: no stream is split over several parents"
            value={no_split}
            onChange={(it) => set({ no_split: it })}
          />
        </div>
      </details>
    </section>
  );
}
