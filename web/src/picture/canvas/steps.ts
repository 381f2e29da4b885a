// Finds the box that a navigation key moves to.

import type { Placed } from "../layout/layout";

const middle = (placed: Placed) => placed.left + placed.width / 2;

/**
 * Returns the box that `key` moves to. If there is no box to the left or right, those keys follow the file order of
 * `all`, so that every box can be reached.
 */
export function step(key: string, from: Placed | undefined, all: Placed[]): Placed | undefined {
  if (key === "End") return all.at(-1);
  if (key === "Home") return all[0];
  if (!from) return undefined;
  const sign = key === "ArrowDown" || key === "ArrowRight" ? 1 : -1;
  const sideways = (other: Placed) => middle(other) - middle(from);
  const gap = (other: Placed) => (sign > 0 ? other.top - from.top - from.height : from.top - other.top - other.height);
  if (key === "ArrowDown" || key === "ArrowUp") {
    return least(
      all.filter((other) => gap(other) >= 0),
      (other) => gap(other) + Math.abs(sideways(other)),
    );
  }
  const isLevel = (other: Placed) => other.top < from.top + from.height && from.top < other.top + other.height;
  const beside = all.filter((other) => isLevel(other) && sign * sideways(other) > 0);
  return least(beside, (other) => Math.abs(sideways(other))) ?? all[all.indexOf(from) + sign];
}

export function least<Item>(items: Item[], cost: (item: Item) => number): Item | undefined {
  return items.reduce<Item | undefined>((best, item) => (best && cost(best) <= cost(item) ? best : item), undefined);
}
