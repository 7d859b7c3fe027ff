import { useState } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import type { Adoption, Changed } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, figure, ms } from "../../ui/format.ts";
import { Failure, Warnings } from "../../ui/states.tsx";
import { figures, PagedTable } from "../../ui/Table.tsx";
import { useAction } from "../../ui/useAction.ts";
import { Effects } from "../Effects.tsx";

type Difference = Adoption["rates"][number];

/** The largest changes come first. */
function Differences({
  label,
  rows,
  joint,
  show,
}: {
  label: string;
  rows: Difference[];
  joint: string;
  show: (value: number) => string;
}) {
  if (rows.length === 0) return null;
  const name = ({ of }: Difference) => of.join(joint);
  const size = ({ before, after }: Difference) => Math.abs(after - before);
  const columns = [
    { title: label, cell: name, rank: name },
    figures("Now", (it: Difference) => it.before, show),
    figures("Measured", (it: Difference) => it.after, show),
  ];
  return (
    <PagedTable
      label={label}
      columns={columns}
      rows={rows.toSorted((a, b) => size(b) - size(a))}
      keyOf={(_, at) => at}
      size={6}
    />
  );
}

export function AdoptCard() {
  const { run, busy, error } = useAction();
  const [preview, setPreview] = useState<Adoption>();
  const [changed, setChanged] = useState<Changed>();
  const look = async () => {
    setChanged(undefined);
    setPreview(await answer(api.POST("/api/v1/topology/measurements/dry-run")));
  };
  const adopt = async () => {
    setChanged(await answer(api.POST("/api/v1/topology/measurements")));
    setPreview(undefined);
  };
  return (
    <Card title="Plan from measurements" class="dense">
      <small>
        Makes the measured latencies and source rates the topology's own, and repairs the plans that
        no longer fit. On one machine, they describe only its loopback.
      </small>
      <button aria-disabled={busy} onClick={() => run(look)}>
        Preview the measurements
      </button>
      {preview && (
        <>
          <Differences label="Latency" rows={preview.latencies} joint=" → " show={ms} />
          <Differences label="Rows/s" rows={preview.rates} joint=" on " show={figure} />
          <Effects {...preview.queries} />
          <Warnings lines={preview.warnings} />
          <p class="notice warn">
            About these figures would replace{" "}
            {counted(preview.latencies.length, "latency", "latencies")} and{" "}
            {counted(preview.rates.length, "rate")}. To keep the present ones, download the topology
            first.
          </p>
          <div class="buttons">
            <button onClick={() => setPreview(undefined)}>Cancel</button>
            <button class="danger" aria-disabled={busy} onClick={() => run(adopt)}>
              Overwrite the topology
            </button>
          </div>
        </>
      )}
      <Failure error={error} />
      {changed && (
        <p class="notice good" role="status">
          Adopted. {counted(changed.queries.length, "query", "queries")} changed.
        </p>
      )}
      <Warnings lines={changed?.warnings ?? []} />
    </Card>
  );
}
