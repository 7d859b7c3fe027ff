import { signal } from "@preact/signals";
import { answer, api } from "../../api/client.ts";
import { revision } from "../../api/live.ts";
import type { Node } from "../../api/types.ts";
import { page } from "../../state/page.ts";
import { resource } from "../../state/resource.ts";
import { Card } from "../../ui/Card.tsx";
import { share } from "../../ui/format.ts";
import { Pager } from "../../ui/Pager.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { type Column, Table } from "../../ui/Table.tsx";
import { NodeLink } from "../NodeLink.tsx";

const PAGE_SIZE = 25;

const asked = signal({ search: "", offset: 0, limit: PAGE_SIZE });

const found = resource(
  () =>
    page.value === "topology" && revision.value
      ? { query: asked.value, at: revision.value }
      : undefined,
  ({ query }) => answer(api.GET("/api/v1/topology/nodes", { params: { query } })),
);

const COLUMNS: Column<Node>[] = [
  {
    title: "Node",
    cell: ({ id, failed }) => (
      <>
        <NodeLink id={id} /> {failed && <span class="badge bad">failed</span>}
      </>
    ),
  },
  { title: "Tier", cell: ({ tier }) => tier ?? "–" },
  { title: "Slots reserved", cell: ({ slots_used, slots }) => share(slots_used, slots) },
  { title: "Load reserved", cell: ({ load, capacity }) => share(load, capacity) },
];

export function NodesCard() {
  const search = (
    <input
      type="search"
      aria-label="Find a node"
      placeholder="Find a node"
      value={asked.value.search}
      onInput={({ currentTarget }) =>
        (asked.value = { ...asked.value, search: currentTarget.value, offset: 0 })
      }
    />
  );
  return (
    <Card title="Nodes" actions={search}>
      <Await state={found.state.value} doing="Loading nodes" retry={found.reload}>
        {({ node_count: total, nodes }) =>
          total === 0 ? (
            <Empty title="No node has such a name" />
          ) : (
            <>
              <Table label="Nodes" columns={COLUMNS} rows={nodes} keyOf={({ id }) => id} />
              <Pager
                total={total}
                size={PAGE_SIZE}
                offset={asked.value.offset}
                onTurn={(offset) => (asked.value = { ...asked.value, offset })}
              />
            </>
          )
        }
      </Await>
    </Card>
  );
}
