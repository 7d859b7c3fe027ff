import { useEffect, useState } from "preact/hooks";
import { Failure } from "./states.tsx";
import { useAction } from "./useAction.ts";

interface Props<F extends string> {
  /** From each format to its words. The first is the default. */
  formats: Partial<Record<F, string>>;
  make: (format: F) => Promise<[name: string, file: Blob]>;
  /** An error about something else than this is forgotten. */
  of?: unknown;
  /** Why it cannot be had now. */
  hindrance?: string;
  retry?: () => void;
}

/** A plain link could not send the token. */
function save([name, file]: [string, Blob]) {
  const link = document.createElement("a");
  [link.href, link.download] = [URL.createObjectURL(file), name];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function Download<F extends string>({ formats, make, of, hindrance, retry }: Props<F>) {
  const all = Object.keys(formats) as F[];
  const [picked, pick] = useState<F>();
  const format = all.find((it) => it === picked) ?? all[0];
  const { run, busy, error, forget } = useAction();
  useEffect(forget, [of]);
  if (format === undefined) return null;
  return (
    <>
      <div class="inline">
        <select
          aria-label="Format"
          value={format}
          onChange={({ currentTarget }) => pick(currentTarget.value as F)}
        >
          {all.map((name) => (
            <option key={name} value={name}>
              {formats[name]}
            </option>
          ))}
        </select>
        <button
          disabled={hindrance !== undefined}
          title={hindrance}
          aria-disabled={busy}
          onClick={() => run(async () => save(await make(format)))}
        >
          Download
        </button>
      </div>
      <Failure error={error} retry={retry} />
    </>
  );
}
