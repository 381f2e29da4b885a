// What the page's tests share: the sample texts, one browser, and a fresh visitor for each test.

import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { startChromium } from "./chromium.mjs";
import { Visitor } from "./visitor.mjs";

export const bytesOf = (/** @type {string} */ path) => readFileSync(new URL(`../../${path}`, import.meta.url));
export const sample = (/** @type {string} */ path) => bytesOf(`samples/${path}`).toString();
export const withCrlf = (/** @type {string} */ text) => text.replaceAll("\n", "\r\n");

export const IN_PLACE = sample("faulty/in_place_deconvolution.prototxt");
export const FIXED = IN_PLACE.replace(/top: "conv1"\n {2}convolution_param \{\n {4}num_output: 16[^]*/, (rest) =>
  rest.replaceAll('"conv1"', '"up1"'),
);
export const CLASSIFIER = sample("classifier/train_val.prototxt");
export const SOLVER = sample("classifier/solver.prototxt");
export const LOG = ["2.3", "1.9", "1.4", "nan"]
  .map((loss, step) => `I0102 10:00:0${step}.000000  100 solver.cpp:228] Iteration ${step * 100}, loss = ${loss}\n`)
  .join("");

export const browser = await startChromium();
after(() => browser.close());

/**
 * @param {string} name
 * @param {(visitor: Visitor) => Promise<void>} body
 * @param {Parameters<typeof Visitor.arrive>[2]} [options]
 */
export function visit(name, body, options) {
  test(name, async (context) => body(await Visitor.arrive(browser, context, options)));
}
