// Stores the user's place in the URL fragment, so that Back and reload restore it.

import { type Place, TABS } from "./place";

/** The delay before the URL is updated, because browsers limit how often a page may change it. */
const SETTLING_MS = 200;

export interface Address {
  /** Adds a history entry, which the Back button undoes. */
  push(from: Place, to: Place): void;
  replace(place: Place): void;
}

/** Calls `onPlace` with the place in the current URL, and again whenever the user goes back or forward. */
export function followAddress(onPlace: (place: Place) => void): Address {
  let timer: number | undefined;
  const read = () => {
    window.clearTimeout(timer);
    onPlace(parse(location.hash));
  };
  window.addEventListener("popstate", read);
  read();
  return {
    push(from, to) {
      window.clearTimeout(timer);
      if (fragment(from) === fragment(to)) return;
      history.replaceState(null, "", fragment(from));
      history.pushState(null, "", fragment(to));
    },
    replace(place) {
      window.clearTimeout(timer);
      timer = window.setTimeout(() => history.replaceState(null, "", fragment(place)), SETTLING_MS);
    },
  };
}

function fragment({ state, layer, tab, shading, view, isAllOpen, toggled }: Place): string {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries({ state, layer, tab, shading })) {
    if (value !== null) fields.set(name, value);
  }
  if (view) fields.set("view", [view.x.toFixed(1), view.y.toFixed(1), view.zoom.toPrecision(6)].map(Number).join("_"));
  if (isAllOpen) fields.set("open", "all");
  for (const key of toggled) fields.append("toggled", key);
  return `#${fields}`;
}

function parse(hash: string): Place {
  const fields = new URLSearchParams(hash.slice(1));
  const [x = NaN, y = NaN, zoom = NaN] = fields.get("view")?.split("_").map(Number) ?? [];
  const shading = fields.get("shading");
  return {
    state: fields.get("state"),
    layer: fields.get("layer"),
    tab: TABS.find((tab) => tab === fields.get("tab")) ?? null,
    shading: shading === "memory" || shading === "work" ? shading : null,
    view: Number.isFinite(x + y + zoom) && zoom > 0 ? { x, y, zoom } : null,
    isAllOpen: fields.get("open") === "all",
    toggled: fields.getAll("toggled"),
  };
}
