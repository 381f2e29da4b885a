// The picture of a net, for the web page and for `caffelint graph --format html`.

import type { PictureData } from "./data";
import { tag } from "./dom";
import { Explorer, type LayerSource, type PictureOptions } from "./explorer";
import style from "./picture.css" with { type: "text" };

export type { LayerSource, PictureData, PictureOptions };

export interface Picture {
  /**
   * Shows a model, or a message if `data` is null. New data for the same net keeps the user's view, folded groups and
   * state.
   */
  show(data: PictureData | null): void;
  /**
   * Selects a layer and scrolls to it, switching state if needed. `line` and `path` distinguish layers with the same
   * name.
   */
  reveal(layerName: string, line?: number, path?: string): void;
}

/** Creates the picture inside `element`. The picture fills the element, so the element must have a height. */
export function mountPicture(element: HTMLElement, options: PictureOptions = {}): Picture {
  const explorer = new Explorer(options);
  const message = tag("p", { class: "message quiet" });
  const host = tag("div", { class: "picture" });
  host.attachShadow({ mode: "open" }).append(tag("style", {}, style), message, explorer.element);
  element.replaceChildren(host);

  function show(data: PictureData | null): void {
    const model = data && "states" in data && data.states.some((state) => state.layers.length > 0) ? data : null;
    const refusal = data && "refusal" in data ? `No picture: ${data.refusal}.` : null;
    message.textContent = refusal ?? "There is no net to draw.";
    message.hidden = model !== null;
    explorer.element.hidden = model === null;
    if (model) explorer.show(model);
  }

  show(null);
  return { show, reveal: (layerName, line, path) => explorer.reveal(layerName, line, path) };
}
