// A share link holds the user's files and settings as gzipped JSON after the `#` of the URL. The gzip checksum detects
// a truncated or changed link.

import type { Settings } from "../../engine/api";
import { size } from "../wording";
import { LARGEST_TEXT } from "./encoding";
import { isPlainPath, mainFile, type Work } from "./work";

export const LINK_PREFIX = "#net=";
/** The limit on a link's length, because browsers do not open longer URLs. */
const LONGEST_FRAGMENT = 1_000_000;

const isString = (value: unknown) => typeof value === "string";
const areStrings = (value: unknown) => Array.isArray(value) && value.every(isString);
const IS_SETTING: Record<keyof Settings, (value: unknown) => boolean> = {
  gpu: isString,
  cuda: isString,
  vram: isString,
  batchSize: Number.isInteger,
  targets: areStrings,
  fromScratch: (value) => typeof value === "boolean",
  shapes: areStrings,
  mode: (value) => value === "train" || value === "inference",
  weights: isString,
  triageModel: isString,
};

/** Encodes the user's files and settings as a URL fragment. Binary files are left out. */
export async function fragmentOf(work: Work): Promise<string> {
  const files = work.files.filter((file) => typeof file.content === "string");
  if (files.length === 0) throw new Error("A link carries only UTF-8 text, and there is none here.");
  const json = new Blob([JSON.stringify({ files, settings: work.settings, active: work.active })]);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  if (packed.byteLength * (4 / 3) > LONGEST_FRAGMENT || json.size > LARGEST_TEXT) {
    throw new Error(`${size(json.size)} of text is too much for a link. Download the files instead.`);
  }
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return LINK_PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function workOf(fragment: string): Promise<Work> {
  try {
    const base64 = fragment.slice(LINK_PREFIX.length).replaceAll("-", "+").replaceAll("_", "/");
    const packed = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
    const json = packed.stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(atMost(LARGEST_TEXT));
    return validated(await new Response(json).json());
  } catch {
    throw new Error("This link is damaged, so it was not opened. Part of it may have been lost when it was copied.");
  }
}

function atMost(bytes: number): TransformStream<Uint8Array, Uint8Array> {
  return new TransformStream({
    transform(chunk, output) {
      bytes -= chunk.length;
      if (bytes < 0) throw new Error("too large");
      output.enqueue(chunk);
    },
  });
}

function validated({ files, settings, active }: Work): Work {
  const paths = new Set(files.map((file) => file.path));
  const isValid =
    files.length > 0 &&
    paths.size === files.length &&
    files.every((file) => isPlainPath(file.path) && isString(file.content)) &&
    Object.entries(settings).every(([name, value]) => IS_SETTING[name as keyof Settings](value));
  if (!isValid) throw new Error("not a work");
  return { files, settings, active: paths.has(active) ? active : mainFile(files) };
}
