// The picture beside the text.

import { mountPicture, type PictureData } from "../../picture/index";
import { byId } from "../dom";
import { reporting } from "../notice";

/** A large net takes a while to lay out, so the picture waits for a pause in the typing. */
const PAUSE_MS = 250;

export class Graph {
  private picture: ReturnType<typeof mountPicture>;
  private pane = byId("graph");
  private waiting: PictureData | null | undefined;
  private layer: string | null = null;
  private timer = 0;
  private isDrawn = false;
  private isRevealing = false;

  constructor(onSelect: (layer: string) => void) {
    this.picture = mountPicture(byId("picture"), {
      onSelect: (layer) => {
        if (!this.isRevealing) onSelect(layer);
      },
    });
  }

  clear(): void {
    this.layer = null;
    this.waiting = null;
    this.draw();
  }

  markStale(): void {
    clearTimeout(this.timer);
    this.pane.ariaBusy = "true";
  }

  show(data: PictureData | null): void {
    this.waiting = data;
    clearTimeout(this.timer);
    this.timer = window.setTimeout(reporting(() => this.draw()), this.isDrawn ? PAUSE_MS : 0);
  }

  reveal(layer: string): void {
    this.layer = layer;
    if (this.waiting === undefined) this.draw();
  }

  /** A hidden pane has no size to fit the net to, so call this again when it is shown. */
  draw(): void {
    if (this.pane.hidden) return;
    if (this.waiting !== undefined) {
      this.isDrawn = this.waiting !== null;
      byId("no-picture").hidden = this.isDrawn;
      this.picture.show(this.waiting);
      this.waiting = undefined;
      this.pane.ariaBusy = "false";
    }
    this.isRevealing = true;
    if (this.layer !== null) this.picture.reveal(this.layer);
    this.isRevealing = false;
    this.layer = null;
  }
}
