// The licences of the npm packages that esbuild has put into a bundle.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * @param {string} folder The folder that esbuild ran in.
 * @param {{ inputs: object }} metafile What esbuild returns under its option `metafile`.
 */
export function bundledNotices(folder, metafile) {
  const packageOf = (/** @type {string} */ path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [];
  const packages = [...new Set(Object.keys(metafile.inputs).flatMap(packageOf))].sort();
  const notice = (/** @type {string} */ path) => {
    const files = readdirSync(join(folder, path)).filter((name) => /^(licen[cs]e|notice|third-?party)/i.test(name));
    if (files.length === 0) throw new Error(`${path} has no licence file`);
    const texts = files.map((name) => readFileSync(join(folder, path, name), "utf8"));
    return `\n${"-".repeat(80)}\n${path.replace(/.*node_modules\//, "")}\n\n${texts.join("\n")}`;
  };
  return `The script holds these npm packages, under these licences.\n${packages.map(notice).join("")}`;
}
