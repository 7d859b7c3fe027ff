import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const onPath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);

export default defineConfig({
  projects: [
    { name: "flows", testDir: "tests", timeout: 90_000 },
    { name: "bench", testDir: "bench", timeout: 600_000 },
  ],
  fullyParallel: true,
  forbidOnly: true,
  workers: 2,
  reporter: "list",
  expect: { timeout: 20_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    // With neither, it is the browser of `playwright install`.
    launchOptions: { executablePath: process.env.CHROMIUM ?? onPath, args: ["--disable-gpu"] },
  },
});
