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
  /** Whether it was one folder, whose name the paths then lack. */
  isFolder: boolean;
}

export function readChosen(files: File[]): Promise<Received> {
  const found = files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return read(found.filter(({ path }) => !VERSION_CONTROL.test(path)));
}

/** Call it during the event, after which the browser empties `transfer`. */
export async function readTransferred(transfer: DataTransfer): Promise<Received> {
  const items = [...transfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found: Found[] = [];
  for (const { entry, file } of items) {
    if (entry?.isDirectory) await walk(entry, found);
    else if (file) found.push({ path: file.name, file });
  }
  return read(found);
}

async function walk(entry: FileSystemEntry, found: Found[]): Promise<void> {
  if (found.length > MOST_FILES || VERSION_CONTROL.test(entry.name)) return;
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    found.push({ path: entry.fullPath.slice(1), file });
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  while (found.length <= MOST_FILES) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    for (const child of batch) await walk(child, found);
  }
}

async function read(found: Found[]): Promise<Received> {
  const [first] = found;
  if (!first) throw new Error("There is no file in that folder.");
  const bytes = found.reduce((sum, { file }) => sum + file.size, 0);
  if (found.length > MOST_FILES || bytes > MOST_BYTES) {
    throw new Error(`The page takes up to ${MOST_FILES.toLocaleString("en")} files and ${size(MOST_BYTES)} at once. Leave the data out.`);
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
