import { signal } from "@preact/signals";
import { answer, api } from "../../api/client.ts";
import { revision } from "../../api/live.ts";
import type { Node } from "../../api/types.ts";
import { chooseNode, page } from "../../state/page.ts";
import { resource } from "../../state/resource.ts";
import { Card } from "../../ui/Card.tsx";
import { figure, share } from "../../ui/format.ts";
import { Await, Empty } from "../../ui/states.tsx";

const PAGE_SIZE = 25;

const asked = signal({ search: "", offset: 0, limit: PAGE_SIZE });

const found = resource(
  () =>
    page.value === "topology" && revision.value
      ? { query: asked.value, at: revision.value }
      : undefined,
  ({ query }) => answer(api.GET("/api/v1/topology/nodes", { params: { query } })),
);

function Row({ id, tier, failed, slots, slots_used, load, capacity }: Node) {
  return (
    <tr>
      <th scope="row">
        <button class="link" onClick={() => chooseNode(id)}>
          {id}
        </button>{" "}
        {failed && <span class="badge bad">failed</span>}
      </th>
      <td>{tier ?? "–"}</td>
      <td>{share(slots_used, slots)}</td>
      <td>{share(load, capacity)}</td>
    </tr>
  );
}

function Pager({ total }: { total: number }) {
  const { offset } = asked.value;
  if (offset === 0 && total <= PAGE_SIZE) return null;
  const turn = (label: string, to: number, possible: boolean) => (
    <button
      class="small"
      disabled={!possible}
      onClick={() => (asked.value = { ...asked.value, offset: to })}
    >
      {label}
    </button>
  );
  return (
    <div class="row">
      <small>
        {figure(offset + 1)} to {figure(Math.min(offset + PAGE_SIZE, total))} of {figure(total)}
      </small>
      {turn(
        "Previous",
        Math.min(offset, Math.ceil(total / PAGE_SIZE) * PAGE_SIZE) - PAGE_SIZE,
        offset > 0,
      )}
      {turn("Next", offset + PAGE_SIZE, offset + PAGE_SIZE < total)}
    </div>
  );
}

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
        {({ total, nodes }) =>
          total === 0 ? (
            <Empty title="No node has such a name" />
          ) : (
            <>
              <div class="scrolls">
                <table>
                  <thead>
                    <tr>
                      {["Node", "Tier", "Slots reserved", "Load reserved"].map((name) => (
                        <th key={name} scope="col">
                          {name}
                        </th>
                      ))}
                    </tr>
                  </thead>
                  <tbody>
                    {nodes.map((node) => (
                      <Row key={node.id} {...node} />
                    ))}
                  </tbody>
                </table>
              </div>
              <Pager total={total} />
            </>
          )
        }
      </Await>
    </Card>
  );
}
