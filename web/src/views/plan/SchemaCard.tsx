import type { Topology } from "../../api/types.ts";
import { topology } from "../../state/catalog.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, figure } from "../../ui/format.ts";
import { Empty } from "../../ui/states.tsx";

function Entry({
  name,
  facts,
  schema = [],
}: {
  name: string;
  facts: string;
  schema?: Topology["streams"][number]["schema"];
}) {
  return (
    <li class="stack tight">
      <div class="inline wraps">
        <h3>{name}</h3>
        <small>{facts}</small>
      </div>
      {schema.length > 0 && (
        <p class="columns">
          {schema.map((column) => (
            <code key={column.name}>
              {column.name} <span class="muted">{column.type.toLowerCase()}</span>
            </code>
          ))}
        </p>
      )}
    </li>
  );
}

/** All that a query can name. */
export function SchemaCard() {
  const { streams, tables = [], sinks = [] } = topology.state.value.data ?? {};
  if (!streams) return null;
  return (
    <Card title="Streams and sinks" class="schema">
      {streams.length === 0 ? (
        <Empty title="No streams">
          Without streams there is nothing to query, but you can see the{" "}
          <a href="#map">aggregation tree</a>.
        </Empty>
      ) : (
        <ul class="rows" tabIndex={0} aria-label="Streams, tables and sinks">
          {streams.map(({ name, source_count, rate, schema, inputs }) => (
            <Entry
              key={name}
              name={name}
              schema={schema}
              facts={[counted(source_count, "source"), `${figure(rate)} rows/s`, ...inputs].join(
                " · ",
              )}
            />
          ))}
          {tables.map(({ name, schema }) => (
            <Entry key={name} name={name} schema={schema} facts="lookup table" />
          ))}
          {sinks.map(({ name, node, output }) => (
            <Entry key={`sink ${name}`} name={name} facts={`sink on ${node} · ${output}`} />
          ))}
        </ul>
      )}
    </Card>
  );
}
