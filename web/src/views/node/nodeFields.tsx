import { topology } from "../../state/catalog.ts";
import { NumberField, TextField } from "../../ui/fields.tsx";

export interface NodeValues {
  capacity: number | null;
  slots: number | null;
  weight: number | null;
  tier: string | null;
  x: number | null;
  y: number | null;
}

export interface LinkValues {
  latency_ms: number | null;
  bandwidth_mbps: number | null;
}

interface Props<T> {
  values: Partial<T>;
  set: (change: Partial<T>) => void;
}

/** A position as a change spells it. */
export function positioned({ x, y }: Partial<NodeValues>) {
  const [first, second] = [x ?? undefined, y ?? undefined];
  return topology.state.value.data?.is_on_globe
    ? { lon: first, lat: second }
    : { x: first, y: second };
}

export function NodeFields({ values, set }: Props<NodeValues>) {
  const { tiers = [], has_positions, network, is_on_globe } = topology.state.value.data ?? {};
  return (
    <>
      <NumberField
        label="Capacity"
        usual="unlimited"
        min={0}
        about="The load that it may receive"
        value={values.capacity}
        onChange={(capacity) => set({ capacity })}
      />
      <NumberField
        label="Slots"
        usual="unlimited"
        min={0}
        step={1}
        about="The operators that it may run"
        value={values.slots}
        onChange={(slots) => set({ slots })}
      />
      <NumberField
        label="Weight"
        usual="1"
        min={0}
        about="Its own load in a tree"
        value={values.weight}
        onChange={(weight) => set({ weight: weight ?? 1 })}
      />
      {tiers.length > 0 && (
        <TextField
          label="Tier"
          options={tiers.map(({ name }) => name)}
          value={values.tier}
          onChange={(tier) => set({ tier })}
        />
      )}
      {has_positions && network !== "matrix" && (
        <>
          <NumberField
            label={is_on_globe ? "Longitude" : "x"}
            value={values.x}
            onChange={(x) => set({ x })}
          />
          <NumberField
            label={is_on_globe ? "Latitude" : "y"}
            value={values.y}
            onChange={(y) => set({ y })}
          />
        </>
      )}
    </>
  );
}

export function LinkFields({ values, set }: Props<LinkValues>) {
  return (
    <>
      <NumberField
        label="Latency, ms"
        usual="1"
        min={0}
        value={values.latency_ms}
        onChange={(latency_ms) => set({ latency_ms: latency_ms ?? 1 })}
      />
      {topology.state.value.data?.network === "links" && (
        <NumberField
          label="Bandwidth, Mbit/s"
          usual="unlimited"
          min={0}
          value={values.bandwidth_mbps}
          onChange={(bandwidth_mbps) => set({ bandwidth_mbps })}
        />
      )}
    </>
  );
}
