import type { WorkerPeer } from "../../api/types.ts";
import { workers } from "../../state/figures.ts";
import { bytes, figure, known, ms, percent } from "../../ui/format.ts";
import { Gauge } from "../../ui/Gauge.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { beside, type Column, PagedTable, troubledFirst } from "../../ui/Table.tsx";
import { NodeLink } from "../NodeLink.tsx";
import { isBroken, PeerTrouble, WorkerBadges } from "./badges.tsx";

const PEERS: Column<WorkerPeer>[] = [
  {
    title: "Latency to",
    rank: ({ node }) => node,
    cell: (peer) => (
      <>
        <NodeLink id={peer.node} /> <PeerTrouble {...peer} />
      </>
    ),
  },
  ...beside<WorkerPeer>(undefined, (it) => [it.latency_ms, it.predicted_latency_ms], undefined, ms),
];

/** What a node's worker measures, if it has one. */
export function WorkerFacts({ node }: { node: string }) {
  const worker = workers.state.value.data?.find((each) => each.node === node);
  if (!worker) return null;
  const { load, capacity, lowered_capacity, busy_share, memory_bytes, peers, address } = worker;
  return (
    <div class="stack dense" role="group" aria-label="Worker">
      {load !== null && <Gauge label="Measured load, rows/s" used={load} limit={capacity} />}
      <div class="inline wraps">
        <h3>Worker</h3>
        <WorkerBadges {...worker} />
        <small>{address}</small>
      </div>
      {lowered_capacity !== null && (
        <small>Since an overload, plans assume {figure(lowered_capacity)} rows/s.</small>
      )}
      {worker.state !== "gone" && (
        <Stats
          entries={[
            ["Busy", known(busy_share, percent)],
            ["Memory", known(memory_bytes, bytes)],
          ]}
        />
      )}
      {peers.length > 0 && (
        <PagedTable
          label="Latency to peers"
          columns={PEERS}
          rows={troubledFirst(peers, isBroken)}
          keyOf={(peer) => peer.node}
          size={5}
        />
      )}
    </div>
  );
}
