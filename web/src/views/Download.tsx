import { useEffect, useState } from "preact/hooks";
import { answer, api } from "../api/client.ts";
import { renew } from "../state/plans.ts";
import { Failure } from "../ui/states.tsx";
import { useAction } from "../ui/useAction.ts";

const FORMATS = ["json", "csv", "dot", "svg", "html"] as const;
type Format = (typeof FORMATS)[number];

/** A plain link could not send the token. */
async function download(id: string, format: Format) {
  const params = { path: { id }, query: { format } };
  const file = await answer(api.GET("/api/v1/placements/{id}/plan", { params, parseAs: "blob" }));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `plan.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function Download({ placement }: { placement: string }) {
  const [format, setFormat] = useState<Format>("json");
  const { run, busy, error, forget } = useAction();
  useEffect(forget, [placement]);
  return (
    <>
      <div class="inline">
        <select
          aria-label="Format"
          value={format}
          onChange={({ currentTarget }) => setFormat(currentTarget.value as Format)}
        >
          {FORMATS.map((name) => (
            <option key={name} value={name}>
              {name.toUpperCase()}
            </option>
          ))}
        </select>
        <button aria-disabled={busy} onClick={() => run(() => download(placement, format))}>
          Download
        </button>
      </div>
      <Failure error={error} retry={renew} />
    </>
  );
}
