// The time from a keystroke to its findings on the screen, in the built page, for a net of ResNet-152's size.

import assert from "node:assert/strict";
import { loadavg } from "node:os";

import { startChromium } from "./tests/chromium.mjs";
import { ADDRESS } from "./tests/visitor.mjs";

/** @import { Browser, Page } from "playwright-core" */

const KEYSTROKES = 100;
/** From the findings to the next keystroke. */
const GAP_MS = 100;
const BLOCKS_IN_STAGES = [3, 8, 36, 3];

/** @param {boolean} isForTraining */
function resnet(isForTraining) {
  let text = "";
  /** @type {(type: string, name: string, bottoms: string[], top: string, settings?: string) => string} */
  const layer = (type, name, bottoms, top, settings = "") => {
    const links = [...bottoms.map((bottom) => `bottom: "${bottom}"`), `top: "${top}"`];
    text += `layer {\n  ${[`name: "${name}"`, `type: "${type}"`, ...links, settings].join("\n  ").trim()}\n}\n`;
    return top;
  };
  /** @type {(name: string, fields: string[]) => string} */
  const block = (name, fields) => `${name} {\n    ${fields.join("\n    ")}\n  }`;
  /** @type {(name: string, bottom: string, channels: number, kernel: number, stride: number) => string} */
  const unit = (name, bottom, channels, kernel, stride) => {
    const window = [`num_output: ${channels}`, `kernel_size: ${kernel}`, `pad: ${kernel >> 1}`, `stride: ${stride}`];
    const settings = block("convolution_param", [...window, "bias_term: false", 'weight_filler { type: "msra" }']);
    const top = layer("Convolution", `res${name}`, [bottom], `res${name}`, settings);
    layer("BatchNorm", `bn${name}`, [top], top);
    return layer("Scale", `scale${name}`, [top], top, block("scale_param", ["bias_term: true"]));
  };
  const rectified = (/** @type {string} */ blob) => layer("ReLU", `${blob}_relu`, [blob], blob);

  if (isForTraining) {
    for (const phase of ["TRAIN", "TEST"]) {
      const source = block("data_param", [`source: "${phase}_lmdb"`, "backend: LMDB", "batch_size: 32"]);
      layer("Data", "data", [], "data", `top: "label" include { phase: ${phase} } transform_param { crop_size: 224 } ${source}`);
    }
  } else {
    layer("Input", "data", [], "data", "input_param { shape { dim: [1, 3, 224, 224] } }");
  }
  const stem = rectified(unit("1", "data", 64, 7, 2));
  let trunk = layer("Pooling", "pool1", [stem], "pool1", "pooling_param { pool: MAX kernel_size: 3 stride: 2 }");
  for (const [stage, count] of BLOCKS_IN_STAGES.entries()) {
    for (let index = 0; index < count; index++) {
      const [name, width, stride] = [`${stage + 2}b${index}`, 64 << stage, index === 0 && stage > 0 ? 2 : 1];
      const shortcut = index === 0 ? unit(`${name}_branch1`, trunk, 4 * width, 1, stride) : trunk;
      const narrowed = rectified(unit(`${name}_branch2a`, trunk, width, 1, stride));
      const filtered = rectified(unit(`${name}_branch2b`, narrowed, width, 3, 1));
      const widened = unit(`${name}_branch2c`, filtered, 4 * width, 1, 1);
      trunk = rectified(layer("Eltwise", `res${name}`, [shortcut, widened], `res${name}`));
    }
  }
  layer("Pooling", "pool5", [trunk], "pool5", "pooling_param { pool: AVE global_pooling: true }");
  layer("InnerProduct", "fc", ["pool5"], "fc", 'inner_product_param { num_output: 1000 weight_filler { type: "xavier" } }');
  if (isForTraining) layer("SoftmaxWithLoss", "loss", ["fc", "label"], "loss");
  else layer("Softmax", "prob", ["fc"], "prob");
  return text;
}

/**
 * Resolves with the time from the key's event to the end of the frame that shows its findings.
 * @param {Page} page
 * @param {string} key
 */
async function timeOf(page, key) {
  const stopwatch = await page.evaluateHandle(() => {
    const findings = /** @type {Element} */ (document.getElementById("findings"));
    let pressed = NaN;
    addEventListener("keydown", (event) => (pressed = event.timeStamp), { capture: true, once: true });
    /** @type {Promise<number>} */
    const time = new Promise((resolve) => {
      new MutationObserver((_, observer) => {
        if (findings.ariaBusy !== "false") return;
        observer.disconnect();
        const afterFrame = new MessageChannel();
        afterFrame.port1.onmessage = () => resolve(performance.now() - pressed);
        requestAnimationFrame(() => afterFrame.port2.postMessage(null));
      }).observe(findings, { attributeFilter: ["aria-busy"] });
    });
    return { time };
  });
  await page.keyboard.press(key);
  return stopwatch.evaluate(({ time }) => time);
}

/**
 * Misspells the last layer's top field and mends it, in turns.
 * @param {Browser} browser
 * @param {string} title
 * @param {Record<string, string>} files
 */
async function measure(browser, title, files) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  const verdict = page.locator('#findings[aria-busy="false"] #verdict');
  await page.goto(ADDRESS);
  await verdict.waitFor();
  const uploads = Object.entries(files).map(([name, text]) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) }));
  await page.setInputFiles("#files-input", uploads);
  await page.locator('#file-tabs [aria-current="true"]', { hasText: "resnet.prototxt" }).waitFor();
  await verdict.waitFor();
  await page.locator(".cm-content").focus();
  for (const key of ["Control+End", "ArrowUp", "ArrowUp", "Home"]) await page.keyboard.press(key);
  await page.waitForTimeout(1000);

  const times = [];
  let before = await verdict.textContent();
  for (let stroke = 0; stroke < KEYSTROKES; stroke++) {
    times.push(await timeOf(page, stroke % 2 === 0 ? "x" : "Backspace"));
    const after = await verdict.textContent();
    assert.notEqual(after, before, "the keystroke should have changed the findings");
    before = after;
    await page.waitForTimeout(GAP_MS);
  }
  await page.close();
  const sorted = times.toSorted((one, other) => one - other);
  const within = (/** @type {number} */ percent) => sorted[Math.ceil((sorted.length * percent) / 100) - 1]?.toFixed(0);
  console.log(`| ${title} | ${within(50)} ms | ${within(95)} ms |`);
}

const browser = await startChromium();
try {
  console.log("| Work | Median | 95% within |\n|---|---|---|");
  await measure(browser, "ResNet-152, a deploy net", { "resnet.prototxt": resnet(false) });
  await measure(browser, "Its training net and solver, on a card that is too small", {
    "resnet.prototxt": resnet(true),
    "solver.prototxt": 'net: "resnet.prototxt" test_iter: 100 test_interval: 1000 base_lr: 0.1 lr_policy: "fixed" max_iter: 9000',
    "caffelint.toml": 'gpu = "gtx1080"',
  });
  console.log(`\nChromium ${browser.version()}; the load average was ${loadavg()[0]?.toFixed(1)}.`);
} finally {
  await browser.close();
}
