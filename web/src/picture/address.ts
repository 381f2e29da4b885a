// Keeps the place in the URL's fragment, for Back and reload.

import { type Place, TABS } from "./place";

/** Browsers limit how often a page may rewrite its address. */
const SETTLING_MS = 200;

export interface Address {
  /** A step that Back undoes. */
  push(from: Place, to: Place): void;
  replace(place: Place): void;
}

/** Calls `onPlace` with the place in the URL now, and whenever the user goes back or forward. */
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
