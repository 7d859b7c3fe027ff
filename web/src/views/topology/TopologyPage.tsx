import type { Topology } from "../../api/types.ts";
import { topology } from "../../state/catalog.ts";
import { chooseNode } from "../../state/page.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, figure } from "../../ui/format.ts";
import { Await, Empty, Warnings } from "../../ui/states.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { NodesCard } from "./NodesCard.tsx";
import { UploadCard } from "./UploadCard.tsx";

export function sizeOf({ node_count, link_count, network }: Topology) {
  const between = {
    links: counted(link_count, "link"),
    coordinates: "latency by distance",
    matrix: "measured latencies",
  };
  return `${counted(node_count, "node")}, ${between[network]}`;
}

function Summary({ tiers, reserved, warnings, failed }: Topology) {
  const perTier = tiers
    .slice(0, 12)
    .map(({ name, node_count }): [string, string] => [`Tier ${name}`, figure(node_count)]);
  return (
    <>
      <Stats
        entries={[
          ...perTier,
          ["Slots reserved", figure(reserved.slots)],
          ["Traffic reserved", `${figure(reserved.traffic_bytes_per_s / 1000)} kB/s`],
        ]}
      />
      <Warnings lines={warnings} />
      {failed.length > 0 && (
        <div class="examples" role="group" aria-label="Failed nodes">
          Failed:{" "}
          {failed.map((id) => (
            <button key={id} class="small danger" onClick={() => chooseNode(id)}>
              {id}
            </button>
          ))}
        </div>
      )}
    </>
  );
}

function StreamsCard({ streams }: Topology) {
  return (
    <Card title="Streams">
      {streams.length === 0 && (
        <Empty title="No streams">
          Without streams there is nothing to query, but you can see the{" "}
          <a href="#map">aggregation tree</a>.
        </Empty>
      )}
      <ul class="rows">
        {streams.map(({ name, source_count, rate, schema }) => (
          <li key={name} class="stack tight">
            <div class="row">
              <h3>{name}</h3>
              <small>
                {counted(source_count, "source")}, {figure(rate)} rows/s
              </small>
            </div>
            <code class="muted">{schema.map((column) => column.name).join(", ")}</code>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function TopologyPage() {
  const state = topology.state.value;
  const { data } = state;
  return (
    <div class="split">
      <div class="stack">
        <Card title="Current topology" note={data && `${data.name} · ${sizeOf(data)}`}>
          <Await state={state} doing="Loading the topology" retry={topology.reload}>
            {(network) => <Summary {...network} />}
          </Await>
        </Card>
        {data && <NodesCard />}
      </div>
      <div class="stack leads">
        <UploadCard />
        {data && <StreamsCard {...data} />}
      </div>
    </div>
  );
}
