import type { Metrics, Placement } from "../api/types.ts";
import { counted, duration, figure, ms, percent } from "../ui/format.ts";
import type { Stat } from "../ui/Stats.tsx";

/** `read` gives nothing if the plan has no such figure. */
const measure = (
  label: string,
  read: (metrics: Metrics) => number | null | undefined,
  show: (value: number) => string,
  about: string,
) => ({ label, read, show, about });

const within = (share: string) => `${share} of the sources reach the sink within this time.`;

/** By the path that a comparison's `best` names. */
export const MEASURES = {
  "latency_ms.mean": measure(
    "Mean latency",
    (m) => m.latency_ms.mean,
    ms,
    "The time from a source to its sink along the plan's links, averaged over the sources.",
  ),
  "latency_ms.p50": measure("Median latency", (m) => m.latency_ms.p50, ms, within("Half")),
  "latency_ms.p90": measure("p90 latency", (m) => m.latency_ms.p90, ms, within("90%")),
  "latency_ms.p99": measure("p99 latency", (m) => m.latency_ms.p99, ms, within("99%")),
  "latency_ms.max": measure(
    "Worst latency",
    (m) => m.latency_ms.max,
    ms,
    "That of the slowest source.",
  ),
  "delta_ms.mean": measure(
    "Mean over direct",
    (m) => m.delta_ms.mean,
    ms,
    "What the plan adds to sending each stream straight to the sink, or along its shortest route.",
  ),
  throughput_headroom: measure(
    "Room to grow",
    (m) => m.throughput_headroom,
    (times) => `${figure(times)}×`,
    "The factor by which all rates can grow before a link is full.",
  ),
  traffic_bytes_per_s: measure(
    "Traffic",
    (m) => m.traffic_bytes_per_s,
    (bytes) => `${figure(bytes / 1000)} kB/s`,
    "The estimated bytes, summed over all links.",
  ),
  network_use: measure(
    "Network use",
    (m) => m.network_use,
    figure,
    "Load times latency, summed over the links. The objective “network” makes it least.",
  ),
  cost: measure(
    "Cost",
    (m) => m.cost,
    figure,
    "For 30 days, by the nodes' columns price and price_per_gb.",
  ),
  links_between_sites: measure(
    "Links between sites",
    (m) => m.links_between_sites,
    figure,
    "The used links whose ends differ in the column site.",
  ),
  slots_used: measure(
    "Slots",
    (m) => m.slots_used,
    figure,
    "The operators that take one of a node's slots.",
  ),
  nodes_used: measure(
    "Nodes",
    (m) => m.nodes_used,
    figure,
    "The nodes with an operator of any kind.",
  ),
  energy_mw: measure(
    "Energy",
    (m) => m.energy_mw,
    (power) => `${figure(power)} mW`,
    "Bytes sent and rows processed, at each tier's prices. The default prices are assumptions.",
  ),
  "failures.survived_share": measure(
    "Failures survived",
    (m) => m.failures?.survived_share,
    percent,
    "Of all single failures of a link or an inner node, those that the plan outlasts without a repair.",
  ),
  worst_failure: measure(
    "Worst failure",
    (m) => m.worst_failure?.sources,
    (count) => counted(count, "source"),
    "The most that the failure of one node cuts off, until a repair.",
  ),
  sources: measure(
    "Sources",
    (m) => m.sources,
    figure,
    "The nodes that send a stream of their own.",
  ),
  depth: measure("Depth", (m) => m.depth, figure, "The most links between a source and the sink."),
  aggregators: measure(
    "Aggregators",
    (m) => m.aggregators,
    figure,
    "The nodes that merge the streams of others.",
  ),
  peak_utilisation: measure(
    "Peak utilisation",
    (m) => m.peak_utilisation,
    percent,
    "The highest share of a node's capacity that arrives at it.",
  ),
  overloaded: measure(
    "Overloaded nodes",
    (m) => m.overloaded,
    figure,
    "The nodes that get more than their capacity.",
  ),
};

export type MeasureKey = keyof typeof MEASURES;

export const PLANNING = "How long the coordinator took to make the plan and to check it.";

export const planningTime = ({ seconds }: Placement): Stat => [
  "Planning time",
  duration(seconds),
  PLANNING,
];

export const labelled = (metrics: Metrics, keys: MeasureKey[]) =>
  keys.flatMap((key): Stat[] => {
    const { label, read, show, about } = MEASURES[key];
    const value = read(metrics);
    return typeof value === "number" ? [[label, show(value), about]] : [];
  });
