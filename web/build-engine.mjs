// Compiles the library to WebAssembly, and packs it into the worker's script.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

export const web = fileURLToPath(new URL(".", import.meta.url));

export const TARGET = "wasm32-unknown-unknown";
const TARGET_FOLDER = join(web, "../target/cross");
/** As large as a native main thread's. */
const STACK_BYTES = 8 << 20;

export const builtWasm = process.env.CAFFELINT_WASM || join(TARGET_FOLDER, TARGET, "web/caffelint.wasm");

/**
 * A classic script, since a page that is opened from the disk may load no module.
 * @satisfies {import("esbuild").BuildOptions}
 */
export const bundling = { absWorkingDir: web, bundle: true, format: "iife", minify: true, target: "es2022" };

export function buildWasm() {
  const library = ["--locked", "--lib", "--crate-type", "cdylib", "--no-default-features", "--profile", "web"];
  const place = ["--target", TARGET, "--target-dir", TARGET_FOLDER];
  const linking = ["-C", `link-arg=-zstack-size=${String(STACK_BYTES)}`];
  const cargo = spawnSync("cargo", ["rustc", ...library, ...place, "--", ...linking], {
    cwd: join(web, ".."),
    stdio: "inherit",
  });
  if (cargo.status !== 0) {
    console.error(`cargo failed. The page needs Rust with its WebAssembly target: rustup target add ${TARGET}`);
    process.exit(1);
  }
}

/** What esbuild must define for a bundle that imports `src/engine/index.ts`. */
export async function engineDefinitions() {
  const packed = gzipSync(readFileSync(builtWasm), { level: 9 }).toString("base64");
  const worker = await bundled("src/engine/worker.ts", { define: { PACKED_WASM: JSON.stringify(packed) } });
  return { WORKER_SCRIPT: JSON.stringify(worker) };
}

/**
 * @param {string} entry
 * @param {import("esbuild").BuildOptions} options
 */
export async function bundled(entry, options) {
  const { outputFiles } = await build({ ...bundling, ...options, entryPoints: [entry], write: false });
  return outputFiles.map((file) => file.text).join("");
}
