// The engine in Chromium: its queue, its limits, and its recovery from a crash.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { openEngine, sample } from "./engine-in-chromium.mjs";

/** @import { Checked, Engine, Settings } from "../src/engine/api" */

const FAULTY = sample("faulty/in_place_deconvolution.prototxt");
const INPUT = 'layer { name: "in" type: "Input" top: "b0" input_param { shape { dim: [1, 3, 8, 8] } } }\n';

/**
 * @param {string} content
 * @param {Settings} settings
 */
const editing = (content, settings = {}) => ({
  files: [{ path: "net.prototxt", content }],
  settings,
  active: "net.prototxt",
});

/** @param {number} length */
function chain(length) {
  const layer = (/** @type {number} */ at) => `layer { name: "l${at}" type: "ReLU" bottom: "b${at}" top: "b${at + 1}" }\n`;
  return INPUT + Array.from({ length }, (_, at) => layer(at)).join("");
}

/** @param {Checked | null} checked */
const errorsIn = (checked) => checked?.findings.filter(({ severity }) => severity === "error").map(({ rule }) => rule);

/** @param {Engine} engine */
async function assertWorks(engine) {
  assert.deepEqual(errorsIn(await engine.check(editing(FAULTY))), ["in-place-shape-change"]);
}

const { engine, handle, close } = await openEngine();
after(close);

test("a check gives the findings, the shapes, the memory and the picture", async () => {
  const checked = await engine.check(editing(FAULTY, { gpu: "gtx1080ti" }));
  assert.deepEqual(errorsIn(checked), ["in-place-shape-change"]);
  assert.equal(checked?.kind, "net");
  assert.ok(FAULTY.slice(0, checked.shapes[0]?.at).endsWith('top: "data"'));
  assert.equal(checked.memory?.card, "GTX 1080 Ti");
  assert.match(JSON.stringify(checked.picture), /up1/);
});

test("a newer check replaces a waiting one, and no other request", async () => {
  const answers = await handle.evaluate(async (engine, request) => {
    const running = engine.check(request);
    await new Promise((resolve) => setTimeout(resolve));
    const all = await Promise.all([running, engine.check(request), engine.format(request), engine.check(request)]);
    return all.map((answer) => answer !== null);
  }, editing(FAULTY));
  assert.deepEqual(answers, [true, false, true, true]);
});

test("the main thread goes on during a check", async () => {
  const first = await handle.evaluate(
    (engine, request) =>
      Promise.race([engine.check(request).then(() => "check"), new Promise((resolve) => setTimeout(resolve, 0, "timer"))]),
    editing(chain(5000)),
  );
  assert.equal(first, "timer");
});

test("bad input gets its message, and the engine goes on", async () => {
  await assert.rejects(engine.check(editing(FAULTY, { vram: "lots" })), /"lots" is not valid/);
  await assert.rejects(engine.format(editing("layer {")), /cannot format net.prototxt/);
  await assertWorks(engine);
});

test("formatting, fixing and triage", async () => {
  assert.equal(await engine.format(editing('\uFEFFname:"😀"\r\n')), '\uFEFFname: "😀"\r\n');
  const fixed = await engine.fixAll({ ...editing(FAULTY), unsafe: true });
  assert.deepEqual(errorsIn(await engine.check(editing(fixed.files[0]?.content ?? FAULTY))), []);
  const log = "F0102 10:00:00.000000  17 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)  out of memory\n";
  const triaged = await engine.triage({ files: [{ path: "run.log", content: log }], settings: {}, log: "run.log" });
  assert.equal(triaged?.failures[0]?.cause, "gpu-out-of-memory");
});

test("half of a surrogate pair shifts no offset", async () => {
  const ends = await handle.evaluate(async (engine, net) => {
    const content = `# ${"😀"[0]}\n${net}`;
    const checked = await engine.check({ files: [{ path: "net", content }], settings: {}, active: "net" });
    return checked?.shapes.map(({ at }) => content.slice(at - 4, at));
  }, INPUT);
  assert.deepEqual(ends, ['"b0"']);
});

