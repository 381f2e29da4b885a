// Finds a layer by its name, type or top, in any state.

import type { Layer, Model, NetState } from "./data";
import { fill, tag } from "./dom";

const MOST_LISTED = 8;

export interface Match {
  state: NetState;
  /** The layer's index in `state.layers`. */
  index: number;
  layer: Layer;
}

/**
 * Returns the matching layers, best match first. Other states add only the layers that the drawn state does not have.
 */
export function matches(model: Model, drawn: NetState, query: string): Match[] {
  const names = new Set<string>();
  const found = [...new Set([drawn, ...model.states])].flatMap((state) => {
    const own = state.layers.map((layer, index) => ({ state, index, layer, rank: rank(layer, query) }));
    const added = own.filter((match) => match.rank >= 0 && !names.has(match.layer.name));
    for (const { layer } of added) names.add(layer.name);
    return added;
  });
  return found.sort((first, second) => first.rank - second.rank);
}

/** Ranks how well a layer matches the query. 0 is best, and -1 means no match. */
function rank(layer: Layer, query: string): number {
  const [name, wanted] = [layer.name.toLowerCase(), query.toLowerCase()];
  const others = [layer.type, ...layer.tops.map((top) => top.name)];
  return [
    layer.name === query,
    name === wanted,
    name.startsWith(wanted),
    name.includes(wanted),
    others.some((text) => text.toLowerCase().includes(wanted)),
  ].indexOf(true);
}

export function searchField(find: (query: string) => Match[], go: (match: Match) => void): HTMLElement {
  const input = tag("input", {
    type: "search",
    role: "combobox",
    placeholder: "Find a layer",
    "aria-label": "Find a layer by its name, type or top",
    "aria-controls": "matches",
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const count = tag("span", { class: "count quiet", role: "status" });
  const list = tag("ul", { id: "matches", role: "listbox", hidden: "" });
  let chosen = 0;
  let hasGone = false;
  const found = () => (input.value.trim() ? find(input.value.trim()) : []);

  function show(isListed: boolean): void {
    const all = found();
    const first = Math.max(0, chosen - MOST_LISTED + 1);
    const options = all.slice(first, first + MOST_LISTED).map(({ layer }, at) => {
      const attributes = { id: `match-${first + at}`, role: "option", "aria-selected": String(first + at === chosen) };
      const option = tag("li", attributes, tag("span", {}, layer.name), tag("span", { class: "quiet" }, layer.type));
      option.addEventListener("click", () => choose(first + at));
      return option;
    });
    fill(list, options);
    list.hidden = !isListed || all.length === 0;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `match-${chosen}`);
    count.textContent = all.length > 0 ? `${chosen + 1}/${all.length}` : input.value.trim() && "none";
  }

  function choose(at: number): void {
    const match = found()[at];
    [chosen, hasGone] = [at, true];
    if (match) go(match);
    show(false);
  }

  input.addEventListener("input", () => {
    [chosen, hasGone] = [0, false];
    show(true);
  });
  input.addEventListener("keydown", (event) => {
    const { length } = found();
    const after = (steps: number) => (chosen + steps + length) % length;
    if (length === 0) return;
    if (event.key === "Enter") choose(hasGone ? after(event.shiftKey ? -1 : 1) : after(0));
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      [chosen, hasGone] = [after(event.key === "ArrowDown" ? 1 : -1), false];
      show(true);
    }
  });
  input.addEventListener("blur", () => show(false));
  // Keep the focus in the input, because losing it would close the list before the click arrives.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  return tag("div", { class: "search" }, input, count, list);
}
