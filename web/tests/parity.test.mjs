// The engine in Chromium finds what `caffelint check` finds in the same files. $CAFFELINT names the program.

import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { after, test } from "node:test";

import { web } from "../build-engine.mjs";
import { openEngine } from "./engine-in-chromium.mjs";

/** @import { Finding, ProjectFile, Range, Settings } from "../src/engine/api" */
/** @typedef {{ settings: Settings, flags: string[] }} Choice */

const program = resolve(process.env.CAFFELINT ?? join(web, "../target/debug/caffelint"));
const reference = join(web, "../../shared/reference");

/** @type {Choice} */
const PLAIN = { settings: {}, flags: [] };
/** @type {Choice} */
const CARD_AND_TARGETS = {
  settings: { gpu: "gtx1060-3gb", targets: ["opencv", "ncnn"] },
  flags: ["--gpu=gtx1060-3gb", "--target=opencv", "--target=ncnn"],
};
/** @type {Choice} */
const THE_OTHERS = {
  settings: { vram: "2GiB", cuda: "10.2", batchSize: 9000, fromScratch: true, mode: "train", shapes: ["data=Nx3x64x64"] },
  flags: ["--vram=2GiB", "--cuda=10.2", "--batch-size=9000", "--from-scratch", "--mode=train", "--shape=data=Nx3x64x64"],
};

const { engine, close } = await openEngine();
after(close);

/**
 * @param {string} folder
 * @returns {ProjectFile[]}
 */
function filesIn(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries.map((entry) => {
    const path = join(entry.parentPath, entry.name);
    const bytes = readFileSync(path);
    return { path: relative(folder, path), content: isUtf8(bytes) ? bytes.toString() : new Uint8Array(bytes) };
  });
}

/**
 * Runs the program in a folder that has these files and no neighbours.
 * @param {ProjectFile[]} files
 * @param {string[]} words
 */