test("a binary file can be added, replaced and removed", async () => {
  const counts = await handle.evaluate(async (engine, request) => {
    const other = (/** @type {string} */ text) => [{ path: "other.prototxt", content: new TextEncoder().encode(text) }];
    const broken = other("layer {");
    const counts = [];
    for (const more of [broken, broken, other(request.files[0]?.content ?? ""), broken, []]) {
      const checked = await engine.check({ ...request, files: [...request.files, ...more] });
      counts.push(checked?.findings.some(({ category }) => category === "syntax"));
    }
    return counts;
  }, editing(INPUT));
  assert.deepEqual(counts, [true, true, false, true, false]);
});

test("weights past the limit are refused by name", async () => {
  const refusal = handle.evaluate((engine, request) => {
    const weights = { path: "huge.caffemodel", content: new Uint8Array(2 ** 30 + 1) };
    return engine.check({ ...request, files: [...request.files, weights] });
  }, editing(INPUT));
  await assert.rejects(refusal, /larger than 1 GiB.*huge\.caffemodel/);
});

test("deep nesting and a long net fit the stack", async () => {
  const nested = (/** @type {number} */ depth) => `${INPUT}layer { ${"a { ".repeat(depth)}${"} ".repeat(depth)}}`;
  const formatted = await engine.format(editing(nested(99)));
  assert.equal(formatted.match(/a \{/g)?.length, 99);
  assert.notDeepEqual(errorsIn(await engine.check(editing(nested(99)))), []);
  assert.match(JSON.stringify((await engine.check(editing(nested(100_000))))?.findings), /deep/);
  for (const length of [1500, 30_000]) {
    const checked = await engine.check(editing(chain(length)));
    assert.deepEqual(errorsIn(checked), []);
    assert.equal(checked?.shapes.length, length + 1);
  }
});

/** In the worker: a request that has one of two words in it makes the real module trap. */
function trapOnRequest() {
  const instantiate = WebAssembly.instantiate;
  let request = "";
  addEventListener("message", ({ data }) => (request = data.request));
  const wrapped = async (/** @type {BufferSource} */ bytes) => {
    const { exports } = (await instantiate(bytes)).instance;
    const input = /** @type {(length: number) => number} */ (exports.caffelint_input);
    /** @type {(length: number) => number} */
    const endless = (length) => input(length) + endless(length);
    const caffelint_input = (/** @type {number} */ length) =>
      request.includes("OVERFLOW") ? endless(length) : input(request.includes("PANIC") ? 2 ** 31 : length);
    return { instance: { exports: { ...exports, caffelint_input } } };
  };
  Object.assign(WebAssembly, { instantiate: wrapped });
}

test("a panic and a stack overflow get a message, and a fresh engine with the same files", async (context) => {
  const { engine, handle, close } = await openEngine({ prelude: trapOnRequest });
  context.after(close);
  await assert.rejects(engine.check(editing("# OVERFLOW")), /stack is too small/);
  await assertWorks(engine);
  await assert.rejects(engine.check(editing("# PANIC")), /caffelint has a bug \(panicked at .*capacity overflow\)/);
  await assertWorks(engine);
  const outcomes = await handle.evaluate(async (engine, net) => {
    const request = { files: [{ path: "net.prototxt", content: new TextEncoder().encode(net) }], settings: {} };
    const format = (/** @type {string} */ active) => engine.format({ ...request, active });
    const all = await Promise.allSettled(["net.prototxt", "PANIC", "net.prototxt"].map(format));
    return all.map(({ status }) => status);
  }, FAULTY);
  assert.deepEqual(outcomes, ["fulfilled", "rejected", "fulfilled"]);
});

test("running out of memory gets a message, and a fresh engine", async (context) => {
  const { engine, close } = await openEngine({ flags: ["--js-flags=--wasm-max-mem-pages=512"] });
  context.after(close);
  await assert.rejects(engine.check(editing(chain(100_000))), /too little memory/);
  await assertWorks(engine);
});

test("a browser without WebAssembly is told so", async (context) => {
  const { engine, close } = await openEngine({ prelude: () => void Reflect.deleteProperty(globalThis, "WebAssembly") });
  context.after(close);
  await assert.rejects(engine.choices(), /this browser cannot run caffelint \(ReferenceError: WebAssembly/);
});
