import { useMemo } from "preact/hooks";
import type { QueryPlan, Topology } from "../../api/types.ts";
import { GraphView } from "../../graph/GraphView.tsx";
import { topology } from "../../state/catalog.ts";
import { hasQuery, queryPlan } from "../../state/draft.ts";
import { chooseNode, chosenNode } from "../../state/page.ts";
import { execution } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { sentence } from "../../ui/format.ts";
import { Legend } from "../../ui/Legend.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { sizeOf } from "../topology/size.ts";
import { drawable, queryDiagram, topologyDiagram } from "./diagrams.ts";
import { ExecutionCard } from "./ExecutionCard.tsx";
import { QueryCard } from "./QueryCard.tsx";
import { SchemaCard } from "./SchemaCard.tsx";
import { SubmittedCard } from "./SubmittedCard.tsx";

function Steps({ plan }: { plan: QueryPlan }) {
  const diagram = queryDiagram(plan);
  if (!drawable(diagram)) return <Empty title="This query has too many steps to draw" />;
  const legend = <Legend entries={{ pinned: "Pinned", unpinned: "Unpinned" }} />;
  return (
    <>
      <GraphView label="Steps of the query" diagram={diagram} legend={legend} />
      {plan.notes.length > 0 && <small>{plan.notes.map(sentence).join(" ")}</small>}
    </>
  );
}

function QueryPlanBody() {
  const state = queryPlan.state.value;
  if (!hasQuery.value)
    return <Empty title="No query yet">Its steps appear here as you type.</Empty>;
  if (state.error)
    return <Empty title="The query has an error">The reason is under the editor.</Empty>;
  return (
    <Await state={state} doing="Parsing">
      {(plan) => <Steps plan={plan} />}
    </Await>
  );
}

function Network({ network }: { network: Topology }) {
  const operators = execution.value?.data?.operators;
  const diagram = useMemo(() => topologyDiagram(network, operators ?? []), [network, operators]);
  if (!network.complete || !drawable(diagram)) {
    return (
      <Empty title="Too large for a diagram">
        See it on the <a href="#map">tree map</a>, or <a href="#topology">search its nodes</a>.
      </Empty>
    );
  }
  const legend = (
    <Legend
      entries={{
        used: "In this plan",
        plain: "Not used",
        failed: "Failed",
        route: "Route",
        link: "Link",
      }}
    />
  );
  return (
    <GraphView
      label="Nodes of the topology"
      diagram={diagram}
      legend={legend}
      chosen={chosenNode.value}
      onChoose={chooseNode}
    />
  );
}

export function PlanPage() {
  const state = topology.state.value;
  return (
    <div class="workbench">
      <div class="stack">
        <QueryCard />
        <SchemaCard />
      </div>
      <div class="stack">
        <ExecutionCard />
        <SubmittedCard />
      </div>
      <Card title="Query plan">
        <QueryPlanBody />
      </Card>
      <Card title="Topology" note={state.data && sizeOf(state.data)}>
        <Await state={state} doing="Loading the topology" retry={topology.reload}>
          {(network) => <Network network={network} />}
        </Await>
      </Card>
    </div>
  );
}