function checkOnDisk(files, words) {
  const parent = mkdtempSync(join(tmpdir(), "caffelint-"));
  const folder = join(parent, "project");
  for (const { path, content } of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  const run = spawnSync(program, ["check", "--format=json", ...words], { cwd: folder, maxBuffer: Infinity });
  rmSync(parent, { recursive: true });
  assert.ok(run.stdout?.length, `${program} failed: ${run.error ?? run.stderr}`);
  assert.doesNotMatch(run.stderr.toString(), /caffelint has a bug/);
  // A few messages give a full path, and the engine's folder is the root.
  const [stdout = "", stderr = ""] = [run.stdout, run.stderr].map((bytes) => bytes.toString().replaceAll(folder, ""));
  return { diagnostics: JSON.parse(stdout).diagnostics, stderr };
}

/**
 * A finding as the program prints it, with lines and columns worked out from the offsets.
 * @param {Finding} finding
 * @param {Map<string, string>} texts
 */
function asPrinted(finding, texts) {
  const position = (/** @type {string} */ path, /** @type {number} */ offset) => {
    const lines = (texts.get(path) ?? "").slice(0, offset).split("\n");
    return [lines.length, [...(lines.at(-1) ?? "")].length + 1];
  };
  const place = (/** @type {Range} */ { path, from, to }) => {
    const [line, column] = position(path, from);
    const [end_line, end_column] = position(path, to);
    return { line, column, end_line, end_column };
  };
  const { path, rule, category, severity, message, help, layer, related, fix } = finding;
  const isInOneFile = fix?.edits.every((edit) => edit.path === path);
  return {
    ...{ file: path, rule, category, severity, message, help, layer, ...place(finding) },
    related: related.map((label) => ({
      ...(label.path === path ? {} : { file: label.path }),
      message: label.message,
      ...place(label),
    })),
    fix: fix && isInOneFile ? { ...fix, edits: fix.edits.map((edit) => ({ text: edit.text, ...place(edit) })) } : null,
    multi_file_fix:
      fix && !isInOneFile
        ? { ...fix, edits: fix.edits.map((edit) => ({ file: edit.path, text: edit.text, ...place(edit) })) }
        : null,
  };
}

/**
 * Returns the findings' rules.
 * @param {ProjectFile[]} files
 * @param {Choice} choice
 */
async function assertParity(files, { settings, flags }, active = files.find(isPrototxt)?.path ?? "") {
  const printed = checkOnDisk(files, [...flags, ".", active]);
  const checked = await engine.check({ files, settings: { ...settings, weights: "" }, active });
  assert.ok(checked);
  const texts = new Map(files.flatMap(({ path, content }) => (typeof content === "string" ? [[path, content]] : [])));
  assert.equal(checked.findings.length, printed.diagnostics.length);
  for (const [index, shown] of checked.findings.entries()) {
    // The page shows each step and note on its own line, while the JSON has the whole help on one line.
    const finding = { ...shown, help: shown.help.replaceAll("\n", " ") };
    const expected = printed.diagnostics[index];
    const { path: file, line, column, rule, severity, message, help } = finding;
    assert.doesNotMatch(help, /--(gpu|vram|shape|root|proto|dialect|weights|engine|fix)|`caffelint (check|memory|summary)/);
    // The program goes on to name a flag, where the page shows a control.
    if (expected.help.startsWith(help) && /--[a-z]|`caffelint /.test(expected.help.slice(help.length))) expected.help = help;
    assert.deepEqual({ ...expected, file, line, column, rule, severity, message, help }, expected);
    // The page cannot show a file that is not UTF-8, so offsets in it mean nothing.
    if ([finding, ...finding.related].every(({ path }) => texts.has(path))) {
      for (const label of expected.related) if (label.file === file) delete label.file;
      assert.deepEqual(asPrinted(finding, texts), expected);
    }
  }
  assert.equal(checked.problems.length + checked.shapeProblems.length > 0, printed.stderr !== "", printed.stderr + checked.problems.join("\n"));
  for (const problem of checked.problems) assert.ok(printed.stderr.includes(problem), `${problem}\n${printed.stderr}`);
  return checked.findings.map(({ rule }) => rule);
}

/** @param {ProjectFile} file */
function isPrototxt({ path }) {
  return /\.(prototxt|pt)$/.test(path);
}

const samples = filesIn(join(web, "../samples"));

/** @param {(text: string) => string | Uint8Array} save */
const samplesSavedAs = (save) => samples.map(({ path, content }) => ({ path, content: save(String(content)) }));

test("the samples, from each of their files and with each setting", async () => {
  for (const { path } of samples) {
    assert.ok(!(await assertParity(samples, PLAIN, path)).includes("gpu-memory-budget"));
    assert.ok((await assertParity(samples, CARD_AND_TARGETS, path)).includes("gpu-memory-budget"));
    assert.ok((await assertParity(samples, THE_OTHERS, path)).includes("gpu-memory-budget"));
  }
});

/** @type {Record<string, (text: string) => string | Uint8Array>} */
const WAYS_OF_SAVING = {
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "a BOM": (text) => `\uFEFF${text}`,
  "characters of two to four bytes": (text) => `# é卷😀\n${text.replaceAll(/"\n/g, '" # 😀\n').replaceAll("conv1", "卷😀é")}`,
  "a single line": (text) => text.replaceAll(/#.*/g, "").replaceAll("data", "😀").replaceAll("\n", " "),
  "Latin-1": (text) => new Uint8Array(Buffer.from(`# é\n${text}`, "latin1")),
  "UTF-16": (text) => new Uint8Array(Buffer.from(`\uFEFF${text}`, "utf16le")),
  "their second half lost": (text) => text.slice(0, text.length / 2),
};
for (const [name, save] of Object.entries(WAYS_OF_SAVING)) {
  test(`the samples with ${name}`, async () => {
    assert.notEqual((await assertParity(samplesSavedAs(save), CARD_AND_TARGETS)).length, 0);
  });
}

test("sizes beyond 32 bits, which is all that WebAssembly's usize has", async () => {
  for (const size of [2 ** 16, 2 ** 31 - 1, 2 ** 32 - 1, 2 ** 32 + 2]) {
    const files = samplesSavedAs((text) => text.replaceAll(/(num_output|dim|batch_size): \d+/g, `$1: ${size}`));
    assert.notEqual((await assertParity(files, CARD_AND_TARGETS)).length, 0);
  }
});

test("caffelint.toml is obeyed, and a faulty one is named", async () => {
  const withConfig = (/** @type {string} */ content) => [...samples, { path: "caffelint.toml", content }];
  assert.ok((await assertParity(withConfig('vram = "1GiB"'), PLAIN)).includes("gpu-memory-budget"));
  assert.deepEqual(await assertParity(withConfig('vrom = "1GiB"'), PLAIN), []);
});

test("weights are read", async () => {
  const stored = filesIn(join(web, "../tests/stored")).filter(({ path }) => /\.(caffemodel|h5)$/.test(path));
  assert.notEqual(stored.length, 0);
  for (const { path } of stored) {
    const config = { path: "caffelint.toml", content: `weights = "${path}"` };
    const rules = await assertParity([...samples, ...stored, config], PLAIN);
    // This file only links to its data, so it is listed as not checked.
    assert.equal(rules.some((rule) => rule.startsWith("weights-")), !path.endsWith("linked.h5"), path);
  }
});

test("the reference models", { skip: !existsSync(reference) && "the reference set is absent" }, async (context) => {
  let files = 0;
  let findings = 0;
  for (const group of ["models", "fork-models"]) {
    const entries = readdirSync(join(reference, group), { withFileTypes: true });
    for (const { name } of entries.filter((entry) => entry.isDirectory())) {
      const project = filesIn(join(reference, group, name));
      files += project.filter(isPrototxt).length;
      await context.test(name, async () => {
        for (const choice of [PLAIN, CARD_AND_TARGETS]) findings += (await assertParity(project, choice)).length;
      });
    }
  }
  assert.notEqual(findings, 0);
  context.diagnostic(`${findings} findings in ${files} files agree`);
});
