// The picture in Chromium, in the page of `graph --format html`. $CAFFELINT names the program.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

import { startChromium } from "./chromium.mjs";
import { convolution, detectorNet, inceptionNet, input, layer, residualNet, twoPhaseNet } from "./picture-nets.mjs";

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

const web = fileURLToPath(new URL("..", import.meta.url));
const program = resolve(process.env.CAFFELINT ?? join(web, "../target/debug/caffelint"));
const folder = mkdtempSync(join(tmpdir(), "caffelint-"));
const browser = await startChromium();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const PHONE = { viewport: { width: 360, height: 700 } };

/**
 * @param {string} text
 * @param {string[]} flags
 */
function html(text, flags = []) {
  writeFileSync(join(folder, "net.prototxt"), text);
  const made = spawnSync(program, ["graph", "net.prototxt", "--format=html", ...flags], { cwd: folder, encoding: "utf8", maxBuffer: 2 ** 28 });
  assert.ok(made.status === 0 || made.status === 1, made.error ?? made.stderr);
  return made.stdout;
}

/**
 * Fails the test if the page fetches anything, or its script throws.
 * @param {TestContext} context
 * @param {string} markup
 * @param {BrowserContextOptions} options
 */
async function visit(context, markup, options = {}) {
  writeFileSync(join(folder, "net.html"), markup);
  const url = pathToFileURL(join(folder, "net.html")).href;
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, ...options });
  page.setDefaultTimeout(10_000);
  /** @type {string[]} */
  const surprises = [];
  page.on("request", (request) => request.url() === url || surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => surprises.push(message.text()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(surprises, []);
  });
  await page.goto(url);
  await frame(page);
  return page;
}

/** @param {Page} page */
const frame = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
/** @type {(page: Page, title: string) => Locator} */
const box = (page, title) => page.getByRole("treeitem").filter({ has: page.getByText(title, { exact: true }) });
/** @type {(page: Page, name: string) => Promise<void>} */
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
/** @param {Page} page */
const titles = (page) => page.locator("[role=treeitem] .title").allInnerTexts();
/** @param {Page} page */
const heading = (page) => page.innerText(".page h2");
/** @param {Page} page */
const zoom = async (page) => parseInt(await page.innerText(".zoom"));

/** @param {Locator} locator */
async function placeOf(locator) {
  const place = await locator.boundingBox();
  assert.ok(place);
  return place;
}

/** @type {(locator: Locator, expected: { x: number, y: number }) => Promise<void>} */
async function assertAt(locator, expected) {
  const { x, y } = await placeOf(locator);
  assert.ok(Math.hypot(x - expected.x, y - expected.y) < 1.5, `${x}, ${y} is not ${expected.x}, ${expected.y}`);
}

/** @param {Locator} locator */
async function isInSight(locator) {
  const [inner, outer] = [await placeOf(locator), await placeOf(locator.page().locator(".canvas"))];
  const isAcross = inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width;
  return isAcross && inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
}

/** @type {(page: Page, query: string) => Promise<void>} */
async function find(page, query) {
  await page.getByPlaceholder("Find a layer").fill(query);
  await page.keyboard.press("Enter");
}

test("the whole of a deep net can be read, as stages with their sizes", async (context) => {
  const page = await visit(context, html(residualNet()));
  await press(page, "All layers");
  assert.ok((await titles(page)).length > 200);
  await press(page, "Whole net");
  assert.ok((await zoom(page)) >= 80);
  for (const part of await page.getByRole("treeitem").all()) assert.ok(await isInSight(part));
  const stages = await page.locator(".world .folded").allInnerTexts();
  const expected = [/res2b0 … res2b2.*1×32×56×56.*3 blocks/s, /1×64×28×28.*8 blocks/s, /1×128×14×14.*36 blocks/s, /1×256×7×7.*3 blocks/s];
  assert.equal(stages.length, expected.length);
  expected.forEach((pattern, at) => assert.match(stages[at] ?? "", pattern));
});

