import { signal } from "@preact/signals";
import { answer, api } from "../../api/client.ts";
import { revision } from "../../api/live.ts";
import type { Node, NodeOrder } from "../../api/types.ts";
import { onReplaced } from "../../state/catalog.ts";
import { page } from "../../state/page.ts";
import { resource } from "../../state/resource.ts";
import { Card } from "../../ui/Card.tsx";
import { share } from "../../ui/format.ts";
import { Pager } from "../../ui/Pager.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { type Column, type Order, Table } from "../../ui/Table.tsx";
import { NodeLink } from "../NodeLink.tsx";

const PAGE_SIZE = 25;

/** What the coordinator sorts each column by. */
const ORDERS: NodeOrder[] = ["id", "tier", "slots_used", "load"];

const asked = signal<{ search: string; offset: number; order?: Order }>({ search: "", offset: 0 });
onReplaced(() => (asked.value = { search: "", offset: 0 }));

const found = resource(
  () =>
    page.value === "topology" && revision.value
      ? { ...asked.value, at: revision.value }
      : undefined,
  ({ search, offset, order }) => {
    const query = {
      search,
      offset,
      limit: PAGE_SIZE,
      sort: order && ORDERS[order.at],
      descending: order?.isDescending,
    };
    return answer(api.GET("/api/v1/topology/nodes", { params: { query } }));
  },
);

const COLUMNS: Column<Node>[] = [
  {
    title: "Node",
    rank: ({ id }) => id,
    cell: ({ id, failed }) => (
      <>
        <NodeLink id={id} /> {failed && <span class="badge bad">failed</span>}
      </>
    ),
  },
  { title: "Tier", rank: ({ tier }) => tier, cell: ({ tier }) => tier ?? "–" },
  {
    title: "Slots reserved",
    rank: (it) => it.slots_used,
    cell: ({ slots_used, slots }) => share(slots_used, slots),
  },
  {
    title: "Load reserved",
    rank: ({ load }) => load,
    cell: ({ load, capacity }) => share(load, capacity),
  },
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
    <Card title="Nodes" class="dense" actions={search}>
      <Await state={found.state.value} doing="Loading nodes" retry={found.reload}>
        {({ node_count: total, nodes }) =>
          total === 0 ? (
            <Empty title="No node has such a name" />
          ) : (
            <>
              <Table
                label="Nodes"
                columns={COLUMNS}
                rows={nodes}
                keyOf={({ id }) => id}
                order={asked.value.order}
                onSort={(order) => (asked.value = { ...asked.value, order, offset: 0 })}
              />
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
