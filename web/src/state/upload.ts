import { signal } from "@preact/signals";
import { answer, api } from "../api/client.ts";
import type { Upload } from "../api/types.ts";
import { resource } from "./resource.ts";

/** In Base64 they fill the 256 MiB that a request may have. */
const MOST_MIB = 190;

export type Reading = Omit<Upload, "text" | "name" | "links" | "streams" | "rtt" | "tables">;
export type Part = "text" | "links" | "streams" | "rtt" | "tables";

interface Chosen {
  files: Partial<Record<Part, File[]>>;
  reading: Reading;
  /** It counts the choices of a main file, each of which starts a new form. */
  round: number;
  /** The same for any file. */
  choices: number;
}

export const chosen = signal<Chosen>({ files: {}, reading: {}, round: 0, choices: 0 });

/** How the last file was read says nothing about the next. */
export function choose(part: Part, picked: File[]) {
  const { files, reading, round, choices } = chosen.value;
  const kept =
    part === "text" ? { files: {}, reading: {}, round: round + 1 } : { files, reading, round };
  chosen.value = { ...kept, files: { ...kept.files, [part]: picked }, choices: choices + 1 };
}

export function readAs(change: Reading) {
  chosen.value = { ...chosen.value, reading: { ...chosen.value.reading, ...change } };
}

function base64(file: File) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^data:[^,]*,?/, ""));
    reader.onerror = () =>
      reject(new Error(`${file.name} cannot be read any more; choose it again`));
    reader.readAsDataURL(file);
  });
}

async function body({ files, reading }: Chosen): Promise<Upload> {
  const size = Object.values(files)
    .flat()
    .reduce((sum, file) => sum + file.size, 0);
  if (size > MOST_MIB * 2 ** 20)
    throw new Error(`The page uploads at most ${MOST_MIB} MiB; pack the files with gzip`);
  const one = async (part: Part) => files[part]?.[0] && base64(files[part][0]);
  const tables = await Promise.all(
    (files.tables ?? []).map(async (file) => [file.name, await base64(file)] as const),
  );
  const [text = "", links, streams, rtt] = await Promise.all(
    (["text", "links", "streams", "rtt"] as const).map(one),
  );
  return {
    ...reading,
    name: files.text?.[0]?.name,
    text,
    links,
    streams,
    rtt,
    tables: Object.fromEntries(tables),
    base64: true,
    or_plan_only: true,
  };
}

/** How the coordinator would read the files. */
export const previewed = resource(
  () => {
    const { files, reading, round, choices } = chosen.value;
    return files.text?.length ? { reading, round, choices } : undefined;
  },
  async ({ round }) => ({
    round,
    ...(await answer(api.POST("/api/v1/topology/dry-run", { body: await body(chosen.value) }))),
  }),
  { keepsData: true },
);

export async function replaceTopology() {
  const changed = await answer(api.PUT("/api/v1/topology", { body: await body(chosen.value) }));
  choose("text", []);
  return changed;
}
