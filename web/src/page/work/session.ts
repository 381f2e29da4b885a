// Tracks the open project (files and settings) and its entry in the browser's history. An example or share link is
// saved only when the user edits it, and then as a new project, so it never overwrites a saved one.

import type { Settings } from "../../engine/api";
import { clearError, complain, complainOfStorage } from "../notice";
import { reasonOf } from "../wording";
import { EXAMPLES, FIRST_EXAMPLE } from "./examples";
import { LINK_PREFIX, workOf } from "./link";
import { savedWorks, Slot } from "./saved";
import type { Work } from "./work";

export type Keeping = "untouched" | "saving" | "saved" | "failed";

interface Listener {
  /** Called when a different project has been opened. */
  onOpen(): void;
  onChange(): void;
  onKeeping(keeping: Keeping): void;
}

export class Session {
  work: Work = { files: [], settings: {}, active: "" };
  /** The URL fragment of the open example or share link, or "" once the user has changed it. */
  fragment = "";
  private slot: Slot | null = null;
  private unsaved = new Map<Slot, Work>();
  private saving = Promise.resolve();
  private hasFailedToSave = false;

  constructor(private listener: Listener) {
    addEventListener("popstate", () => void this.openAddress());
    addEventListener("beforeunload", (event) => {
      if (this.unsaved.size > 0) event.preventDefault();
    });
  }

  get isExample(): boolean {
    return EXAMPLES.has(this.fragment);
  }

  get savedId(): string | undefined {
    return this.slot?.id;
  }

  async openAddress(): Promise<void> {
    const fragment = location.hash;
    try {
      if (fragment.startsWith(LINK_PREFIX)) this.open(await workOf(fragment), null, fragment);
      else if (EXAMPLES.has(fragment)) this.openExample(fragment);
      else await this.openLatest();
    } catch (error) {
      if (this.work.files.length > 0) this.writeAddress();
      else await this.openLatest();
      complain(error);
    }
  }

  private openExample(example: string): void {
    this.open({ ...(EXAMPLES.get(example) as Work), example }, null, example);
  }

  private async openLatest(): Promise<void> {
    // Ignore storage errors here. The user is told about them at the first save.
    const saved = await this.load(history.state?.id).catch(() => null);
    if (saved) this.open(saved.work, saved.slot, "");
    else this.openExample(FIRST_EXAMPLE);
  }

  openSaved(id: string): Promise<void> {
    history.pushState({ id }, "", location.pathname);
    return this.openAddress();
  }

  /** Opens the user's own files as a new project. */
  start(work: Work): void {
    history.pushState(null, "");
    this.open(work, new Slot(), "");
    this.save();
  }

  change(part: Partial<Work>): void {
    clearError();
    this.work = { ...this.work, ...part };
    if (this.slot || part.files || part.settings) this.save();
    this.listener.onChange();
  }

  set(settings: Settings): void {
    this.change({ settings: { ...this.work.settings, ...settings } });
  }

  /** Loads the saved project with this id, or the newest one if the id is not found. */
  private async load(id: string | undefined): Promise<{ slot: Slot; work: Work } | null> {
    await this.saving;
    for (const [slot, work] of this.unsaved) if (slot.id === id) return { slot, work };
    const records = await savedWorks();
    const record = records.find((record) => record.id === id) ?? records[0];
    return record ? Slot.load(record.id) : null;
  }

  private open(work: Work, slot: Slot | null, fragment: string): void {
    clearError();
    this.work = work;
    this.slot = slot;
    this.fragment = fragment;
    this.writeAddress();
    this.listener.onKeeping(!slot ? "untouched" : this.unsaved.has(slot) ? "failed" : "saved");
    this.listener.onOpen();
    this.listener.onChange();
  }

  private writeAddress(): void {
    if (history.state?.id === this.slot?.id && location.hash === this.fragment) return;
    history.replaceState({ id: this.slot?.id }, "", location.pathname + this.fragment);
  }

  private save(): void {
    const slot = (this.slot ??= new Slot());
    const work = this.work;
    this.fragment = "";
    this.writeAddress();
    this.unsaved.set(slot, work);
    this.listener.onKeeping("saving");
    this.saving = this.saving.then(() => this.write(slot, work));
  }

  private async write(slot: Slot, work: Work): Promise<void> {
    const isLatest = () => this.unsaved.get(slot) === work;
    if (!isLatest()) return;
    try {
      await slot.save(work);
      if (isLatest()) this.unsaved.delete(slot);
      if (this.hasFailedToSave) complainOfStorage(null);
      this.hasFailedToSave = false;
      if (slot !== this.slot) return;
      if (!location.hash) this.writeAddress();
      if (!this.unsaved.has(slot)) this.listener.onKeeping("saved");
    } catch (error) {
      if (slot === this.slot) this.listener.onKeeping("failed");
      if (!this.hasFailedToSave)
        complainOfStorage(`This browser cannot keep your files, so download them before you leave. ${reasonOf(error)}`);
      this.hasFailedToSave = true;
    }
  }
}
