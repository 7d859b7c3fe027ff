import type { Link, Node, Replacement } from "../../api/types.ts";
import { topology } from "../../state/catalog.ts";
import { choose, chosen, previewed, readAs, replaceTopology } from "../../state/upload.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, figure, ms, rounded } from "../../ui/format.ts";
import { Failure, Loading, Warnings } from "../../ui/states.tsx";
import { type Column, figures, PagedTable } from "../../ui/Table.tsx";
import { useAction } from "../../ui/useAction.ts";
import { Effects } from "../Effects.tsx";
import { inFormWords, ReadingFields } from "./ReadingFields.tsx";
import { sizeOf } from "./size.ts";
import { uploaded } from "./UploadCard.tsx";

const SAMPLE_ROWS = 5;

const position = (isOnGlobe: boolean) => [
  figures<Node>(isOnGlobe ? "Longitude" : "x", ({ x }) => x, rounded),
  figures<Node>(isOnGlobe ? "Latitude" : "y", ({ y }) => y, rounded),
];
const NODES: Column<Node>[] = [
  { title: "Node", cell: ({ id }) => id, rank: ({ id }) => id },
  figures("Capacity", ({ capacity }) => capacity ?? Infinity),
  figures("Slots", ({ slots }) => slots ?? Infinity),
  figures("Weight", ({ weight }) => weight),
];
const LINKS: Column<Link>[] = [
  { title: "Link", cell: ({ from, to }) => `${from} → ${to}`, rank: ({ from }) => from },
  figures("Latency", ({ latency_ms }) => latency_ms, ms),
  figures("Mbit/s", ({ bandwidth_mbps }) => bandwidth_mbps ?? Infinity),
];

const lacksSink = ({ topology: { sink, sinks } }: Replacement) =>
  sink === null && sinks.length === 0;

function Read(read: Replacement) {
  const { topology: network, first_nodes, first_links, queries, drops_changes } = read;
  const { reading, files } = chosen.value;
  const mayBeLinks = network.network === "matrix" && !reading.read_as && !files.rtt?.length;
  return (
    <>
      <p>
        <strong>{sizeOf(network)}</strong>, {counted(network.streams.length, "stream")}
        {network.sink !== null && `, and the sink on ${network.sink}`}.
      </p>
      {mayBeLinks && (
        <div class="notice warn inline wraps">
          These rows are read as pings: any node can reach any other, and latencies that are not
          listed are estimated.
          <button class="small" onClick={() => readAs({ read_as: "links" })}>
            Only these links exist
          </button>
        </div>
      )}
      <Warnings
        lines={lacksSink(read) ? ["It has no sink. Pick the node that gets the results"] : []}
        tone="bad"
      />
      <Warnings lines={network.warnings.map(inFormWords)} />
      <div class={first_links.length > 0 ? "halves" : undefined}>
        <div class="stack tight">
          <PagedTable
            label="Nodes as read"
            columns={
              network.has_positions && network.network !== "matrix"
                ? [...NODES, ...position(network.is_on_globe)]
                : NODES
            }
            rows={first_nodes}
            keyOf={({ id }) => id}
            size={SAMPLE_ROWS}
          />
        </div>
        {first_links.length > 0 && (
          <div class="stack tight">
            <PagedTable
              label="Links as read"
              columns={LINKS}
              rows={first_links}
              keyOf={(_, at) => at}
              size={SAMPLE_ROWS}
            />
          </div>
        )}
      </div>
      {network.node_count > first_nodes.length && (
        <small>These are the first {figure(first_nodes.length)} nodes.</small>
      )}
      <Effects {...queries} />
      <Warnings
        lines={
          drops_changes
            ? ["The changes to the current topology end with it. To keep them, download it first"]
            : []
        }
      />
    </>
  );
}

export function PreviewCard() {
  const { files, round } = chosen.value;
  const { data, error, loading } = previewed.state.value;
  const read = data?.round === round ? data : undefined;
  const { run, busy, error: refusal } = useAction();
  const nodes = read?.topology.complete ? read.topology.nodes : (read?.first_nodes ?? []);
  const failure = error ?? refusal;
  const isReady = read && !error && !loading && !lacksSink(read);
  return (
    <Card
      title="Preview"
      class="dense preview"
      note={
        <>
          {files.text?.[0]?.name}
          {loading && read && <span class="spinner" role="status" aria-label="Reading" />}
        </>
      }
    >
      <ReadingFields key={round} nodes={nodes.map(({ id }) => id)} />
      {!loading && <Failure error={failure && new Error(inFormWords(failure.message))} />}
      {read && !error ? <Read {...read} /> : loading && <Loading what="Reading the topology" />}
      <div class="inline">
        <button
          class="primary"
          disabled={!isReady}
          aria-disabled={busy}
          onClick={() => run(async () => (uploaded.value = await replaceTopology()))}
        >
          {topology.state.value.data ? "Replace the topology" : "Use this topology"}
        </button>
        <button onClick={() => choose("text", [])}>Cancel</button>
      </div>
    </Card>
  );
}
