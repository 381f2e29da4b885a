import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/**
 * Starts the `chromium` on the PATH, headless. The caller closes it.
 * @param {string[]} flags
 */
export function startChromium(flags = []) {
  return chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", ...flags],
  });
}
