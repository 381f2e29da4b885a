// The page gives no false all-clear, damages no file, and shows the right net.

import assert from "node:assert/strict";
import { describe } from "node:test";

import { convolution, input, layer, residualNet } from "./picture-nets.mjs";
import { ADDRESS, Visitor } from "./visitor.mjs";
import { bytesOf, CLASSIFIER, IN_PLACE, sample, SOLVER, visit } from "./visits.mjs";

const WEIGHTS = bytesOf("tests/stored/trained.caffemodel");
const TOO_LARGE = sample("faulty/batch_too_large.prototxt");

/** The net of the stored weights has three outputs. */
const deployNet = (/** @type {number} */ outputs) =>
  layer("data", "Input", [], "input_param { shape { dim: [1, 3, 9, 9] } }") +
  layer("fc", "InnerProduct", ["data"], `inner_product_param { num_output: ${outputs} }`);

describe("weights", () => {
  visit("added weights are checked against a deploy net, and one of several can be chosen", async (visitor) => {
    await visitor.open({ "deploy.prototxt": deployNet(5) });
    assert.equal(await visitor.verdict(), "No findings");
    await visitor.add({ "a.caffemodel": WEIGHTS });
    assert.ok((await visitor.rules()).includes("weights-mismatch"));
    await visitor.add({ "cut.caffemodel": WEIGHTS.subarray(0, 300) });
    assert.deepEqual(await visitor.rules(), ["weights-unreadable"]);
    await visitor.page.selectOption("#weights", "a.caffemodel");
    await visitor.reload();
    assert.ok((await visitor.rules()).includes("weights-mismatch"));
  });

  visit("several weights and no choice are not an all-clear", async (visitor) => {
    await visitor.open({ "deploy.prototxt": deployNet(5), "a.caffemodel": WEIGHTS, "b.caffemodel": WEIGHTS });
    assert.equal(await visitor.verdict(), "Some checks could not run");
  });
});

