import type { Topology } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { ChoiceField, FlagField, named, NumberField, TextField } from "../../ui/fields.tsx";
import { ChangeForm } from "../node/ChangeForm.tsx";
import {
  LinkFields,
  type LinkValues,
  NodeFields,
  type NodeValues,
  positioned,
} from "../node/nodeFields.tsx";

type Text = string | null;
type NewNode = NodeValues &
  LinkValues & { id: Text; to: Text; site: Text; stream: Text; rate: number | null };
type NewLink = LinkValues & { from: Text; to: Text; both_ways: boolean | null };

const given = (values: object) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));

export function AddCard({ network, nodes, streams }: Topology) {
  const ids = nodes.map(({ id }) => id);
  // A node comes with its first link, or its first measurement, so that it is never cut off.
  const joining = ({
    id,
    to,
    latency_ms,
    bandwidth_mbps,
    stream,
    rate,
    x,
    y,
    ...rest
  }: Partial<NewNode>) => [
    given({
      op: "add-node",
      id,
      ...rest,
      ...positioned({ x, y }),
      ...(stream && { streams: { [stream]: rate ?? 1 } }),
      ...(to && network === "matrix" && { rtt: { [to]: latency_ms ?? 1 } }),
    }),
    ...(to && network === "links"
      ? [given({ op: "add-link", from: id, to, latency_ms, bandwidth_mbps })]
      : []),
  ];
  return (
    <Card title="Change the topology" note="choose a node to change or remove it">
      <details>
        <summary>Add a node</summary>
        <ChangeForm<NewNode> action="Add node" changes={joining}>
          {(values, set) => (
            <>
              <TextField label="Id" value={values.id} onChange={(id) => set({ id })} />
              {network === "matrix" && (
                <TextField
                  label="Site"
                  usual="if the matrix has sites"
                  value={values.site}
                  onChange={(site) => set({ site })}
                />
              )}
              <NodeFields values={values} set={set} />
              {network !== "coordinates" && (
                <>
                  <TextField
                    label="Sends to"
                    usual="a node"
                    options={ids}
                    value={values.to}
                    onChange={(to) => set({ to })}
                  />
                  <LinkFields values={values} set={set} />
                </>
              )}
              {streams.length > 0 && (
                <>
                  <ChoiceField
                    label="Source of"
                    usual="no stream"
                    options={named(streams.map(({ name }) => name))}
                    value={values.stream}
                    onChange={(stream) => set({ stream })}
                  />
                  <NumberField
                    label="Rows/s"
                    usual="1"
                    min={0}
                    value={values.rate}
                    onChange={(rate) => set({ rate })}
                  />
                </>
              )}
            </>
          )}
        </ChangeForm>
      </details>
      {network !== "coordinates" && (
        <details>
          <summary>{network === "links" ? "Add a link" : "Set a latency"}</summary>
          <ChangeForm<NewLink>
            action={network === "links" ? "Add link" : "Set latency"}
            changes={(values) => [given({ op: "add-link", latency_ms: 1, ...values })]}
          >
            {(values, set) => (
              <>
                <TextField
                  label="From"
                  options={ids}
                  value={values.from}
                  onChange={(from) => set({ from })}
                />
                <TextField
                  label="To"
                  options={ids}
                  value={values.to}
                  onChange={(to) => set({ to })}
                />
                <LinkFields values={values} set={set} />
                <FlagField
                  label="Both ways"
                  value={values.both_ways}
                  onChange={(both_ways) => set({ both_ways })}
                />
              </>
            )}
          </ChangeForm>
        </details>
      )}
    </Card>
  );
}
