import { choose, chosen, type Part, readAs } from "../../state/upload.ts";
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
const FILES: [Part, string][] = [
  ["links", "Link table"],
  ["rtt", "Measured latencies"],
  ["streams", "Streams and sinks"],
  ["tables", "Tables that it names"],
];

/** Each option that a reader's message can name. Its key there is its tooltip. */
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
          label="Sink"
          usual="as the file says"
          about="sink"
          options={nodes}
          value={sink}
          onChange={(it) => readAs({ sink: it })}
        />
        <ChoiceField
          label="Read a table as"
          usual="its content tells"
          about="read_as"
          options={KINDS}
          value={read_as as keyof typeof KINDS}
          onChange={(it) => readAs({ read_as: it })}
        />
        <ChoiceField
          label="Unit of latencies"
          usual="as the file says"
          about="unit"
          options={UNITS}
          value={unit as keyof typeof UNITS}
          onChange={(it) => readAs({ unit: it })}
        />
        <ChoiceField
          label="Decimal mark"
          usual="its content tells"
          about="decimal"
          options={MARKS}
          value={decimal as keyof typeof MARKS}
          onChange={(it) => readAs({ decimal: it })}
        />
      </div>
      <details>
        <summary>Columns</summary>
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
            {FILES.map(([part, label]) => (
              <label key={part} class="field" title={part}>
                {label}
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
              label="Default capacity"
              usual="unlimited"
              min={0}
              about="capacity"
              value={more.capacity}
              onChange={(capacity) => readAs({ capacity })}
            />
            <NumberField
              label="Default weight"
              usual="1"
              min={0}
              about="weight"
              value={more.weight}
              onChange={(weight) => readAs({ weight })}
            />
            <NumberField
              label="Kilometres per ms"
              usual="100"
              min={0}
              about="km_per_ms"
              value={more.km_per_ms}
              onChange={(km_per_ms) => readAs({ km_per_ms })}
            />
            <NumberField
              label="Latency in a site, ms"
              min={0}
              about="site_latency_ms"
              value={more.site_latency_ms}
              onChange={(site_latency_ms) => readAs({ site_latency_ms })}
            />
            <TextField
              label="Consul segment"
              about="segment"
              value={more.segment}
              onChange={(segment) => readAs({ segment })}
            />
            <FlagField
              label="Zeros are real"
              about="real_zeros"
              value={more.real_zeros}
              onChange={(real_zeros) => readAs({ real_zeros })}
            />
            <FlagField
              label="Measured pairs only"
              about="measured_only"
              value={more.measured_only}
              onChange={(measured_only) => readAs({ measured_only })}
            />
          </div>
        </div>
      </details>
    </>
  );
}
