// The pane that shows the net's graph next to the text.

import { type LayerSource, mountPicture, type Picture, type PictureData } from "../../picture/index";
import type { Controls } from "../controls";
import { byId } from "../dom";
import { reporting } from "../notice";

/** The picture is redrawn only after a pause in typing, because a large net is slow to lay out. */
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

  /** Hides the picture until the next net is drawn. */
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

  /**
   * Draws the latest net if it has not been drawn yet. This does nothing while the pane is hidden, so call it again
   * when the pane is shown.
   */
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
