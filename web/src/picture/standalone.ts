// The script of `caffelint graph --format html`.

import { type PictureData, mountPicture } from "./index";

const element = document.getElementById("picture");
const json = document.getElementById("data")?.textContent;
if (element && json) {
  mountPicture(element, { keepsPlaceInUrl: true }).show(JSON.parse(json) as PictureData);
  // Focus the canvas, so that the keyboard works without a click first.
  element.firstElementChild?.shadowRoot?.querySelector<HTMLElement>(".canvas")?.focus();
}
