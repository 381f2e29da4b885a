// Bundles the extension into dist/, with the licences of the packages in it.

import { copyFileSync, writeFileSync } from "node:fs";

import { build } from "esbuild";

import { bundledNotices } from "../../scripts/notices/bundled.mjs";

const { metafile } = await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  bundle: true,
  minify: true,
  platform: "node",
  external: ["vscode"],
  metafile: true,
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", bundledNotices(".", metafile));
copyFileSync("../../LICENSE", "dist/LICENSE.txt");
