import { answer, api } from "../../api/client.ts";
import type { Topology, TopologyFormat } from "../../api/types.ts";
import { topology } from "../../state/catalog.ts";
import { chooseNode } from "../../state/page.ts";
import { chosen } from "../../state/upload.ts";
import { Card } from "../../ui/Card.tsx";
import { Download } from "../../ui/Download.tsx";
import { figure } from "../../ui/format.ts";
import { Await, Warnings } from "../../ui/states.tsx";
import { type Stat, Stats } from "../../ui/Stats.tsx";
import { SchemaCard } from "../plan/SchemaCard.tsx";
import { AddCard } from "./AddCard.tsx";
import { NodesCard } from "./NodesCard.tsx";
import { PreviewCard } from "./PreviewCard.tsx";
import { sizeOf } from "./size.ts";
import { UploadCard } from "./UploadCard.tsx";

const MOST_LISTED = 50;

function TopologyDownload({ network }: Topology) {
  const formats = {
    // A scenario does not hold measurements, so those come first where there are any.
    ...(network === "matrix" && { latencies: "Latencies, CSV" }),
    yaml: network === "matrix" ? "YAML, without latencies" : "YAML",
    json: network === "matrix" ? "JSON, without latencies" : "JSON",
    graphml: "GraphML",
    nodes: "Nodes, CSV",
    ...(network === "links" && { links: "Links, CSV" }),
  };
  const make = async (format: TopologyFormat): Promise<[string, Blob]> => [
    ["yaml", "json", "graphml"].includes(format) ? `topology.${format}` : `${format}.csv`,
    await answer(
      api.GET("/api/v1/topology/file", { params: { query: { format } }, parseAs: "blob" }),
    ),
  ];
  return <Download formats={formats} make={make} />;
}

function Summary({ tiers, reserved, warnings, failed, sink }: Topology) {
  const perTier = tiers
    .slice(0, 12)
    .map(({ name, node_count }): Stat => [`Tier ${name}`, figure(node_count)]);
  return (
    <>
      <Stats
        entries={[
          ["Sink", sink ?? "–", "The node that the aggregation tree leads to."],
          ...perTier,
          [
            "Slots reserved",
            figure(reserved.slots),
            "What the operators of all submitted queries take.",
          ],
          [
            "Traffic reserved",
            `${figure(reserved.traffic_bytes_per_s / 1000)} kB/s`,
            "Their estimated bytes, summed over all links.",
          ],
        ]}
      />
      <Warnings lines={warnings} />
      {failed.length > 0 && (
        <div class="examples" role="group" aria-label="Failed nodes">
          Failed:{" "}
          {failed.slice(0, MOST_LISTED).map((id) => (
            <button key={id} class="small danger" onClick={() => chooseNode(id)}>
              {id}
            </button>
          ))}
          {failed.length > MOST_LISTED && `and ${figure(failed.length - MOST_LISTED)} more`}
        </div>
      )}
    </>
  );
}

export function TopologyPage() {
  const state = topology.state.value;
  const { data } = state;
  const isUploading = Boolean(chosen.value.files.text?.length);
  return (
    <div class="split">
      <div class="stack">
        {isUploading && <PreviewCard />}
        <Card
          title="Current topology"
          note={data && `${data.name} · ${sizeOf(data)}`}
          actions={data && <TopologyDownload key={data.fingerprint} {...data} />}
        >
          <Await state={state} doing="Loading the topology" retry={topology.reload}>
            {(network) => <Summary {...network} />}
          </Await>
        </Card>
        {data && <NodesCard />}
      </div>
      <div class="stack">
        <UploadCard />
        {data && <AddCard key={data.fingerprint} {...data} />}
        <SchemaCard />
      </div>
    </div>
  );
}
