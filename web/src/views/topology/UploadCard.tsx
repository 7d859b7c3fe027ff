import { useState } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import type { Changed, Upload } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { counted } from "../../ui/format.ts";
import { Failure, Loading, Warnings } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";

const MOST_MIB = 256;

/** Spreadsheets save text as UTF-16 too, and say so with a mark. */
async function textOf(file: File) {
  if (file.size > MOST_MIB * 2 ** 20)
    throw new Error(`${file.name} is larger than ${MOST_MIB} MiB`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const marked = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0] ?? 0];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

async function uploadOf(form: FormData): Promise<Upload> {
  const main = form.get("text") as File;
  const beside = async (name: string) => {
    const file = form.get(name) as File;
    return file.name ? textOf(file) : undefined;
  };
  const number = (name: string) => (form.get(name) ? Number(form.get(name)) : undefined);
  return {
    name: main.name,
    text: await textOf(main),
    links: await beside("links"),
    streams: await beside("streams"),
    rtt: await beside("rtt"),
    sink: (form.get("sink") as string) || undefined,
    capacity: number("capacity"),
    weight: number("weight"),
  };
}

function Outcome({ queries, warnings }: Changed) {
  const waiting = queries.filter(({ state }) => state === "waiting").length;
  return (
    <>
      <p class="notice good" role="status">
        The topology is replaced.
        {waiting > 0 && ` ${counted(waiting, "query waits", "queries wait")} for room in it.`}
      </p>
      <Warnings lines={warnings} />
    </>
  );
}

export function UploadCard() {
  const [changed, setChanged] = useState<Changed>();
  const { run, busy, error } = useAction();
  async function send(form: FormData) {
    setChanged(undefined);
    setChanged(await answer(api.PUT("/api/v1/topology", { body: await uploadOf(form) })));
  }
  return (
    <Card title="Upload a topology">
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run(() => send(new FormData(event.currentTarget)));
        }}
      >
        <small>
          A scenario in YAML or JSON, a table of nodes or links, a NebulaStream topology, or
          GraphML. It replaces the current one, and submitted queries are repaired or wait.
        </small>
        <label class="field">
          Topology file <input type="file" name="text" required />
        </label>
        <details>
          <summary>More files and defaults</summary>
          <div class="stack">
            <label class="field">
              Link table <input type="file" name="links" />
            </label>
            <label class="field">
              Streams and sinks <input type="file" name="streams" />
            </label>
            <label class="field">
              Measured latencies <input type="file" name="rtt" />
            </label>
            <label class="field">
              Sink node <input name="sink" placeholder="sink" />
            </label>
            <label class="field">
              Default capacity{" "}
              <input name="capacity" type="number" min={0} step="any" placeholder="unlimited" />
            </label>
            <label class="field">
              Default weight{" "}
              <input name="weight" type="number" min={0} step="any" placeholder="1" />
            </label>
          </div>
        </details>
        <div>
          <button class="primary" aria-disabled={busy}>
            Upload
          </button>
        </div>
        {busy && <Loading what="Reading the topology" />}
        <Failure error={error} />
        {changed && <Outcome {...changed} />}
      </form>
    </Card>
  );
}