describe("files and fixes", () => {
  visit("a script or a settings file with a weights line is no prototxt", async (visitor) => {
    const files = {
      "run.py": 'weights = "a.caffemodel"\nraise ValueError("failed")\n',
      "run.sh": "weights=a.caffemodel\n",
      "caffelint.toml": 'weights = "a.caffemodel"\n',
    };
    await visitor.add(files);
    for (const name of Object.keys(files)) {
      await visitor.press(name);
      assert.equal(await visitor.verdict(), "Not checked", name);
      assert.ok((await visitor.page.isDisabled("#fix-all")) && (await visitor.page.isDisabled("#format")), name);
    }
  });

  visit("a renamed file keeps its history, and a new file of the old name has none", async (visitor) => {
    await visitor.open({ "net.prototxt": IN_PLACE });
    await visitor.press("Fix all");
    await visitor.sees("#verdict", "No findings");
    await visitor.nameFile("Rename this file…", "old.prototxt");
    await visitor.nameFile("New file…", "net.prototxt");
    assert.ok(await visitor.page.isDisabled("#undo"));
    await visitor.page.keyboard.press("Control+z");
    await visitor.press("old.prototxt");
    await visitor.press("Undo");
    assert.deepEqual(await visitor.texts(), { "old.prototxt": IN_PLACE, "net.prototxt": "" });
  });

  visit("a fix in two files is not undone in only one", async (visitor) => {
    await visitor.open({ "train_val.prototxt": TOO_LARGE, "solver.prototxt": SOLVER });
    await visitor.page.click("#memory-tab");
    await visitor.enter("#vram", "2GiB");
    await visitor.page.click(".cure .fix");
    await visitor.press("solver.prototxt");
    await visitor.typeAtEnd("# mine");
    await visitor.press("train_val.prototxt");
    const before = await visitor.texts();
    await visitor.press("Undo");
    await visitor.sees("#notice.error", "solver.prototxt");
    assert.deepEqual(await visitor.texts(), before);
  });

  visit("a fix is not offered if one of its files cannot be edited", async (visitor) => {
    const inGbk = (/** @type {string} */ text) => Buffer.concat([Buffer.from([0x23, 0xcd, 0xf8, 0x0a]), Buffer.from(text)]);
    await visitor.open({ "train_val.prototxt": TOO_LARGE, "solver.prototxt": inGbk(SOLVER), "x.prototxt": inGbk(IN_PLACE) });
    await visitor.page.click("#memory-tab");
    await visitor.enter("#vram", "2GiB");
    await visitor.sees(".cure", "not UTF-8");
    assert.equal(await visitor.page.locator(".fix").count(), 0);
    assert.ok(await visitor.page.isDisabled("#fix-all"));
  });

  visit("equal notes share a row, and one click fixes them all", async (visitor) => {
    const names = Array.from({ length: 13 }, (_, number) => `dw${number}`);
    const layers = names.map((name, at) => convolution(name, names[at - 1] ?? "data", 64, 3, 1, "group: 64"));
    await visitor.open({ "net.prototxt": input("1, 64, 8, 8") + layers.join("") });
    assert.equal((await visitor.rules()).filter((rule) => rule === "depthwise-cudnn").length, 1);
    await visitor.press("Fix all 13");
    assert.equal((await visitor.texts())["net.prototxt"]?.match(/engine: CAFFE/g)?.length, 13);
  });

  visit('each "Did you mean" has a fix', async (visitor) => {
    for (const [right, wrong] of [
      ['bottom: "conv1"', 'bottom: "conv_1"'],
      ["num_output", "nr_output"],
      ['"ReLU"', '"Rellu"'],
    ]) {
      await visitor.goTo(`${ADDRESS}#new`);
      await visitor.open({ "net.prototxt": CLASSIFIER.replace(right ?? "", wrong ?? "") });
      await visitor.page.locator(".finding", { hasText: "Did you mean" }).locator(".fix").click();
      assert.deepEqual(await visitor.texts(), { "net.prototxt": CLASSIFIER });
    }
  });

  visit("a folder does not open on its template", async (visitor) => {
    await visitor.drop([visitor.folderOf({ "template/a_train_template.prototxt": IN_PLACE, "z.prototxt": IN_PLACE })]);
    await visitor.seesFile("z.prototxt");
  });

  visit("a tab that only switches files does not hide another tab's edit", async (first) => {
    await first.open({ "train_val.prototxt": CLASSIFIER, "solver.prototxt": SOLVER });
    await first.reload();
    const second = new Visitor(await first.page.context().newPage(), first.test);
    await second.goTo(ADDRESS);
    await first.typeAtEnd("# first");
    await first.reload();
    await second.press("solver.prototxt");
    await second.page.locator("#keeping.saved").waitFor();
    const later = new Visitor(await first.page.context().newPage(), first.test);
    await later.goTo(ADDRESS);
    assert.equal((await later.texts())["train_val.prototxt"], `${CLASSIFIER}# first`);
  });

  visit("an error notice goes with its cause, and the focus stays in the page", async (visitor) => {
    const hasFocus = () => visitor.page.locator(".cm-content:focus").waitFor();
    await visitor.open({ "net.prototxt": `${IN_PLACE}{` });
    await visitor.press("Format");
    await visitor.sees("#notice.error", "cannot format");
    await visitor.typeAtEnd("");
    await visitor.page.keyboard.press("Backspace");
    await visitor.page.locator("#notice").waitFor({ state: "hidden" });
    await visitor.press("Fix all");
    await hasFocus();
    await visitor.nameFile("New file…", "other.prototxt");
    await hasFocus();
  });
});

