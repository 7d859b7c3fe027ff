import { share } from "./format.ts";

export function Gauge({
  label,
  used,
  limit,
}: {
  label: string;
  used: number;
  limit: number | null;
}) {
  return (
    <div class="gauge">
      <span class="muted">{label}</span>
      <span>{share(used, limit)}</span>
      {limit !== null && (
        <div class={`bar ${used > 0 && used >= limit ? "full" : ""}`}>
          <div style={{ width: `${limit > 0 ? Math.min(used / limit, 1) * 100 : 0}%` }} />
        </div>
      )}
    </div>
  );
}
