import { strToU8, Zip, ZipPassThrough } from "fflate";
import type { ProjectFile } from "../../engine/api";
import { element } from "../dom";
import { baseName } from "./work";

const REVOKE_AFTER_MS = 60_000;

/** Downloads a single file directly, or several files as a zip archive. */
export function download(files: ProjectFile[]): void {
  const only = files.length === 1 ? files[0] : undefined;
  const parts = only ? [only.content] : archive(files);
  // With a text MIME type, the browser would add ".txt" to the name.
  const href = URL.createObjectURL(new Blob(parts as BlobPart[], { type: "application/octet-stream" }));
  element("a", { href, download: only ? baseName(only.path) : "model.zip" }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS);
}

function archive(files: ProjectFile[]): Uint8Array[] {
  const chunks: Uint8Array[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(chunk);
  });
  for (const { path, content } of files) {
    const entry = new ZipPassThrough(path);
    zip.add(entry);
    entry.push(typeof content === "string" ? strToU8(content) : content, true);
  }
  zip.end();
  return chunks;
}
