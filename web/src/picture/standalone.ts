// The script of `caffelint graph --format html`.

import { type PictureData, mountPicture } from "./index";

const element = document.getElementById("picture");
const json = document.getElementById("data")?.textContent;
if (element && json) {
  mountPicture(element, { keepsPlaceInUrl: true }).show(JSON.parse(json) as PictureData);
  // The keys work at once.
  element.firstElementChild?.shadowRoot?.querySelector<HTMLElement>(".canvas")?.focus();
}
