import { topology } from "../state/catalog.ts";
import type { Rules } from "../state/tree.ts";
import { ChoiceField, FlagField, NumberField, TextField } from "../ui/fields.tsx";
import { ms, percent } from "../ui/format.ts";

const OBJECTIVES = {
  network: "least network use",
  aggregators: "fewest aggregators",
  cost: "least cost",
};

/** An objective and rules, in words. */
export function rulesInWords({
  objective,
  within_ms,
  keep_raw_within,
  max_share,
  backup,
  failure_domain,
}: Rules) {
  return [
    objective &&
      `${objective === "latency" ? "least latency" : OBJECTIVES[objective]}${typeof within_ms === "number" ? ` within ${ms(within_ms)}` : ""}`,
    keep_raw_within && `raw rows stay within ${keep_raw_within}`,
    max_share && `at most ${percent(max_share)} of the sources behind one aggregator`,
    backup && "backups",
    failure_domain && `parents in different ${failure_domain}`,
  ].filter((words) => typeof words === "string");
}

interface Props {
  rules: Rules;
  onChange: (change: Rules) => void;
  /** Only a tree has backups. */
  isTree?: boolean;
}

export function RuleFields({ rules, onChange, isTree }: Props) {
  const columns = topology.state.value.data?.columns;
  return (
    <>
      <ChoiceField
        label="Objective"
        usual="least latency"
        about="What the plan makes least"
        options={OBJECTIVES}
        value={rules.objective}
        onChange={(objective) => onChange({ objective, ...(!objective && { within_ms: null }) })}
      />
      <NumberField
        label="It may add, ms"
        usual="1% of the latency"
        min={0}
        about="The mean latency that another objective may add"
        value={rules.within_ms}
        onChange={(within_ms) => onChange({ within_ms })}
      />
      <TextField
        label="Keep raw rows within"
        usual="a column"
        options={columns}
        about="No raw row goes between nodes that differ in this column"
        value={rules.keep_raw_within}
        onChange={(keep_raw_within) => onChange({ keep_raw_within })}
      />
      <NumberField
        label="Largest share"
        usual="1"
        min={0}
        max={1}
        about="Of the sources, behind one aggregator"
        value={rules.max_share}
        onChange={(max_share) => onChange({ max_share })}
      />
      {isTree && (
        <>
          <TextField
            label="Failure domain"
            usual="a column"
            options={columns}
            about="A node's two parents differ in this column"
            value={rules.failure_domain}
            onChange={(failure_domain) => onChange({ failure_domain })}
          />
          <FlagField
            label="Backup parents"
            about="Each child of an aggregator has a second parent"
            value={rules.backup}
            onChange={(backup) => onChange({ backup })}
          />
        </>
      )}
    </>
  );
}
