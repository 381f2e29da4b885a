// The page's main path in Firefox. It needs `firefox` and `geckodriver` on the PATH, and `npm run build` first.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { By, Key } from "selenium-webdriver";
import { Driver, Options, ServiceBuilder } from "selenium-webdriver/firefox.js";

import { ADDRESS } from "./visitor.mjs";

const PATIENCE_MS = 60_000;

const which = (/** @type {string} */ name) => realpathSync(execFileSync("which", [name], { encoding: "utf8" }).trim());
const sample = (/** @type {string} */ path) => readFileSync(new URL(`../../samples/${path}`, import.meta.url), "utf8");

/** @param {string} downloads */
function startFirefox(downloads) {
  const options = new Options().setBinary(which("firefox")).addArguments("--headless").windowSize({ width: 1400, height: 900 });
  const preferences = {
    "browser.download.folderList": 2,
    "browser.download.dir": downloads,
    "browser.download.alwaysOpenPanel": false,
    "dom.events.testing.asyncClipboard": true,
    // The page is a file, so Firefox needs no network.
    "network.dns.disabled": true,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
  };
  for (const [name, value] of Object.entries(preferences)) options.setPreference(name, value);
  return Driver.createSession(options, new ServiceBuilder(which("geckodriver")).build());
}

test("in Firefox, a net is pasted, fixed and downloaded, and another is exported", async (context) => {
  const downloads = mkdtempSync(join(tmpdir(), "caffelint-firefox-"));
  const driver = startFirefox(downloads);
  context.after(async () => {
    await driver.quit();
    rmSync(downloads, { recursive: true });
  });
  const click = (/** @type {string} */ selector) => driver.findElement(By.css(selector)).click();
  /** @type {(selector: string, text: string) => Promise<unknown>} */
  const sees = (selector, text) => {
    const script = "return document.querySelector(arguments[0])?.textContent";
    return driver.wait(async () => (await driver.executeScript(script, selector)) === text, PATIENCE_MS, `${selector}: ${text}`);
  };
  /** @param {string} name */
  async function downloaded(name) {
    const isWhole = () => existsSync(join(downloads, name)) && !readdirSync(downloads).some((file) => file.endsWith(".part"));
    await driver.wait(() => isWhole() && readFileSync(join(downloads, name)).length > 0, PATIENCE_MS, name);
    return readFileSync(join(downloads, name));
  }

  await driver.get(`${ADDRESS}#classifier`);
  await sees("#verdict", "No findings");
  const net = sample("faulty/in_place_deconvolution.prototxt");
  await click(".cm-line");
  await driver.executeScript("return navigator.clipboard.writeText(arguments[0])", net);
  await driver.actions().keyDown(Key.CONTROL).sendKeys("v").keyUp(Key.CONTROL).perform();
  await sees("#verdict", "1 error");

  await click("#fix-all");
  await sees("#verdict", "No findings");
  await click("#download");
  const fixed = (await downloaded("net.prototxt")).toString();
  assert.notEqual(fixed, net);
  assert.equal(fixed.replaceAll('"up1"', '"conv1"'), net.replaceAll('"up1"', '"conv1"'));

  await click(".cm-line");
  const plain = 'input: "x" input_dim: [1, 1, 2, 2] layer { name: "y" type: "Sigmoid" bottom: "x" top: "y" }\n';
  await driver.executeScript("return navigator.clipboard.writeText(arguments[0])", plain);
  await driver.actions().keyDown(Key.CONTROL).sendKeys("a", "v").keyUp(Key.CONTROL).perform();
  await sees(".top-shape", "1×1×2×2");
  await click("#export");
  await click("#export-start");
  assert.ok((await downloaded("net.onnx")).includes("Sigmoid"));
});
