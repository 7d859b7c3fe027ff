import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { test as base, expect } from "@playwright/test";

const binary =
  process.env.TRIBUTARY_BIN ?? resolve(import.meta.dirname, "../../target/debug/tributary");

export function generate(nodes: number, file: string) {
  execFileSync(binary, ["generate", "--nodes", String(nodes), "--regime", "light", "--out", file]);
  return file;
}

async function launch(command: string[], address: string) {
  const child = spawn(binary, [...command, "--listen", address]);
  let log = "";
  child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
  const closed = once(child, "close");
  const stop = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  for await (const line of createInterface(child.stdout)) {
    const url = /^Listening on (\S+)/.exec(line)?.[1];
    if (url) return { url, stop };
  }
  await closed;
  throw new Error(`the coordinator did not start: ${log}`);
}

type Coordinator = Awaited<ReturnType<typeof launch>>;

/** Each test starts the real binary for itself, and fails on any script error or breach of the CSP. */
export const test = base.extend<{
  start: (command: string[], address?: string) => Promise<Coordinator>;
}>({
  start: async ({ page }, use) => {
    const [started, faults]: [Coordinator[], string[]] = [[], []];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => {
      // The browser also logs each refused request, and the tests make many on purpose.
      const refused = message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !refused) faults.push(message.text());
    });
    await use(async (command, address = "127.0.0.1:0") => {
      const coordinator = await launch(command, address);
      started.push(coordinator);
      return coordinator;
    });
    await Promise.all(started.map(({ stop }) => stop()));
    expect(faults).toEqual([]);
  },
});
