// The picture beside the text.

import { type LayerSource, mountPicture, type Picture, type PictureData } from "../../picture/index";
import type { Controls } from "../controls";
import { byId } from "../dom";
import { reporting } from "../notice";

/** A large net takes a while to lay out, so the picture waits for a pause in the typing. */
const PAUSE_MS = 250;

export class Graph {
  private picture: Picture;
  private pane = byId("graph");
  private waiting: PictureData | null | undefined;
  private layer: { name: string; line: number; path: string } | null = null;
  private timer = 0;
  private isDrawn = false;

  constructor(onSelect: (layer: LayerSource) => void, controls: Controls) {
    this.picture = mountPicture(byId("picture"), { onSelect, controls });
  }

  /** Until the next net is drawn. */
  hide(): void {
    this.layer = null;
    this.waiting = undefined;
    this.isDrawn = false;
    byId("picture").style.visibility = "hidden";
  }

  markStale(): void {
    clearTimeout(this.timer);
    this.pane.ariaBusy = "true";
  }

  show(data: PictureData | null): void {
    this.waiting = data;
    clearTimeout(this.timer);
    this.timer = window.setTimeout(
      reporting(() => this.draw()),
      this.isDrawn ? PAUSE_MS : 0,
    );
  }

  reveal(name: string, line: number, path: string): void {
    this.layer = { name, line, path };
    if (this.waiting === undefined) this.draw();
  }

  /** A hidden pane has no size to fit the net to, so call this again when it is shown. */
  draw(): void {
    if (this.pane.hidden) return;
    if (this.waiting !== undefined) {
      this.isDrawn = this.waiting !== null;
      byId("picture").style.visibility = "";
      this.picture.show(this.waiting);
      this.waiting = undefined;
      this.pane.ariaBusy = "false";
    }
    if (this.layer !== null) this.picture.reveal(this.layer.name, this.layer.line, this.layer.path);
    this.layer = null;
  }
}
