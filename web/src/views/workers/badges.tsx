import type { Worker, WorkerPeer } from "../../api/types.ts";
import { duration, sentence } from "../../ui/format.ts";

const TONES = { alive: "good", silent: "warn", gone: "bad" };

/** A peer is asked four times a second. */
const SILENT_MS = 1000;
/** Less may be the error of measuring it. */
const SKEW_MS = 2000;

export const isAiling = ({ state, failed, overloaded }: Worker) =>
  state !== "alive" || failed || overloaded;

export const isBroken = ({ cut, silent_ms, reason }: WorkerPeer) =>
  cut || silent_ms > SILENT_MS || reason !== null;

export function WorkerBadges({ state, failed, overloaded, clock_skew_ms }: Worker) {
  const skew = state === "gone" ? 0 : (clock_skew_ms ?? 0);
  return (
    <>
      <span class={`badge ${TONES[state]}`}>{state}</span>{" "}
      {failed && state !== "gone" && <span class="badge bad">failed</span>}{" "}
      {overloaded && <span class="badge warn">overloaded</span>}{" "}
      {Math.abs(skew) >= SKEW_MS && (
        <span class="badge warn">
          clock {duration(Math.abs(skew) / 1000)} {skew > 0 ? "fast" : "slow"}
        </span>
      )}
    </>
  );
}

export function PeerTrouble({ cut, silent_ms, reason }: WorkerPeer) {
  return (
    <>
      {cut && <span class="badge bad">cut</span>}{" "}
      {silent_ms > SILENT_MS && (
        <span class="badge warn">silent for {duration(silent_ms / 1000)}</span>
      )}
      {reason !== null && <small class="under">{sentence(reason)}</small>}
    </>
  );
}
