// Pasting is the way in. It never mixes two files, and never leaves an example among the user's files.

import assert from "node:assert/strict";

import { ADDRESS } from "./visitor.mjs";
import { CLASSIFIER, IN_PLACE, LOG, SOLVER, visit } from "./visits.mjs";

const ERROR_LINE = "AttributeError: module 'cv2.dnn' has no attribute 'readNetFromCaffe'";

visit("a net, a log or an error line that is pasted into an example replaces it", async (visitor) => {
  for (const [name, text] of /** @type {const} */ ([
    ["net.prototxt", CLASSIFIER],
    ["labelmap.prototxt", 'item {\n  name: "background"\n  label: 0\n}\n'],
    ["train.log", LOG],
    ["train.log", ERROR_LINE],
  ])) {
    await visitor.goTo(`${ADDRESS}#in-place`);
    await visitor.clickLine("Deconvolution");
    await visitor.paste(text);
    await visitor.seesFile(name);
    assert.deepEqual(await visitor.texts(), { [name]: text });
  }
  await visitor.sees("#triage-result", "importer-gone");
});

visit("a word or a single layer is an edit", async (visitor) => {
  const layer = 'layer { name: "p" type: "Softmax" bottom: "score" top: "p" }\n# ';
  await visitor.typeAtEnd("");
  await visitor.paste(layer);
  await visitor.paste("this failed once");
  assert.deepEqual(Object.values(await visitor.texts()), [`${IN_PLACE}${layer}this failed once`]);
});

visit(
  "an example that was played with stays out of the user's model, and so does its card",
  async (visitor) => {
    await visitor.page.click("#finding-list .fix");
    await visitor.page.selectOption("#target", "opencv");
    await visitor.reload();
    await visitor.add({ "solver.prototxt": SOLVER });
    assert.deepEqual(await visitor.texts(), { "solver.prototxt": SOLVER });
    assert.deepEqual([await visitor.page.inputValue("#vram"), await visitor.page.inputValue("#target")], ["", "opencv"]);
  },
  { address: `${ADDRESS}#batch` },
);

visit("a second log becomes a second file", async (visitor) => {
  const healthy = LOG.replace("nan", "1.1");
  await visitor.paste(LOG);
  await visitor.sees("#triage-result h2", "The run failed");
  await visitor.clickLine("Iteration 100");
  await visitor.paste(healthy);
  await visitor.sees("#triage-result h2", "No failure found");
  assert.deepEqual(await visitor.texts(), { "train.log": LOG, "train-2.log": healthy });
});

visit("a solver or an error line does not go into the user's net", async (visitor) => {
  await visitor.open({ "train_val.prototxt": CLASSIFIER });
  for (const text of [SOLVER, ERROR_LINE]) {
    await visitor.press("train_val.prototxt");
    await visitor.typeAtEnd("");
    await visitor.verdict();
    await visitor.paste(text);
  }
  await visitor.seesFile("train.log");
  assert.deepEqual(await visitor.texts(), { "train_val.prototxt": CLASSIFIER, "solver.prototxt": SOLVER, "train.log": ERROR_LINE });
});

visit("Open adds to the user's files, and keeps the settings", async (visitor) => {
  await visitor.open({ "train_val.prototxt": CLASSIFIER });
  await visitor.page.selectOption("#target", "ncnn");
  await visitor.open({ "solver.prototxt": SOLVER });
  assert.deepEqual(Object.keys(await visitor.texts()), ["train_val.prototxt", "solver.prototxt"]);
  assert.equal(await visitor.page.inputValue("#target"), "ncnn");
});

visit("a clipboard with text and a picture gives the text", async (visitor) => {
  await visitor.page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    clipboardData.items.add(new File(["picture"], "image.png", { type: "image/png" }));
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, CLASSIFIER);
  await visitor.seesFile("net.prototxt");
  assert.deepEqual(await visitor.texts(), { "net.prototxt": CLASSIFIER });
});
