// Saves the user's projects (files and settings) in the browser's IndexedDB. Each file has its own entry, so that
// typing rewrites only that file.

import { createStore, delMany, get, getMany, keys, setMany, update } from "idb-keyval";
import type { ProjectFile, Settings } from "../../engine/api";
import { mainFile, type Work } from "./work";

export interface WorkRecord {
  id: string;
  /**
   * When the project's files last changed. A browser tab uses this to detect that another tab has saved newer files.
   */
  savedAt: number;
  paths: string[];
  active: string;
  settings: Settings;
  example?: string;
}

const store = createStore("caffelint", "works");
const fileKey = (id: string, path: string) => `${id}/${path}`;
const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** Returns the projects that are saved in the browser, newest first. */
export async function savedWorks(): Promise<WorkRecord[]> {
  const ids = (await keys<string>(store)).filter((key) => !key.includes("/"));
  const records = await getMany<WorkRecord>(ids, store);
  return records.filter((record) => record !== undefined).sort((one, other) => other.savedAt - one.savedAt);
}

export function forget({ id, paths }: WorkRecord): Promise<void> {
  return delMany([id, ...paths.map((path) => fileKey(id, path))], store);
}

/** The place in IndexedDB where one project (files and settings) is saved. */
export class Slot {
  constructor(
    public id = newId(),
    private savedAt?: number,
    private written = new Map<string, ProjectFile["content"]>(),
    private settings?: Settings,
  ) {}

  static async load(id: string): Promise<{ slot: Slot; work: Work } | null> {
    const record = await get<WorkRecord>(id, store);
    if (!record) return null;
    const contents = await getMany<ProjectFile["content"] | undefined>(
      record.paths.map((path) => fileKey(id, path)),
      store,
    );
    const files = record.paths.flatMap((path, index) => {
      const content = contents[index];
      return content === undefined ? [] : [{ path, content }];
    });
    if (files.length === 0) return null;
    const active = files.some((file) => file.path === record.active) ? record.active : mainFile(files);
    const slot = new Slot(id, record.savedAt, new Map(files.map((file) => [file.path, file.content])), record.settings);
    return { slot, work: { files, active, settings: record.settings, example: record.example } };
  }

  /** Saves the files and settings. Do not call this again until the previous call has finished. */
  async save(work: Work): Promise<void> {
    const stored = await get<WorkRecord>(this.id, store);
    const hasSameFiles =
      work.files.length === this.written.size && work.files.every((file) => this.written.get(file.path) === file.content);
    if (stored && hasSameFiles) await this.saveChoices(work, stored);
    else await this.saveFiles(work, stored);
    this.settings = work.settings;
  }

  /**
   * Saves only the active file's path and the settings, so that a tab with older text never overwrites another tab's
   * edit.
   */
  private saveChoices({ active, settings }: Work, stored: WorkRecord): Promise<void> {
    const choices = settings === this.settings ? { active } : { active, settings };
    return update<WorkRecord>(this.id, (record = stored) => ({ ...record, ...choices }), store);
  }

  private async saveFiles({ files, active, settings, example }: Work, stored: WorkRecord | undefined): Promise<void> {
    const anotherTabWrote = stored?.savedAt !== this.savedAt;
    if (anotherTabWrote) {
      this.id = newId();
      this.savedAt = undefined;
      this.written.clear();
    }
    const record: WorkRecord = {
      id: this.id,
      savedAt: Date.now(),
      paths: files.map((file) => file.path),
      active,
      settings,
      example,
    };
    const changed = files.filter((file) => this.written.get(file.path) !== file.content);
    // Write the texts first, so that they are saved even if there is no room for the weights.
    await this.write(
      changed.filter((file) => typeof file.content === "string"),
      [[this.id, record]],
    );
    this.savedAt = record.savedAt;
    await this.write(changed.filter((file) => typeof file.content !== "string"));
    const kept = new Set(record.paths);
    const removed = [...this.written.keys()].filter((path) => !kept.has(path));
    for (const path of removed) this.written.delete(path);
    if (removed.length > 0)
      await delMany(
        removed.map((path) => fileKey(this.id, path)),
        store,
      );
  }

  private async write(files: ProjectFile[], others: [string, unknown][] = []): Promise<void> {
    const entries = files.map((file): [string, unknown] => [fileKey(this.id, file.path), file.content]).concat(others);
    if (entries.length > 0) await setMany(entries, store);
    for (const file of files) this.written.set(file.path, file.content);
  }
}
