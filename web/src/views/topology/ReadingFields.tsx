import { choose, chosen, readAs } from "../../state/upload.ts";
import { ChoiceField, FlagField, NumberField, TextField } from "../../ui/fields.tsx";

const KINDS = {
  nodes: "nodes",
  links: "links: only these exist",
  pairs: "pings: any node reaches any other",
  matrix: "a matrix of latencies",
};
const UNITS = { ms: "milliseconds", s: "seconds", us: "microseconds" };
const MARKS = { point: "point, as in 1.5", comma: "comma, as in 1,5" };
const FIELDS = [
  "id",
  "x",
  "y",
  "z",
  "lat",
  "lon",
  "height",
  "capacity",
  "weight",
  "slots",
  "tier",
  "site",
  "from",
  "to",
  "latency",
  "bandwidth",
];
const FILES = ["links", "rtt", "streams", "tables"] as const;
/** By the key that a reader's message has for it. */
const LABELS = {
  sink: "Sink",
  read_as: "Read a table as",
  unit: "Unit of latencies",
  decimal: "Decimal mark",
  capacity: "Default capacity",
  weight: "Default weight",
  km_per_ms: "Kilometres per ms",
  site_latency_ms: "Latency in a site, ms",
  segment: "Consul segment",
  real_zeros: "Zeros are real",
  measured_only: "Measured pairs only",
  columns: "Columns",
  links: "Link table",
  rtt: "Measured latencies",
  streams: "Streams and sinks",
  tables: "Tables that it names",
};

/** A message with the form's words for the options that it names. */
export const inFormWords = (text: string) =>
  text.replace(/`(\w+)`/g, (whole, key: string) =>
    Object.hasOwn(LABELS, key) ? `“${LABELS[key as keyof typeof LABELS]}”` : whole,
  );

export function ReadingFields({ nodes }: { nodes: string[] }) {
  const { sink, read_as, unit, decimal, columns, ...more } = chosen.value.reading;
  const setColumn = (field: string, title: string | null) => {
    const others = Object.entries(columns ?? {}).filter(([it]) => it !== field);
    readAs({ columns: Object.fromEntries(title === null ? others : [...others, [field, title]]) });
  };
  return (
    <>
      <div class="form">
        <TextField
          label={LABELS.sink}
          usual="as the file says"
          options={nodes}
          value={sink}
          onChange={(it) => readAs({ sink: it })}
        />
        <ChoiceField
          label={LABELS.read_as}
          usual="its content tells"
          options={KINDS}
          value={read_as as keyof typeof KINDS}
          onChange={(it) => readAs({ read_as: it })}
        />
        <ChoiceField
          label={LABELS.unit}
          usual="as the file says"
          options={UNITS}
          value={unit as keyof typeof UNITS}
          onChange={(it) => readAs({ unit: it })}
        />
        <ChoiceField
          label={LABELS.decimal}
          usual="its content tells"
          options={MARKS}
          value={decimal as keyof typeof MARKS}
          onChange={(it) => readAs({ decimal: it })}
        />
      </div>
      <details>
        <summary>{LABELS.columns}</summary>
        <div class="form">
          {FIELDS.map((field) => (
            <TextField
              key={field}
              label={`Column of ${field}`}
              usual="by its title"
              value={columns?.[field]}
              onChange={(title) => setColumn(field, title)}
            />
          ))}
        </div>
      </details>
      <details>
        <summary>More files and defaults</summary>
        <div class="stack">
          <div class="fields">
            {FILES.map((part) => (
              <label key={part} class="field">
                {LABELS[part]}
                <input
                  type="file"
                  multiple={part === "tables"}
                  onChange={({ currentTarget }) => choose(part, [...(currentTarget.files ?? [])])}
                />
              </label>
            ))}
          </div>
          <div class="form">
            <NumberField
              label={LABELS.capacity}
              usual="unlimited"
              min={0}
              value={more.capacity}
              onChange={(capacity) => readAs({ capacity })}
            />
            <NumberField
              label={LABELS.weight}
              usual="1"
              min={0}
              value={more.weight}
              onChange={(weight) => readAs({ weight })}
            />
            <NumberField
              label={LABELS.km_per_ms}
              usual="100"
              min={0}
              value={more.km_per_ms}
              onChange={(km_per_ms) => readAs({ km_per_ms })}
            />
            <NumberField
              label={LABELS.site_latency_ms}
              min={0}
              value={more.site_latency_ms}
              onChange={(site_latency_ms) => readAs({ site_latency_ms })}
            />
            <TextField
              label={LABELS.segment}
              value={more.segment}
              onChange={(segment) => readAs({ segment })}
            />
            <FlagField
              label={LABELS.real_zeros}
              value={more.real_zeros}
              onChange={(real_zeros) => readAs({ real_zeros })}
            />
            <FlagField
              label={LABELS.measured_only}
              value={more.measured_only}
              onChange={(measured_only) => readAs({ measured_only })}
            />
          </div>
        </div>
      </details>
    </>
  );
}
