import type { components } from "./schema.d.ts";

type Schemas = components["schemas"];

export type Changed = Schemas["Changed"];
export type Comparison = Schemas["Comparison"];
export type Deployment = Schemas["Deployment"];
export type ExecutionDetail = Schemas["ExecutionDetail"];
export type Histogram = Schemas["Histogram"];
export type LinkFigures = Schemas["LinkFigures"];
export type MapDetail = Schemas["Map"];
export type Metrics = Schemas["Metrics"];
export type Node = Schemas["Node"];
export type NodeDetail = Schemas["NodeDetail"];
export type Operator = Schemas["Operator"];
export type OperatorFigures = Schemas["OperatorFigures"];
export type Placement = Schemas["Placement"];
export type PlanRequest = Schemas["PlanRequest"];
export type Policies = Schemas["Policies"];
export type Problem = Schemas["Problem"];
export type Query = Schemas["Query"];
export type QueryPlan = Schemas["QueryPlan"];
export type ResultRow = Schemas["ResultRow"];
export type Revisions = Schemas["Revisions"];
export type SourceFigures = Schemas["SourceFigures"];
export type Topology = Schemas["Topology"];
export type Upload = Schemas["Upload"];
export type Worker = Schemas["Worker"];
export type WorkerPeer = Schemas["WorkerPeer"];
