// A request as `src/browser/mod.rs` reads it.

import type { Project, Settings } from "./api";
import type { Binary } from "./messages";

export type Command =
  | { name: "choices" }
  | { name: "check" | "format"; active: string }
  | { name: "fixAll"; active?: string; unsafe: boolean }
  | { name: "export"; active: string; dynamic: boolean }
  | { name: "triage"; log: string; model?: string };

/**
 * The limit on all binary files together. WebAssembly can address only 4 GiB, and each file is copied once inside it.
 */
const MOST_BINARY_BYTES = 2 ** 30;

export function requestJson(command: Command, { files, settings }: Project): string {
  const texts = files.flatMap(({ path, content }) => (typeof content === "string" ? [[path, content] as const] : []));
  const request = { command, project: { texts: Object.fromEntries(texts), flags: flags(settings), weights: settings.weights } };
  // A lone surrogate cannot be encoded as UTF-8. U+FFFD has the same length, so replacing it keeps the offsets valid.
  return JSON.stringify(request, (_, value: unknown) =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value,
  );
}

export function binariesOf({ files }: Project): Binary[] {
  const binaries = files.flatMap(({ path, content }) => (typeof content === "string" ? [] : [{ path, content }]));
  if (binaries.reduce((total, { content }) => total + content.length, 0) > MOST_BINARY_BYTES) {
    const largest = binaries.reduce((one, other) => (other.content.length > one.content.length ? other : one));
    throw new Error(
      `the weights and data are larger than 1 GiB, the limit in a browser. Remove ${largest.path}, or use the command line`,
    );
  }
  return binaries;
}

function flags(settings: Settings): [string, string][] {
  const values = {
    gpu: [settings.gpu],
    cuda: [settings.cuda],
    vram: [settings.vram],
    "batch-size": [settings.batchSize],
    target: settings.targets ?? [],
    "from-scratch": settings.fromScratch ? [true] : [],
    shape: settings.shapes ?? [],
    mode: [settings.mode],
  };
  return Object.entries(values).flatMap(([name, given]) =>
    given.filter((value) => value !== undefined).map((value): [string, string] => [name, String(value)]),
  );
}
