import { useMemo } from "preact/hooks";
import type { Placement } from "../../api/types.ts";
import { GraphView } from "../../graph/GraphView.tsx";
import { MapView } from "../../map/MapView.tsx";
import { topology } from "../../state/catalog.ts";
import { chooseNode, chosenNode } from "../../state/page.ts";
import { execution, preview, watched } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { duration } from "../../ui/format.ts";
import { Legend } from "../../ui/Legend.tsx";
import { Await, Empty, explain, Warnings, violationText } from "../../ui/states.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { Download } from "../Download.tsx";
import { labelled, type MeasureKey } from "../measures.ts";
import { StateBadge } from "../StateBadge.tsx";
import { drawable, executionDiagram } from "./diagrams.ts";
import { repairOf } from "./SubmittedCard.tsx";

const FIGURES: MeasureKey[] = [
  "latency_ms.mean",
  "throughput_headroom",
  "traffic_bytes_per_s",
  "slots_used",
  "energy_mw",
  "failures.survived_share",
];

function Drawing({ placement }: { placement: Placement }) {
  const diagram = useMemo(() => executionDiagram(placement.operators), [placement]);
  if (placement.more_operators > 0 || !drawable(diagram)) {
    if (topology.state.value.data?.has_positions)
      return <MapView placement={placement} chosen={chosenNode.value} onChoose={chooseNode} />;
    return (
      <Empty title="This plan is too large to draw">
        Download it for every operator and route.
      </Empty>
    );
  }
  const copied = diagram.arrows.some(({ look }) => look === "copy");
  const entries = {
    pinned: "Pinned",
    unpinned: "Unpinned",
    forward: "Forward",
    route: "Route",
    ...(copied && { copy: "Second copy" }),
  };
  return (
    <GraphView
      label="Nodes of the plan"
      diagram={diagram}
      legend={<Legend entries={entries} hint="Click a node to see why, or to fail it" />}
      chosen={chosenNode.value}
      onChoose={chooseNode}
    />
  );
}

function Body() {
  const error = watched.value?.error;
  if (error) return <Empty title="This query waits until it fits again">{explain(error)}</Empty>;
  if (!execution.value) {
    return (
      <Empty title="No plan yet">
        Write a query and choose Show plan, to see where each of its operators would run.
      </Empty>
    );
  }
  return (
    <Await
      state={execution.value}
      doing="Planning"
      retry={watched.value ? undefined : () => preview()}
    >
      {(placement) => (
        <>
          <Stats
            entries={[
              ["Planning time", duration(placement.seconds)],
              ...labelled(placement.metrics, FIGURES),
            ]}
          />
          {watched.value?.moves && <p class="notice good">{repairOf(watched.value)}</p>}
          <Warnings lines={placement.violations.map(violationText)} tone="bad" />
          <Warnings lines={placement.warnings} />
          <Drawing placement={placement} />
        </>
      )}
    </Await>
  );
}

export function ExecutionCard() {
  const { data, loading } = execution.value ?? {};
  const query = watched.value;
  const note = (
    <>
      {query ? <StateBadge query={query} /> : data && <span class="badge">preview</span>}
      {[query?.name, query?.strategy ?? data?.strategy].filter(Boolean).join(" · ")}
      {loading && data && <span class="spinner" role="status" aria-label="Planning" />}
    </>
  );
  return (
    <Card title="Execution plan" note={note} actions={data && <Download placement={data.id} />}>
      <Body />
    </Card>
  );
}
