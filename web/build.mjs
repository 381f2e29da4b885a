// Builds the page into dist/. $CAFFELINT_WASM may name a built module, in place of running cargo.

import { execFileSync } from "node:child_process";
import { appendFileSync, copyFileSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

import { bundledNotices } from "../scripts/notices/bundled.mjs";
import { buildWasm, builtWasm, bundling, engineDefinitions, TARGET, web } from "./build-engine.mjs";

const dist = join(web, "dist");

if (!process.env.CAFFELINT_WASM) buildWasm();
const define = await engineDefinitions();
rmSync(dist, { recursive: true, force: true });
const { metafile } = await build({ ...bundling, entryPoints: ["src/page/main.ts"], outdir: dist, define, metafile: true });
copyFileSync(join(web, "index.html"), join(dist, "index.html"));

const notices = join(dist, "THIRD-PARTY-NOTICES.txt");
const crates = [join(web, "../scripts/notices/rust.sh"), notices, "--no-default-features", "--target", TARGET];
execFileSync("bash", crates, { stdio: "inherit" });
appendFileSync(notices, `\n${bundledNotices(web, metafile)}`);

/**
 * @param {string} name
 * @param {Buffer[]} contents
 */
function printSize(name, contents) {
  const kibibytes = (/** @type {Buffer[]} */ files) =>
    String(Math.ceil(files.reduce((total, file) => total + file.length, 0) / 1024));
  console.log(`${name}: ${kibibytes(contents)} KiB, ${kibibytes(contents.map((file) => gzipSync(file)))} KiB gzipped`);
}

printSize("The WebAssembly module", [readFileSync(builtWasm)]);
printSize(
  "All of dist/, with the module packed in it",
  readdirSync(dist).map((name) => readFileSync(join(dist, name))),
);