describe("memory", () => {
  visit("another batch size is a trial until it is applied", async (visitor) => {
    const files = { "train_val.prototxt": TOO_LARGE, "solver.prototxt": SOLVER };
    await visitor.open(files);
    await visitor.page.click("#memory-tab");
    await visitor.page.selectOption("#gpu", "gtx1060-3gb");
    await visitor.sees(".cure ol", "iter_size");
    await visitor.enter("#batch", "16");
    await visitor.sees("#memory .trial", /only a trial.*still have 128/);
    assert.match((await visitor.verdict()) ?? "", /^Trial/);
    assert.equal(await visitor.page.locator(".fits").count(), 0);
    assert.deepEqual(await visitor.texts(), files);
    await visitor.page.locator("#memory").getByRole("button", { name: "Apply" }).click();
    await visitor.sees(".fits", "Fits in");
    const applied = await visitor.texts();
    assert.equal(applied["train_val.prototxt"], TOO_LARGE.replace("batch_size: 128", "batch_size: 16"));
    assert.match(applied["solver.prototxt"] ?? "", /iter_size: 8/);
  });

  visit("a size without a card never fits beside a warning that it does not", async (visitor) => {
    await visitor.open({ "train_val.prototxt": TOO_LARGE });
    await visitor.page.click("#memory-tab");
    const verdicts = new Set();
    for (const size of ["6GiB", "6.6GiB", "7GiB", "7.5GiB", "12GiB"]) {
      await visitor.enter("#vram", size);
      const warns = (await visitor.rules()).includes("gpu-memory-budget");
      assert.equal(await visitor.page.locator(".fits").count(), Number(!warns), size);
      verdicts.add(await visitor.page.getAttribute(".fit strong", "class"));
    }
    assert.deepEqual([...verdicts], ["overflows", "doubtful", "fits"]);
  });

  visit("without a total, the reason is the real one", async (visitor) => {
    await visitor.open({ "net.prototxt": input("1, 3, 8, 8") + layer("odd", "OurOwnWarp", ["data"]) });
    await visitor.page.click("#memory-tab");
    await visitor.sees("#memory-total", /cannot be computed.*OurOwnWarp/);
    assert.equal(await visitor.page.locator("#memory-total").getByText("Give the shape").count(), 0);
  });

  visit("both lists of the heaviest layers agree", async (visitor) => {
    const { page } = visitor;
    await visitor.open({ "train_val.prototxt": TOO_LARGE, "solver.prototxt": SOLVER });
    await visitor.picture.getByRole("button", { name: "Memory", exact: true }).click();
    const ranked = await page.locator(".ranking .row").evaluateAll((rows) => rows.map((row) => [row.children[0]?.textContent, row.children[1]?.textContent]));
    const listed = await page.locator("#heaviest tr").evaluateAll((rows) => rows.map((row) => [row.children[0]?.textContent?.split(" ")[0], row.children[1]?.textContent]));
    assert.ok(listed.length > 3);
    assert.deepEqual(listed, ranked.slice(0, listed.length));
  });
});

describe("the picture", () => {
  visit("a solver's layer opens in the net that the solver names", async (visitor) => {
    await visitor.add({ "deploy.prototxt": IN_PLACE, "solver.prototxt": SOLVER, "train_val.prototxt": CLASSIFIER });
    await visitor.press("solver.prototxt");
    await visitor.picture.getByText("conv1", { exact: true }).first().click();
    await visitor.seesFile("train_val.prototxt");
    const line = CLASSIFIER.slice(0, CLASSIFIER.indexOf('name: "conv1"')).split("\n").length - 1;
    await visitor.sees(".cm-activeLineGutter", new RegExp(`^${line}$`));
  });

  visit("a finding in the TEST data layer selects that layer", async (visitor) => {
    await visitor.open({ "net.prototxt": TOO_LARGE.replace("batch_size: 8", "batch_size: 0") });
    await visitor.picture.getByRole("button", { name: "Layer", exact: true }).click();
    await visitor.page.locator(".finding.error .message").first().click();
    await visitor.sees("#picture pre", "phase: TEST");
  });

  visit("it follows typing, a rename and F8, and keeps the edited stage open", async (visitor) => {
    const { page } = visitor;
    const selected = (/** @type {string} */ name) => visitor.picture.locator("[aria-selected] .title").getByText(name, { exact: true }).waitFor();
    await visitor.open({ "net.prototxt": residualNet("res5b1") });
    await page.locator(".cm-content").press("Control+Home");
    await page.keyboard.press("F8");
    await selected("res5b1");
    await page.keyboard.press("Control+Home");
    await page.locator(".cm-line", { hasText: 'name: "res2b0_project"' }).getByText('"res2b0_project"', { exact: true }).first().dblclick();
    await selected("res2b0_project");
    await page.keyboard.type("renamed");
    await selected("renamed");
    await page.keyboard.press("Control+Home");
    await page.keyboard.type("#\n");
    await visitor.picture.getByText("res2b0_a", { exact: true }).waitFor({ state: "attached" });
  });

  visit("a double click opens a stage", async (visitor) => {
    await visitor.open({ "net.prototxt": residualNet() });
    await visitor.picture.locator(".folded .title").first().dblclick();
    assert.equal(await visitor.picture.locator(".frame").count(), 1);
  });

  visit("a box shows the finding of its in-place layer, by click and by key", async (visitor) => {
    const faulty = layer("norm", "LRN", ["conv"], "", "conv");
    await visitor.open({ "net.prototxt": input("1, 3, 8, 8") + convolution("conv", "data", 8) + faulty });
    await visitor.picture.locator(".title").getByText("conv", { exact: true }).click();
    await visitor.sees("#picture .page .finding", "in-place");
    const canvas = visitor.picture.getByRole("tree");
    for (const key of ["Home", "Enter"]) await canvas.press(key);
    await visitor.sees("#picture .page h2", "data");
    for (const key of ["End", "Enter"]) await canvas.press(key);
    await visitor.sees("#picture .page .finding", "in-place");
  });
});