test("a stage opens to its blocks and a block to its layers, in place, and both fold again", async (context) => {
  const page = await visit(context, html(residualNet()));
  const overview = await titles(page);
  const { y } = await placeOf(box(page, "res3b0 … res3b7"));
  await box(page, "res3b0 … res3b7").click();
  assert.ok(Math.abs((await placeOf(page.locator(".frame"))).y - y) <= 1);
  assert.equal(await box(page, "res3b1_a").count(), 0);
  await box(page, "res3b1").click();
  assert.ok(await isInSight(box(page, "res3b1_a")));
  await page.locator(".header").first().click();
  assert.deepEqual(await titles(page), overview);
});

test("a faulty layer is named in its folded stage, and at the smallest zoom", async (context) => {
  const page = await visit(context, html(residualNet("res4b20")));
  assert.match(await box(page, "res4b0 … res4b35").innerText(), /res4b20: shape-mismatch/);
  await press(page, "All layers");
  for (let step = 0; step < 25; step++) await press(page, "Zoom out");
  const pin = page.locator(".pin.error");
  assert.match(await pin.innerText(), /res4b20/);
  assert.ok((await placeOf(box(page, "res4b20"))).height < 2 && (await placeOf(pin)).height > 16);
  assert.ok(await isInSight(pin));
  await pin.click();
  assert.equal(await zoom(page), 100);
  assert.ok(await isInSight(box(page, "res4b20")));
});

test("the states can be switched, and a finding leads to its own, with the field marked", async (context) => {
  const page = await visit(context, html(twoPhaseNet()));
  assert.equal(await box(page, "accuracy").count(), 0);
  assert.equal(await page.locator(".has-error").count(), 0);
  await page.locator("button.finding", { hasText: "error" }).click();
  assert.match(await page.innerText(".states [aria-pressed=true]"), /TEST/);
  assert.match(await page.innerText(".summary"), /Inference at batch size 2/);
  assert.match(await page.innerText(".has-error"), /^conv2/);
  assert.deepEqual(await page.locator("pre mark.error").allInnerTexts(), ['bottom: "conv1"', 'top: "conv2"']);
  await press(page, "TRAIN");
  assert.match(await page.innerText(".summary"), /Training at batch size 8/);
  await find(page, "accuracy");
  assert.ok(await isInSight(box(page, "accuracy")));
});

