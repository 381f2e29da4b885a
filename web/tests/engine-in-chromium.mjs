// The engine alone, in a page that Chromium opens from the disk. It needs the module that `npm run build` compiles.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { bundled, engineDefinitions, web } from "../build-engine.mjs";
import { startChromium } from "./chromium.mjs";

/** @param {string} path */
export const sample = (path) => readFileSync(join(web, "../samples", path), "utf8");

/**
 * @param {{ flags?: string[], prelude?: () => void }} options Chromium's flags, and what each worker runs first.
 */
export async function openEngine({ flags, prelude } = {}) {
  const define = await engineDefinitions();
  if (prelude) define.WORKER_SCRIPT = JSON.stringify(`(${prelude})();${JSON.parse(define.WORKER_SCRIPT)}`);
  const script = await bundled("src/engine/index.ts", { define, globalName: "caffelint" });
  const folder = mkdtempSync(join(tmpdir(), "caffelint-"));
  writeFileSync(join(folder, "engine.js"), script);
  writeFileSync(join(folder, "index.html"), '<!doctype html><script src="engine.js"></script>');
  const browser = await startChromium(flags);
  const page = await browser.newPage();
  await page.goto(pathToFileURL(join(folder, "index.html")).href);
  /** @type {import("playwright-core").JSHandle<import("../src/engine/api").Engine>} */
  const handle = await page.evaluateHandle("caffelint.createEngine()");

  /** @param {"choices" | "check" | "triage" | "format" | "fixAll"} name */
  const method = (name) => async (/** @type {unknown} */ request) => {
    // Playwright is slow to copy a large object, and quick with a string.
    const answer = await handle.evaluate(
      async (engine, { name, request }) => JSON.stringify(await engine[name](/** @type {never} */ (request))),
      { name, request },
    );
    return JSON.parse(answer);
  };
  const engine = {
    choices: () => method("choices")(null),
    check: method("check"),
    triage: method("triage"),
    format: method("format"),
    fixAll: method("fixAll"),
  };
  const close = async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
  };
  return { engine: /** @type {import("../src/engine/api").Engine} */ (engine), handle, close };
}
