// The page's advice leads to its own controls, and fits a small screen.

import assert from "node:assert/strict";

import { convolution, layer } from "./picture-nets.mjs";
import { CLASSIFIER, IN_PLACE, sample, SOLVER, visit } from "./visits.mjs";

/** @import { Visitor } from "./visitor.mjs" */

const NO_MEMORY = "F0102 10:00:00.000000  17 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory\n";
const TOO_LARGE = sample("faulty/batch_too_large.prototxt");
const UNSIZED =
  layer("data", "Data", [], 'data_param { source: "absent" backend: LMDB batch_size: 4 }') + convolution("conv1", "data", 8);

/** @param {Visitor} visitor */
async function assertNamesNoFlag({ page, picture }) {
  const texts = [await page.textContent("#workbench"), ...(await picture.locator(".explorer").allTextContents())];
  assert.doesNotMatch(texts.join(), /--[a-z]|caffelint (check|memory|summary|triage)/);
}

visit("what was not checked is listed, and its link leads to the field that settles it", async (visitor) => {
  const { page } = visitor;
  await visitor.open({ "net.prototxt": UNSIZED });
  assert.equal(await visitor.verdict(), "Some checks could not run");
  await visitor.picture.getByText("Give the input's shape").first().waitFor();
  await assertNamesNoFlag(visitor);
  await page.locator(".gap").getByText("Give the shape of data").first().click();
  await page.keyboard.type("3x32x32\n");
  await visitor.sees(".top-shape", "4×8×32×32");
  assert.equal(await visitor.verdict(), "No findings");
  await page.locator(".gap").getByText("Choose your card").click();
  await page.locator("#gpu:focus").waitFor();
});

visit("the shapes field takes what people type, and shows its errors beside it", async (visitor) => {
  await visitor.open({ "net.prototxt": UNSIZED });
  await visitor.page.click("#settings-tab");
  for (const typed of ["3, 32, 32", "--shape data=Nx3x32x32", "data = 3×32×32"]) {
    await visitor.enter("#shapes", typed);
    assert.equal(await visitor.page.inputValue("#shapes"), "data=Nx3x32x32", typed);
  }
  await visitor.enter("#shapes", "data=large");
  await visitor.sees("#shapes-problem", "data=large");
  await assertNamesNoFlag(visitor);
  await visitor.enter("#shapes", "dota=Nx3x32x32");
  await visitor.sees("#shapes-problem", 'Did you mean "data"');
  await visitor.enter("#shapes", "");
  assert.equal(await visitor.page.textContent("#shapes-problem"), "");
});

visit("triage uses the open net, offers the card, and keeps both after a reload", async (visitor) => {
  const { page } = visitor;
  await visitor.open({ "train_val.prototxt": TOO_LARGE, "solver.prototxt": SOLVER });
  await page.click("#memory-tab");
  await visitor.enter("#batch", "1");
  await page.click("#memory-tab");
  await visitor.paste(NO_MEMORY);
  await page.locator("#triage-result").getByText("Choose your card").click();
  await page.locator("#triage-gpu:focus").selectOption("gtx1060-3gb");
  await visitor.sees("#triage-result ol", "iter_size");
  await visitor.reload();
  await visitor.sees("#triage-result ol", "iter_size");
  assert.doesNotMatch((await page.textContent("#triage")) ?? "", /--[a-z]|`/);
  await page.selectOption("#triage-model", "");
  await visitor.reload();
  await visitor.sees("#triage-result", "Add the prototxt");
});

visit("a finding shows its label, and a drift is marked in both files", async (visitor) => {
  const deploy = CLASSIFIER.slice(CLASSIFIER.indexOf('layer {\n  name: "conv1"'), CLASSIFIER.indexOf('layer {\n  name: "loss"'));
  const input = layer("data", "Input", [], "input_param { shape { dim: [1, 3, 32, 32] } }");
  await visitor.open({ "train_val.prototxt": CLASSIFIER, "deploy.prototxt": input + deploy.replace("MAX", "AVE") });
  for (const [name, value] of /** @type {const} */ ([
    ["deploy.prototxt", "AVE"],
    ["train_val.prototxt", "MAX"],
  ])) {
    await visitor.page.locator(".finding", { hasText: "deploy-drift" }).locator(name === "deploy.prototxt" ? ".message" : ".about .link").first().click();
    await visitor.seesFile(name);
    await visitor.sees(".cm-lintRange-warning", value);
  }
  await visitor.open({ "other.prototxt": IN_PLACE });
  await visitor.sees(".finding.error .label", /\w/);
});

visit(
  "at 320 px nothing scrolls sideways, the files can be told apart, and the picture's page can be closed",
  async (visitor) => {
    const { page } = visitor;
    const overflow = (/** @type {string} */ id) => page.locator(id).evaluate((pane) => [pane, ...pane.querySelectorAll(".answer, .answer *")].filter((part) => part.clientWidth > 0 && part.scrollWidth > part.clientWidth + 1).map((part) => part.outerHTML.slice(0, 60)));
    await visitor.add({ "train_val.prototxt": TOO_LARGE, "solver.prototxt": SOLVER, "run.log": NO_MEMORY });
    await page.click("#memory-tab");
    await visitor.enter("#vram", "2GiB");
    await page.click("#memory-details summary");
    assert.deepEqual(await overflow("#memory"), []);

    await page.click("#graph-tab");
    await visitor.picture.getByRole("button", { name: "Legend" }).click();
    const close = page.getByRole("button", { name: "Close the page" });
    const { x = Infinity, width = 0 } = (await close.boundingBox()) ?? {};
    assert.ok(x + width <= 320);
    await close.press("Enter");
    await page.locator(".tabs button:focus", { hasText: "Legend" }).waitFor();

    await page.click("#text-tab");
    await page.getByRole("combobox", { name: "File" }).selectOption("run.log");
    await visitor.sees("#triage-result .finding", "gpu-memory-budget");
    assert.deepEqual(await overflow("#triage"), []);
  },
  { viewport: { width: 320, height: 640 } },
);
