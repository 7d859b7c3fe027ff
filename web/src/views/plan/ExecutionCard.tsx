import { useMemo } from "preact/hooks";
import type { Placement } from "../../api/types.ts";
import { GraphView } from "../../graph/GraphView.tsx";
import { MapView } from "../../map/MapView.tsx";
import { hasQuery } from "../../state/draft.ts";
import { chosenRoute } from "../../state/node.ts";
import { chooseNode, chosenNode } from "../../state/page.ts";
import { execution, isEdited, preview, watched } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { Legend } from "../../ui/Legend.tsx";
import { Await, Empty, explain, Warnings, violationText } from "../../ui/states.tsx";
import { Stats } from "../../ui/Stats.tsx";
import { labelled, type MeasureKey, planningTime } from "../measures.ts";
import { PlanDownload } from "../PlanDownload.tsx";
import { StateBadge } from "../StateBadge.tsx";
import { drawable, executionDiagram } from "./diagrams.ts";
import { Standing } from "./Standing.tsx";

const FIGURES: MeasureKey[] = [
  "latency_ms.mean",
  "throughput_headroom",
  "traffic_bytes_per_s",
  "slots_used",
  "energy_mw",
  "failures.survived_share",
  "cost",
];

function Drawing({ placement }: { placement: Placement }) {
  const diagram = useMemo(() => executionDiagram(placement.operators), [placement]);
  if (placement.more_operators > 0 || !drawable(diagram))
    return <MapView placement={placement} route={chosenRoute.value} onChoose={chooseNode} />;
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
      legend={<Legend entries={entries} hint="Choose a node to see why, or to fail it" />}
      chosen={chosenNode.value}
      onChoose={chooseNode}
    />
  );
}

/** A submitted query's plan is the one that runs, whatever the editor holds. */
const isStale = () => !watched.value && (isEdited.value || Boolean(execution.value?.loading));

function Edited() {
  return (
    <div class="notice warn inline wraps" role="status">
      {watched.value
        ? `This is the plan of ${watched.value.name} as it was submitted. The editor holds something else.`
        : "This plan is out of date: the query or its settings have changed."}
      {hasQuery.value && (
        <button class="small" onClick={() => preview()}>
          Plan again
        </button>
      )}
    </div>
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
          {isEdited.value && <Edited />}
          <div class={`stack plan ${isStale() ? "stale" : ""}`} inert={isStale() && isEdited.value}>
            <Stats entries={[planningTime(placement), ...labelled(placement.metrics, FIGURES)]} />
            {watched.value && <Standing query={watched.value} />}
            <Warnings lines={placement.violations.map(violationText)} tone="bad" />
            <Warnings lines={placement.warnings} />
            <Drawing placement={placement} />
          </div>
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
      {query ? (
        <StateBadge query={query} />
      ) : (
        data && (
          <span class={`badge ${isEdited.value ? "warn" : ""}`}>
            {isEdited.value ? "out of date" : "preview"}
          </span>
        )
      )}
      {[query?.name, query?.strategy ?? data?.strategy].filter(Boolean).join(" · ")}
      {loading && data && <span class="spinner" role="status" aria-label="Planning" />}
    </>
  );
  return (
    <Card
      title="Execution plan"
      note={note}
      actions={data && <PlanDownload id={data.id} isStale={isStale()} />}
    >
      <Body />
    </Card>
  );
}