test("a page for inference opens on TEST, and names the card that it was given", async (context) => {
  const page = await visit(context, html(twoPhaseNet(16), ["--mode=inference", "--gpu=rtx3090"]));
  assert.equal(await box(page, "accuracy").count(), 1);
  assert.match(await page.innerText(".summary"), /Inference .*\(RTX 3090 with CUDA/);
});

test("layers are ranked and shaded by memory and by work, and the parts add up to the total", async (context) => {
  const page = await visit(context, html(detectorNet()));
  assert.match(await page.innerText(".summary"), /assumed: GTX 1080/);
  await press(page, "Memory");
  const parts = (await page.locator(".parts .amount").allInnerTexts()).map((text) => parseFloat(text) / (text.endsWith("KiB") ? 1024 : 1));
  const total = parseFloat((await heading(page)).replace("GPU memory: ", ""));
  assert.ok(Math.abs(parts.reduce((sum, part) => sum + part) - total) <= 2, `${parts} against ${total}`);
  await page.locator("button.row").first().click();
  await press(page, "Layer");
  assert.equal(await heading(page), "conv1/dw");
  assert.match(await page.innerText(".page"), /MiB of it is cuDNN's handles/);

  await press(page, "Work");
  assert.match(await page.locator("button.row").first().innerText(), /^conv0\s+38.9 M/);
  assert.match(await box(page, "conv0").innerText(), /38.9 M/);
  const fill = (/** @type {string} */ title) => box(page, title).evaluate((element) => getComputedStyle(element).backgroundColor);
  const shaded = await fill("conv0");
  assert.notEqual(shaded, await fill("conv1/dw"));
  await page.selectOption("select", "");
  assert.equal(await fill("conv0"), await fill("conv1/dw"));
});

for (const [name, text, first, folded] of /** @type {const} */ ([
  ["a detector", detectorNet(), "conv0", "conv2_loc … priors"],
  ["an Inception net", inceptionNet(), "conv1", "aux2/pool … aux2/loss"],
])) {
  test(`${name} opens on its first layers, folded or not, and no two boxes overlap`, async (context) => {
    for (const options of [{}, PHONE]) {
      const page = await visit(context, html(text), options);
      assert.ok((await titles(page)).includes(folded));
      for (let pass = 0; pass < 2; pass++) {
        assert.ok((await isInSight(box(page, "data"))) && (await isInSight(box(page, first))));
        await press(page, "All layers");
      }
      const places = await page.getByRole("treeitem").evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
      for (const [at, one] of places.entries()) {
        const isApart = (/** @type {DOMRect} */ other) => other.left >= one.right || other.right <= one.left || other.top >= one.bottom || other.bottom <= one.top;
        assert.ok(places.slice(at + 1).every(isApart));
      }
    }
  });
}

test("every bottom has an arrow, or is named in its box", async (context) => {
  const text = inceptionNet();
  const page = await visit(context, html(text));
  await press(page, "All layers");
  const arrows = (await page.getAttribute(".arrows", "d"))?.match(/M/g)?.length ?? 0;
  const named = await page.getByRole("treeitem").filter({ hasText: "← label" }).count();
  assert.equal(named, 3);
  assert.equal(arrows + named, text.split("bottom:").length - text.split('"ReLU"').length);
});

test("search prefers the exact name, and Enter steps on from it", async (context) => {
  const page = await visit(context, html(residualNet()));
  await page.keyboard.press("/");
  await page.keyboard.type("RES4b20");
  await page.keyboard.press("Enter");
  assert.equal(await heading(page), "res4b20");
  assert.ok(await isInSight(box(page, "res4b20")));
  await page.keyboard.press("Enter");
  assert.equal(await heading(page), "res4b20_a");
  await find(page, "no such layer");
  assert.equal(await page.innerText(".count"), "none");
});

test("a click shows a layer, and its links work inside its box and out of it", async (context) => {
  const page = await visit(context, html(residualNet()));
  await box(page, "conv1").locator(".title").click();
  for (const part of ["data: 1×3×224×224", "2,368", "16×3×7×7", "GPU memory", "stride: 2"]) {
    assert.ok((await page.innerText(".page")).includes(part), part);
  }
  await press(page, "conv1_relu");
  assert.equal(await heading(page), "conv1_relu");
  assert.equal(await page.innerText(".in-place[aria-selected=true]"), "+ ReLU");
  await press(page, "res2b0_a");
  assert.ok(await isInSight(box(page, "res2b0_a")));
});

test("a convolution has a box of its own, even in place", async (context) => {
  const inPlace = layer("up", "Deconvolution", ["conv1"], "convolution_param { num_output: 4 kernel_size: 2 stride: 2 }", "conv1");
  const page = await visit(context, html(input("1, 3, 8, 8") + convolution("conv1", "data", 8) + inPlace));
  assert.match(await box(page, "conv1").innerText(), /1×8×8×8$/);
  assert.match(await box(page, "up").innerText(), /1×4×16×16.*in-place-shape-change/s);
});

test("a wide stage at the foot of the canvas opens into sight", async (context) => {
  const page = await visit(context, html(detectorNet()), { viewport: { width: 700, height: 800 } });
  await press(page, "Whole net");
  await box(page, "conv2_loc … priors").click();
  const opened = await placeOf(page.locator(".frame"));
  assert.ok(opened.x >= 0 && opened.width > 700);
  assert.ok(await isInSight(box(page, "conv6")));
});

test("the zoom buttons stay under the pointer", async (context) => {
  const page = await visit(context, html(residualNet()));
  const minus = page.getByRole("button", { name: "Zoom out" });
  const start = await placeOf(minus);
  for (let step = 0; step < 12; step++) {
    await minus.click();
    assert.deepEqual(await placeOf(minus), start);
  }
  assert.ok((await zoom(page)) < 10);
});

test("dragging pans without selecting, and zooming keeps the point under the pointer", async (context) => {
  const page = await visit(context, html(residualNet()));
  await press(page, "All layers");
  const target = box(page, "res2b0_b");
  const start = await placeOf(target);
  await page.mouse.move(start.x + 5, start.y + 5);
  await page.mouse.down();
  await page.mouse.move(start.x + 5, start.y - 95, { steps: 5 });
  await page.mouse.up();
  const moved = await placeOf(target);
  assert.ok(Math.abs(moved.y - (start.y - 100)) <= 2);
  assert.equal(await page.locator(".world [aria-selected]").count(), 0);

  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.getByText("126%").waitFor();
  const zoomed = await placeOf(target);
  assert.ok(zoomed.width > moved.width * 1.2 && Math.abs(zoomed.y - moved.y) <= 3 && Math.abs(zoomed.x - moved.x) <= 3);
});

test("the net is one tab stop, and the keys walk, open and fold it", async (context) => {
  const page = await visit(context, html(residualNet()));
  const keys = async (/** @type {string} */ all) => {
    for (const key of all.split(" ")) await page.keyboard.press(key);
    return page.innerText(".cursor .title");
  };
  assert.equal(await keys("ArrowDown ArrowDown ArrowDown"), "res2b0 … res2b2");
  assert.equal(await keys("Enter Enter ArrowRight ArrowDown Enter"), "res2b0_b");
  assert.equal(await heading(page), "res2b0_b");
  assert.equal(await keys("Escape"), "res2b0");
  await press(page, "All layers");
  await press(page, "Memory");
  await page.locator(".canvas").focus();
  assert.equal(await keys("End"), "head/loss");
  assert.ok(await isInSight(page.locator(".cursor")));

  // The tabs are one stop too, and so is the ranking.
  await keys("Tab Tab ArrowDown");
  assert.equal(await page.locator("button.row:nth-child(2):focus").count(), 1);
});

test("Back and reload keep the place", async (context) => {
  const page = await visit(context, html(residualNet()));
  await find(page, "res4b20_b");
  await page.mouse.move(300, 400);
  const address = page.url();
  await page.mouse.wheel(0, 70);
  await page.waitForURL((url) => url.href !== address);
  const place = await placeOf(box(page, "res4b20_b"));
  const isBack = async () => {
    await page.locator(".page h2", { hasText: /^res4b20_b$/ }).waitFor();
    await frame(page);
    await assertAt(box(page, "res4b20_b"), place);
  };
  await find(page, "res2b1");
  await page.goBack();
  await isBack();
  await page.reload();
  await isBack();
  await page.goBack();
  await box(page, "res4b0 … res4b35").waitFor();
});

test("an address that makes no sense gives the net's start", async (context) => {
  const page = await visit(context, html(inceptionNet()));
  await page.goto(`${page.url().split("#")[0]}#state=X&layer=%&tab=9&view=1e999_x_0&toggled=y`);
  assert.ok(await isInSight(box(page, "conv1")));
});

test("unknown sizes mention --shape", async (context) => {
  const source = layer("data", "Data", [], 'data_param { source: "absent" backend: LMDB batch_size: 4 }');
  const page = await visit(context, html(source + convolution("conv1", "data", 8)));
  assert.match(await page.innerText(".summary"), /--shape data=NxCxHxW/);
  await box(page, "conv1").locator(".title").click();
  assert.match(await page.innerText(".page"), /--shape data=NxCxHxW/);
});

test("the legend has the colours of the boxes, in light and in dark", async (context) => {
  const page = await visit(context, html(twoPhaseNet()));
  await press(page, "Legend");
  const fill = (/** @type {Locator} */ locator) => locator.evaluate((element) => getComputedStyle(element).backgroundColor);
  const fills = new Set();
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    const swatch = await fill(page.locator(".families li", { hasText: "Convolution" }).locator(".swatch"));
    assert.equal(swatch, await fill(box(page, "conv1")));
    fills.add(swatch).add(await fill(box(page, "data")));
  }
  assert.equal(fills.size, 4);
});

test("at a phone's width no shape breaks, and nothing covers the first layer", async (context) => {
  const page = await visit(context, html(input("128, 1024, 300, 300") + convolution("a_rather_long_layer_name", "data", 2048)), PHONE);
  const header = await placeOf(page.locator("header"));
  assert.ok((await isInSight(box(page, "data"))) && header.y + header.height <= (await placeOf(box(page, "data"))).y);
  await box(page, "a_rather_long_layer_name").locator(".title").click();
  assert.ok(await isInSight(box(page, "a_rather_long_layer_name")));
  const shapes = await page.locator(".page .shape").all();
  assert.equal(shapes.length, 4);
  for (const shape of shapes) {
    const { x, width, height } = await placeOf(shape);
    assert.ok(height < 24 && x + width <= PHONE.viewport.width);
  }
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
});

test("a layer's name stays text", async (context) => {
  const name = "</script><img src=x onerror=alert(1)><!--{data}";
  const page = await visit(context, html(input("1, 4") + layer(name, "<b>", ["data", "absent"])));
  await page.locator("button.finding", { hasText: name }).first().click();
  assert.equal(await heading(page), name);
  assert.equal(await box(page, name).count(), 1);
  assert.equal(await page.locator("img").count(), 0);
});

test("a net in which every layer feeds the last is drawn", async (context) => {
  const names = Array.from({ length: 600 }, (_, at) => `l${at}`);
  const chain = names.map((name, at) => layer(name, "TanH", [names[at - 1] ?? "data"]));
  const page = await visit(context, html(input("1, 4") + chain.join("") + layer("all", "Concat", names)));
  await find(page, "all");
  assert.ok(await isInSight(box(page, "all")));
  assert.equal((await page.getAttribute(".arrows", "d"))?.match(/M/g)?.length, 2 * names.length);
});

test("inside another page it reports choices, and keeps the place while the net is edited", async (context) => {
  const contents = `import { mountPicture } from "./src/picture/index";
    window.picture = mountPicture(document.querySelector("main"), { onSelect: ({ name }) => (document.title += name) });`;
  const { outputFiles } = await build({ stdin: { contents, resolveDir: web }, bundle: true, write: false });
  const page = await visit(context, `<!doctype html><main style="width: 600px; height: 700px"></main><script>${outputFiles[0]?.text}</script>`);
  const show = async (/** @type {string | null} */ text) => {
    await page.evaluate(`picture.show(${text && /application\/json">(.*?)<\/script>/.exec(html(text))?.[1]})`);
    await frame(page);
  };
  await show(residualNet());
  await page.evaluate("picture.reveal('res4b20_b')");
  assert.ok(await isInSight(box(page, "res4b20_b")));
  await box(page, "res4b20_a").locator(".title").click();
  assert.equal(await page.title(), "res4b20_a");
  const place = await placeOf(box(page, "res4b20_a"));

  await show(null);
  assert.ok(await page.getByText("There is no net to draw.").isVisible());
  // The fault adds a line to a box further up.
  await show(residualNet("res3b1"));
  await assertAt(box(page, "res4b20_a"), place);
  assert.equal(await heading(page), "res4b20_a");
  assert.ok(!page.url().includes("#"));

  await show(detectorNet());
  assert.ok(await isInSight(box(page, "conv0")));
});
