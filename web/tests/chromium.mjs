import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the `chromium` on the PATH, headless. The caller closes it. */
export function startChromium() {
  return chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
}
