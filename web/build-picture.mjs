// Bundles src/picture for `caffelint graph --format html`. The bundle is committed, so that Rust alone builds the program.
// With --check it writes nothing, and fails if the committed bundle is stale.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const bundle = new URL("../src/report/graph/page/bundle.js", import.meta.url);
const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["src/picture/standalone.ts"],
  bundle: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  banner: { js: "// Built from web/src/picture by web/build-picture.mjs. Do not edit." },
  write: false,
});
const built = outputFiles.map((file) => file.text).join("");

if (!process.argv.includes("--check")) {
  writeFileSync(bundle, built);
} else if (readFileSync(bundle, "utf8") !== built) {
  console.error(`${fileURLToPath(bundle)} is stale: run \`node build-picture.mjs\` in web/`);
  process.exitCode = 1;
}
