// Prints what Tint, the WGSL compiler of Chromium, finds in each file of a folder. It needs no GPU.
// The tests of crates/gpu call this.
import { readFile, readdir } from "node:fs/promises";
import { join } from "node:path";
import { create } from "webgpu";

const folder = process.argv[2] ?? ".";
const gpu = create(["backend=null"]);
const device = await (await gpu.requestAdapter())?.requestDevice();
if (!device) throw new Error("Dawn has no null adapter.");

for (const name of await readdir(folder)) {
  const code = await readFile(join(folder, name), "utf8");
  device.pushErrorScope("validation");
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  await device.popErrorScope();
  for (const { type, message, lineNum } of messages) {
    console.log(`${name}: ${type}: ${message}\n  ${code.split("\n")[lineNum - 1]?.trim() ?? ""}`);
  }
}
device.destroy();
// Dawn would keep the process alive.
process.exit();
