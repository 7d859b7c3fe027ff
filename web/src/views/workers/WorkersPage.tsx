import type { Worker, WorkerPeer } from "../../api/types.ts";
import { topology } from "../../state/catalog.ts";
import { workers } from "../../state/figures.ts";
import { Card } from "../../ui/Card.tsx";
import { bytes, figure, ms, percent, share } from "../../ui/format.ts";
import { Empty } from "../../ui/states.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { beside, type Column, figures, PagedTable, troubledFirst } from "../../ui/Table.tsx";
import { Hop, NodeLink } from "../NodeLink.tsx";
import { Polled } from "../Polled.tsx";
import { AdoptCard } from "./AdoptCard.tsx";
import { isAiling, isBroken, PeerTrouble, WorkerBadges } from "./badges.tsx";
import { StartWorkers } from "./StartWorkers.tsx";

type Link = WorkerPeer & { from: string };

const WORKERS: Column<Worker>[] = [
  {
    title: "Node",
    rank: ({ node }) => node,
    cell: (worker) => (
      <>
        <NodeLink id={worker.node} /> <WorkerBadges {...worker} />
      </>
    ),
  },
  ...beside<Worker>(
    "Load, rows/s",
    (it) => [it.load, it.predicted_load],
    "The rows that arrive at the node, beside what the plans have reserved.",
  ),
  {
    title: "Capacity",
    about: "The rows a second that the node may receive.",
    rank: (it) => it.lowered_capacity ?? it.capacity ?? Infinity,
    class: "varying",
    cell: ({ capacity, lowered_capacity }) => (
      <>
        {figure(capacity ?? Infinity)}
        {lowered_capacity !== null && (
          <small class="under">lowered to {figure(lowered_capacity)}</small>
        )}
      </>
    ),
  },
  figures("Busy", (it) => it.busy_share, percent, "The share of one core that its operators take."),
  figures("Memory", (it) => it.memory_bytes, bytes, "The resident memory of its process."),
];

const LINKS: Column<Link>[] = [
  {
    title: "Link",
    rank: ({ from, node }) => `${from} ${node}`,
    cell: (link) => (
      <>
        <Hop from={link.from} to={link.node} /> <PeerTrouble {...link} />
      </>
    ),
  },
  ...beside<Link>(
    undefined,
    (it) => [it.latency_ms, it.predicted_latency_ms],
    "Half the round trip, beside the topology's figure.",
    ms,
  ),
];

function Fleet({ all }: { all: Worker[] }) {
  const links = all.flatMap(({ node, peers }) => peers.map((peer) => ({ ...peer, from: node })));
  const count = (which: (worker: Worker) => boolean) => all.filter(which).length;
  const nodes = topology.state.value.data?.node_count ?? all.length;
  return (
    <div class="split even">
      <Card title="Workers" class="dense">
        <Stats
          entries={[
            [
              "Live nodes",
              share(
                count(({ state }) => state === "alive"),
                nodes,
              ),
            ],
            [
              "Silent",
              figure(count(({ state }) => state === "silent")),
              "Workers whose report is late.",
            ],
            [
              "Gone",
              figure(count(({ state }) => state === "gone")),
              "Workers that have stopped or died. Plans avoid their nodes.",
            ],
            [
              "Overloaded",
              figure(count(({ overloaded }) => overloaded)),
              "Nodes that have had more than their capacity for ten seconds.",
            ],
            [
              "Cut links",
              figure(links.filter(({ cut }) => cut).length),
              "Links that do not answer. Plans avoid them.",
            ],
          ]}
        />
        <PagedTable
          label="Workers"
          columns={WORKERS}
          rows={troubledFirst(all, isAiling)}
          keyOf={({ node }) => node}
          size={15}
        />
      </Card>
      <div class="stack">
        <Card title="Link latency" note="one way" class="dense">
          {links.length === 0 ? (
            <Empty title="No link is measured yet" />
          ) : (
            <PagedTable
              label="Link latency"
              columns={LINKS}
              rows={troubledFirst(links, isBroken)}
              keyOf={({ from, node }) => JSON.stringify([from, node])}
            />
          )}
        </Card>
        <AdoptCard />
      </div>
    </div>
  );
}

export function WorkersPage() {
  return (
    <Polled state={workers.state.value} doing="Loading workers">
      {(all) =>
        all.length > 0 ? (
          <Fleet all={all} />
        ) : (
          <Card title="Workers">
            <Empty title="No worker has reported">
              Workers run the submitted queries, and measure load and latency.
            </Empty>
            <StartWorkers />
          </Card>
        )
      }
    </Polled>
  );
}
