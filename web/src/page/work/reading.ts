// Reads the files that were chosen, dropped or pasted.

import type { ProjectFile } from "../../engine/api";
import { size } from "../wording";
import { textOrBytes } from "./encoding";

const MOST_FILES = 5000;
const MOST_BYTES = 2 ** 30;
const VERSION_CONTROL = /(^|\/)\.(git|hg|svn)(\/|$)/;

interface Found {
  path: string;
  file: File;
}

export interface Received {
  files: ProjectFile[];
  /** True if the user gave a single folder. Its name is then removed from the paths. */
  isFolder: boolean;
}

export function readChosen(files: File[]): Promise<Received> {
  const found = files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return read(found.filter(({ path }) => !VERSION_CONTROL.test(path)));
}

/** Reads dropped or pasted files. Call this during the event, because the browser empties `transfer` afterwards. */
export async function readTransferred(transfer: DataTransfer): Promise<Received> {
  const found: Found[] = [];
  for (const files of [...transfer.items].map(filesIn)) {
    for await (const one of files) {
      if (found.push(one) > MOST_FILES) break;
    }
  }
  return read(found);
}

/**
 * Uses file handles where they exist (Chromium), because Chromium cannot read directory entries in a page opened from
 * disk.
 */
function filesIn(
  item: DataTransferItem & { getAsFileSystemHandle?(): Promise<FileSystemHandle> },
): AsyncIterable<Found> | Found[] {
  const entry = item.webkitGetAsEntry();
  const file = item.getAsFile();
  if (!entry?.isDirectory) return file ? [{ path: file.name, file }] : [];
  return item.getAsFileSystemHandle ? belowHandle(item.getAsFileSystemHandle(), entry.name) : belowEntry(entry);
}

async function* belowHandle(given: FileSystemHandle | Promise<FileSystemHandle>, path: string): AsyncIterable<Found> {
  const handle = await given;
  if (handle instanceof FileSystemFileHandle) yield { path, file: await handle.getFile() };
  else if (!VERSION_CONTROL.test(path)) {
    for await (const child of (handle as FileSystemDirectoryHandle).values())
      yield* belowHandle(child, `${path}/${child.name}`);
  }
}

async function* belowEntry(entry: FileSystemEntry): AsyncIterable<Found> {
  const path = entry.fullPath.slice(1);
  if (entry.isFile)
    yield { path, file: await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)) };
  else if (!VERSION_CONTROL.test(path)) {
    const reader = (entry as FileSystemDirectoryEntry).createReader();
    const nextBatch = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    for (let batch = await nextBatch(); batch.length > 0; batch = await nextBatch()) {
      for (const child of batch) yield* belowEntry(child);
    }
  }
}

async function read(found: Found[]): Promise<Received> {
  const [first] = found;
  if (!first) throw new Error("There is no file in that folder.");
  const bytes = found.reduce((sum, { file }) => sum + file.size, 0);
  if (found.length > MOST_FILES || bytes > MOST_BYTES) {
    throw new Error(
      `The page takes up to ${MOST_FILES.toLocaleString("en")} files and ${size(MOST_BYTES)} at once. Add the files again without the data set.`,
    );
  }
  const folder = first.path.slice(0, first.path.indexOf("/") + 1);
  const isFolder = folder !== "" && found.every(({ path }) => path.startsWith(folder));
  if (new Set(found.map(({ path }) => path)).size < found.length) {
    throw new Error("Two of those files have the same name. Drop their folder instead.");
  }
  const files = found.map(async ({ path, file }) => ({
    path: isFolder ? path.slice(folder.length) : path,
    content: textOrBytes(new Uint8Array(await file.arrayBuffer())),
  }));
  return { files: (await Promise.all(files)).sort((one, other) => one.path.localeCompare(other.path)), isFolder };
}
