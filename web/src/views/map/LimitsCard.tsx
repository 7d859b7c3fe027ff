import { ApiError, problemOf } from "../../api/client.ts";
import { type TreeSettings, treeSettings } from "../../state/tree.ts";
import { FlagField, NumberField } from "../../ui/fields.tsx";
import { counted, ms, percent } from "../../ui/format.ts";
import { RuleFields, rulesInWords } from "../rules.tsx";

const set = (change: Partial<TreeSettings>) =>
  (treeSettings.value = { ...treeSettings.value, ...change });

const FIELDS = {
  "--max-depth": "Depth",
  "--max-aggregators": "Aggregators",
  "--no-split": "Whole streams",
  "`max_share`": "Largest share",
  "`keep_raw_within`": "Keep raw rows within",
  "`failure_domain`": "Failure domain",
  "`backup`": "Backup parents",
  "`objective`": "Objective",
  "`within_ms`": "It may add",
};

/** A refusal that names this card's fields in place of flags and keys. */
export function inFieldWords(error: Error | undefined) {
  const problem = problemOf(error);
  if (!problem) return error;
  const worded = (text: string) =>
    Object.entries(FIELDS).reduce((all, [key, field]) => all.replaceAll(key, `“${field}”`), text);
  const refusal = problem.refusal && { ...problem.refusal, remedy: worded(problem.refusal.remedy) };
  return new ApiError({ ...problem, message: worded(problem.message), refusal });
}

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
            about="The most links between a source and the sink"
            value={max_depth}
            onChange={(it) => set({ max_depth: it })}
          />
          <NumberField
            label="Aggregators"
            usual="unlimited"
            min={0}
            step={1}
            about="The most nodes that merge streams"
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
            about="No stream is split over several parents"
            value={no_split}
            onChange={(it) => set({ no_split: it })}
          />
        </div>
      </details>
    </section>
  );
}
