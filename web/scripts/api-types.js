// Writes the API's types from the coordinator's OpenAPI document. With --check, only compares.
import { readFile, writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";
import { format, resolveConfig } from "prettier";

const document = new URL("../../crates/coordinator/openapi.json", import.meta.url);
const target = new URL("../src/api/schema.d.ts", import.meta.url);

const types = astToString(await openapiTS(document, { defaultNonNullable: false }));
const source = `// Generated from the OpenAPI document by \`npm run types\`. Do not edit.\n\n${types}`;
const text = await format(source, { ...(await resolveConfig(target)), parser: "typescript" });

if (!process.argv.includes("--check")) await writeFile(target, text);
else if (text !== (await readFile(target, "utf8"))) {
  console.error("The API's types are out of date. Run `npm run types` in web/.");
  process.exitCode = 1;
}
