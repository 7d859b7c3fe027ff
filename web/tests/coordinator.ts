import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { test as base, expect } from "@playwright/test";

const binary =
  process.env.TRIBUTARY_BIN ?? resolve(import.meta.dirname, "../../target/debug/tributary");

/** Most flows need no rows. */
export const DEMO = ["demo", "--no-workers"];
export const ROOFTOPS = resolve(import.meta.dirname, "rooftops.yaml");

export function generate(nodes: number, file: string) {
  execFileSync(binary, ["generate", "--nodes", String(nodes), "--regime", "light", "--out", file]);
  return file;
}

function begin(command: string[]) {
  const child = spawn(binary, command);
  const closed = once(child, "close");
  const stop = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  return { child, closed, stop };
}

async function launch(command: string[], address: string) {
  const { child, closed, stop } = begin([...command, "--listen", address]);
  let log = "";
  const url = await new Promise<string>((found, failed) => {
    // `run` keeps its standard output for results.
    for (const output of [child.stdout, child.stderr]) {
      createInterface(output).on("line", (line) => {
        log += `${line}\n`;
        const named = /(?:^Listening on|watch them at) (\S+)/.exec(line)?.[1];
        if (named) found(named);
      });
    }
    closed.then(() => failed(new Error(`the coordinator did not start: ${log}`)), failed);
  });
  /** The process id of a worker that it has started. */
  const workerOf = (node: string) =>
    Number(execFileSync("pgrep", ["-P", String(child.pid), "-f", "--", `--id ${node} `]));
  return { url, stop, child, closed, workerOf, log: () => log };
}

type Coordinator = Awaited<ReturnType<typeof launch>>;

/** Each test starts the real binary for itself, and fails on any script error or breach of the CSP. */
export const test = base.extend<{
  start: (command: string[], address?: string) => Promise<Coordinator>;
  /** Starts a worker, and gives what kills it. */
  work: (url: string, node: string) => () => Promise<void>;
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
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from the pattern.
  work: async ({}, use) => {
    const stops: (() => Promise<void>)[] = [];
    await use((url, node) => {
      const { child, stop } = begin(["worker", "--coordinator", url, "--id", node]);
      child.stdout.resume();
      child.stderr.resume();
      stops.push(stop);
      return stop;
    });
    await Promise.all(stops.map((stop) => stop()));
  },
});
