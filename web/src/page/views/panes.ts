// The tabs next to the editor. On a narrow screen, the editor becomes one of the tabs.

import { byId } from "../dom";

const PANES = ["text", "graph", "memory", "triage", "settings"] as const;
export type Pane = (typeof PANES)[number];

export class Panes {
  /** Keep this width equal to the one in layout.css. */
  private narrow = matchMedia("(max-width: 860px)");
  private chosen: Pane = "text";
  private beside: Pane = "graph";
  isLog = false;

  constructor(private onShown: () => void) {
    for (const pane of PANES) byId(`${pane}-tab`).onclick = () => this.choose(pane);
    byId("tabs").onkeydown = (event) => this.onKey(event);
    this.narrow.onchange = () => this.arrange();
  }

  reset(beside: Pane): void {
    this.isLog = false;
    this.beside = beside;
    this.choose("text");
  }

  /** Switches to the editor's tab on a narrow screen. On a wide screen, the editor is always visible. */
  showText(): void {
    this.choose("text");
  }

  choose(pane: Pane): void {
    this.chosen = pane;
    if (pane !== "text") this.beside = pane;
    this.arrange();
  }

  /** For a log, the Triage tab replaces the Graph and Memory tabs. */
  setIsLog(isLog: boolean): void {
    if (isLog === this.isLog) return;
    this.isLog = isLog;
    this.beside = isLog ? "triage" : "graph";
    this.choose(isLog ? "triage" : "text");
  }

  private offered(): Pane[] {
    const middle: Pane[] = this.isLog ? ["triage"] : ["graph", "memory"];
    return this.narrow.matches ? ["text", ...middle, "settings"] : [...middle, "settings"];
  }

  private get current(): Pane {
    return this.narrow.matches ? this.chosen : this.beside;
  }

  private arrange(): void {
    for (const pane of PANES) {
      const isCurrent = pane === this.current;
      Object.assign(byId(`${pane}-tab`), {
        hidden: !this.offered().includes(pane),
        ariaSelected: String(isCurrent),
        tabIndex: isCurrent ? 0 : -1,
      });
      if (pane !== "text") byId(pane).hidden = !isCurrent;
    }
    // Cover the editor instead of hiding it, so that it keeps its size and can still scroll to a layer.
    byId("text").classList.toggle("covered", this.narrow.matches && this.current !== "text");
    this.onShown();
  }

  private onKey({ key }: KeyboardEvent): void {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const offered = this.offered();
    const next = step && offered.at((offered.indexOf(this.current) + step) % offered.length);
    if (!next) return;
    this.choose(next);
    byId(`${next}-tab`).focus();
  }
}
