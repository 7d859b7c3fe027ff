import type { Metrics } from "../api/types.ts";
import { figure, ms, percent } from "../ui/format.ts";

interface Measure {
  label: string;
  /** Nothing, if the plan has no such figure. */
  text: (metrics: Metrics) => string | undefined;
}

function measure(
  label: string,
  read: (metrics: Metrics) => number | null | undefined,
  show = figure,
): Measure {
  return {
    label,
    text(metrics) {
      const value = read(metrics);
      return typeof value === "number" ? show(value) : undefined;
    },
  };
}

/** By the path that a comparison's `best` names. */
export const MEASURES = {
  "latency_ms.mean": measure("Mean latency", (m) => m.latency_ms.mean, ms),
  "latency_ms.p50": measure("Median latency", (m) => m.latency_ms.p50, ms),
  "latency_ms.p90": measure("p90 latency", (m) => m.latency_ms.p90, ms),
  "latency_ms.p99": measure("p99 latency", (m) => m.latency_ms.p99, ms),
  "latency_ms.max": measure("Worst latency", (m) => m.latency_ms.max, ms),
  "delta_ms.mean": measure("Mean over direct", (m) => m.delta_ms.mean, ms),
  throughput_headroom: measure(
    "Room to grow",
    (m) => m.throughput_headroom,
    (times) => `${figure(times)}×`,
  ),
  traffic_bytes_per_s: measure(
    "Traffic",
    (m) => m.traffic_bytes_per_s,
    (bytes) => `${figure(bytes / 1000)} kB/s`,
  ),
  slots_used: measure("Slots", (m) => m.slots_used),
  nodes_used: measure("Nodes", (m) => m.nodes_used),
  energy_mw: measure(
    "Energy",
    (m) => m.energy_mw,
    (power) => `${figure(power)} mW`,
  ),
  "failures.survived_share": measure(
    "Failures survived",
    (m) => m.failures?.survived_share,
    percent,
  ),
  sources: measure("Sources", (m) => m.sources),
  depth: measure("Depth", (m) => m.depth),
  aggregators: measure("Aggregators", (m) => m.aggregators),
  peak_utilisation: measure("Peak utilisation", (m) => m.peak_utilisation, percent),
  sink_load: measure("Load at the sink", (m) => m.sink_load),
  overloaded: measure("Overloaded nodes", (m) => m.overloaded),
};

export type MeasureKey = keyof typeof MEASURES;

export const labelled = (metrics: Metrics, keys: MeasureKey[]) =>
  keys.flatMap((key): [string, string][] => {
    const text = MEASURES[key].text(metrics);
    return text === undefined ? [] : [[MEASURES[key].label, text]];
  });
