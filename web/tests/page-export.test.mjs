// The page exports a model as the command line does. $CAFFELINT names the program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { web } from "../build-engine.mjs";
import { bytesOf, visit } from "./visits.mjs";

const program = resolve(process.env.CAFFELINT ?? join(web, "../target/debug/caffelint"));
const WEIGHTS = bytesOf("tests/stored/trained.caffemodel");
const NET = `layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 3, 12, 10] } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param { num_output: 2 kernel_size: 9 } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }
layer { name: "fc" type: "InnerProduct" bottom: "conv" top: "fc" inner_product_param { num_output: 3 } }
`;

visit("two dropped files come back as the ONNX file that the command line writes", async (visitor) => {
  const { page } = visitor;
  const folder = visitor.folderOf({ "deploy.prototxt": NET, "faces.caffemodel": WEIGHTS });
  await visitor.drop([join(folder, "deploy.prototxt"), join(folder, "faces.caffemodel")]);
  await visitor.seesFile("deploy.prototxt");
  await visitor.press("Export to ONNX");
  for (const flags of [[], ["--dynamic"]]) {
    await page.setChecked("#export-dynamic", flags.length > 0);
    const [download] = await Promise.all([page.waitForEvent("download"), visitor.press("Export")]);
    const words = ["export", "deploy.prototxt", "--weights=faces.caffemodel", "--output=own.onnx", "--force"];
    execFileSync(program, [...words, ...flags], { cwd: folder });
    assert.equal(download.suggestedFilename(), "faces.onnx");
    assert.deepEqual(readFileSync(await download.path()), readFileSync(join(folder, "own.onnx")));
  }
  await visitor.sees("#export-result", /batch × 3 × 12 × 10[^]*InferenceSession\("faces.onnx"\)/);
});

visit("a refused export downloads nothing, and leads to the place", async (visitor) => {
  const { page } = visitor;
  page.on("download", () => assert.fail("a file was downloaded"));
  await visitor.open({ "deploy.prototxt": NET });
  await visitor.press("Export to ONNX");
  await visitor.press("Export");
  await visitor.sees("#export-result", "Add the .caffemodel");
  await visitor.press("Close");

  await visitor.add({ "faces.caffemodel": WEIGHTS });
  await visitor.typeAtEnd('layer { name: "last" type: "Mish" bottom: "fc" top: "last" }\n');
  await visitor.verdict();
  await visitor.press("Export to ONNX");
  await visitor.press("Export");
  await visitor.sees("#export-result", "Nothing was exported");
  assert.doesNotMatch((await page.textContent("#export-result")) ?? "", /--[a-z]/);
  await page.locator("#export-result .message", { hasText: "Mish" }).click();
  await visitor.sees(".cm-activeLineGutter", "5");
});
