// Drives `graph --format html` in Chromium. Needs caffelint and chromium on the PATH.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "caffelint-"));
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const INPUT = "layer { name: 'data' type: 'Input' top: 'sum0' input_param { shape { dim: [1, 8, 16, 16] } } }\n";

/** Residual blocks, and a last layer whose kernel is too large. */
function deepNet(blocks) {
  const convolution = (name, bottom, settings) =>
    `layer { name: '${name}' type: 'Convolution' bottom: '${bottom}' top: '${name}'
      convolution_param { num_output: 8 ${settings} } }\n`;
  let text = INPUT;
  for (let block = 1; block <= blocks; block++) {
    text += convolution(`conv${block}`, `sum${block - 1}`, "kernel_size: 3 pad: 1 group: 2");
    text += `layer { name: 'relu${block}' type: 'ReLU' bottom: 'conv${block}' top: 'conv${block}' }
      layer { name: 'sum${block}' type: 'Eltwise' bottom: 'sum${block - 1}' bottom: 'conv${block}' top: 'sum${block}' }\n`;
  }
  return text + convolution("last", `sum${blocks}`, "kernel_size: 99");
}

/** Fails the test if the page fetches anything, or its script throws. */
async function open(context, text) {
  writeFileSync(join(folder, "net.prototxt"), text);
  const made = spawnSync("caffelint", ["graph", "net.prototxt", "--output", "net.html"], { cwd: folder, encoding: "utf8" });
  assert.ok(made.status === 0 || made.status === 1, made.stderr);
  const url = pathToFileURL(join(folder, "net.html")).href;
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
  const surprises = [];
  page.on("request", (request) => request.url() === url || surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => surprises.push(message.text()));
  context.after(() => assert.deepEqual(surprises, []));
  await page.goto(url);
  return page;
}

const box = (page, name) => page.locator("#view g").filter({ has: page.getByText(name, { exact: true }) });

async function isInView(locator) {
  const place = await locator.boundingBox();
  return place.y >= 0 && place.y + place.height <= 800;
}

test("a finding far down a deep net leads to its layer", async (context) => {
  const page = await open(context, deepNet(130));
  assert.ok((await page.locator("svg").boundingBox()).height > 25000);
  assert.ok(await isInView(box(page, "data")));
  assert.ok(!(await isInView(box(page, "last"))));
  await page.locator("#findings .error button").click();
  assert.ok(await isInView(box(page, "last")));
  assert.match(await page.locator("#details").innerText(), /error\[[a-z-]+\][^]*kernel_size: 99/);
});

test("search finds layers, folded ones too, and Enter steps through them", async (context) => {
  const page = await open(context, deepNet(130));
  await page.click("#zoom-all");
  await page.keyboard.press("/");
  await page.keyboard.type("RELU12");
  assert.equal(await page.locator("#layers li").count(), 11);
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  assert.ok(await isInView(box(page, "conv120")));
  assert.equal(await page.innerText("#zoom-reset"), "100%");
  assert.deepEqual(await page.locator("#details h3").allInnerTexts(), ["conv120", "relu120"]);
});

test("a click shows settings, shapes and memory, and links to the neighbours", async (context) => {
  const page = await open(context, deepNet(2));
  await box(page, "conv1").click();
  const details = await page.innerText("#details");
  for (const part of ["sum0: 1×8×16×16", "296 (8×4×3×3, 8)", "GPU memory", "group: 2"]) {
    assert.ok(details.includes(part), `${part} is not in ${details}`);
  }
  await page.locator("#details").getByRole("button", { name: "sum1" }).click();
  assert.deepEqual(await page.locator("#details h3").allInnerTexts(), ["sum1"]);
});

test("dragging pans without selecting, and zooming keeps the point under the pointer", async (context) => {
  const page = await open(context, deepNet(20));
  const start = await box(page, "conv2").boundingBox();
  await page.mouse.move(start.x + 5, start.y + 5);
  await page.mouse.down();
  await page.mouse.move(start.x + 5, start.y - 95, { steps: 5 });
  await page.mouse.up();
  const moved = await box(page, "conv2").boundingBox();
  assert.ok(Math.abs(moved.y - (start.y - 100)) <= 2);
  assert.equal(await page.locator("#details h3").count(), 0);

  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.getByText("125%").waitFor();
  const zoomed = await box(page, "conv2").boundingBox();
  assert.ok(zoomed.width > moved.width * 1.2 && Math.abs(zoomed.y - moved.y) <= 4);

  await page.click("#zoom-all");
  assert.ok((await isInView(box(page, "data"))) && (await isInView(box(page, "last"))));
});

test("a layer's name stays text", async (context) => {
  const name = "</script><img src=x onerror=alert(1)><!--{data}";
  const page = await open(context, `${INPUT}layer { name: '${name}' type: '<b>' bottom: 'sum0' top: '${name}' }`);
  await page.locator("#findings button").first().click();
  assert.equal(await page.innerText("#details h3"), name);
  assert.equal(await box(page, name).count(), 1);
  assert.equal(await page.locator("img").count(), 0);
});

test("no edge or label leaves the canvas", async (context) => {
  // Two inputs that skip most of the net, as the boxes and the image's size do in a detector.
  const skipping = `layer { name: 'more' type: 'Input' top: 'boxes' top: 'size' input_param { shape { dim: [1, 8, 16, 16] } } }
    layer { name: 'end' type: 'Concat' bottom: 'boxes' bottom: 'size' bottom: 'sum0' bottom: 'sum2' bottom: 'sum6' top: 'end' }`;
  const page = await open(context, deepNet(6) + skipping);
  const canvas = await page.locator("svg").boundingBox();
  for (const part of await page.locator("svg > path, svg > text, svg > g").all()) {
    const place = await part.boundingBox();
    assert.ok(place.x >= canvas.x && place.x + place.width <= canvas.x + canvas.width);
  }
  assert.ok((await page.locator("svg > path").count()) > 20);
});
