// Uses the built page as a person does, from the disk.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { unzipSync } from "fflate";

/** @import { TestContext } from "node:test" */
/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */
/** @typedef {Record<string, string | Buffer>} Files */

export const ADDRESS = new URL("../dist/index.html", import.meta.url).href;

export class Visitor {
  /**
   * @param {Page} page
   * @param {TestContext} test
   */
  constructor(page, test) {
    this.page = page;
    this.test = test;
  }

  /**
   * With a profile of its own. The test fails if the page throws, or asks for anything but its own files.
   * @param {Browser} browser
   * @param {TestContext} test
   * @param {BrowserContextOptions & { address?: string, prelude?: () => void }} options
   */
  static async arrive(browser, test, { address = ADDRESS, prelude, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
    context.setDefaultTimeout(15_000);
    if (prelude) await context.addInitScript(prelude);
    /** @type {string[]} */
    const faults = [];
    const ownFiles = ["index.html", "main.js", "main.css"].map((name) => new URL(name, address).href);
    context.on("request", (request) => {
      const url = request.url();
      if (!ownFiles.some((own) => url.startsWith(own)) && !/^(blob|data):/.test(url)) faults.push(url);
    });
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    test.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
    const visitor = new Visitor(await context.newPage(), test);
    await visitor.goTo(address);
    return visitor;
  }

  /** @param {string} address */
  async goTo(address) {
    await this.page.goto(address);
    await this.verdict();
  }

  /** Once the latest text is checked. */
  verdict() {
    return this.page.locator('#findings[aria-busy="false"] #verdict').textContent();
  }

  async rules() {
    await this.verdict();
    return this.page.locator("#finding-list .rule").allTextContents();
  }

  /**
   * Waits for an element with this text.
   * @param {string} selector
   * @param {string | RegExp} text
   */
  sees(selector, text) {
    return this.page.locator(selector, { hasText: text }).first().waitFor();
  }

  /** @param {string} name */
  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /** @param {string} path */
  async seesFile(path) {
    await this.sees('#file-tabs [aria-current="true"]', path);
    await this.verdict();
  }

  /** @param {string} text */
  async typeAtEnd(text) {
    await this.page.locator(".cm-content").focus();
    await this.page.keyboard.press("Control+End");
    await this.page.keyboard.type(text);
  }

  /**
   * Into whatever has the focus.
   * @param {string} text
   */
  async paste(text) {
    await this.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await this.page.keyboard.press("Control+V");
  }

  /** @param {Files} files */
  folderOf(files) {
    const folder = mkdtempSync(join(tmpdir(), "caffelint-page-"));
    this.test.after(() => rmSync(folder, { recursive: true }));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    return folder;
  }

  /**
   * By the file chooser. The first is the one that the page is to show.
   * @param {Files} files
   */
  async open(files) {
    const folder = this.folderOf(files);
    const names = Object.keys(files);
    await this.choose(
      "Files…",
      names.map((name) => join(folder, name)),
    );
    await this.seesFile(names[0] ?? "");
  }

  /**
   * @param {string} item
   * @param {string[]} paths
   */
  async choose(item, paths) {
    await this.press("Open");
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.press(item)]);
    await chooser.setFiles(paths);
  }

  /**
   * Through the menu beside the files' names.
   * @param {string} item
   * @param {string} name
   */
  async nameFile(item, name) {
    await this.page.click("#files");
    await this.press(item);
    await this.page.keyboard.type(`${name}\n`);
    await this.seesFile(name);
  }

  /** @param {Files} files */
  async add(files) {
    const folder = this.folderOf(files);
    await this.page.setInputFiles(
      "#files-input",
      Object.keys(files).map((name) => join(folder, name)),
    );
    await this.page.locator(`#file-tabs option[value="${Object.keys(files)[0]}"]`).waitFor({ state: "attached" });
    await this.verdict();
  }

  /**
   * @param {string} selector
   * @param {string} value
   */
  async enter(selector, value) {
    await this.page.fill(selector, value);
    await this.page.keyboard.press("Enter");
    await this.verdict();
  }

  /**
   * Clicks at the start of the line that has this text.
   * @param {string} text
   */
  clickLine(text) {
    return this.page.locator(".cm-line", { hasText: text }).first().click({ position: { x: 30, y: 5 } });
  }

  /** The picture, once it shows the latest text. */
  get picture() {
    return this.page.locator('#graph[aria-busy="false"]');
  }

  /**
   * Drags them from the disk onto the editor.
   * @param {string[]} files
   */
  async drop(files) {
    const devtools = await this.page.context().newCDPSession(this.page);
    for (const type of /** @type {const} */ (["dragEnter", "dragOver", "drop"])) {
      await devtools.send("Input.dispatchDragEvent", {
        type,
        x: 200,
        y: 200,
        data: { items: [], files, dragOperationsMask: 1 },
      });
    }
  }

  /** @returns {Promise<Record<string, Buffer>>} */
  async download() {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.press("Download")]);
    const bytes = readFileSync(await download.path());
    if (!download.suggestedFilename().endsWith(".zip")) return { [download.suggestedFilename()]: bytes };
    return Object.fromEntries(Object.entries(unzipSync(bytes)).map(([path, content]) => [path, Buffer.from(content)]));
  }

  /** What Download gives, as text. */
  async texts() {
    return Object.fromEntries(Object.entries(await this.download()).map(([path, bytes]) => [path, bytes.toString()]));
  }

  async link() {
    await this.press("Share");
    await this.page.locator("#link").waitFor();
    const link = await this.page.inputValue("#link");
    await this.page.keyboard.press("Escape");
    return link;
  }

  async reload() {
    await this.page.locator("#keeping.saved").waitFor();
    await this.page.reload();
    await this.verdict();
  }
}
