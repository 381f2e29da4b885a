// The user's position in the picture. It refers to layers and states by name, so that it survives an edit or a reload.

import type { Measure } from "./measures";
import type { Group } from "./net/parts";

export const TABS = ["findings", "layer", "memory", "work", "legend"] as const;
export type Tab = (typeof TABS)[number];

/** A pan and zoom. (x, y) is the layout point shown at the centre of the canvas's top edge. */
export interface View {
  x: number;
  y: number;
  zoom: number;
}

export interface Place {
  /** This field and the next four are null until the user makes a choice. */
  state: string | null;
  layer: string | null;
  tab: Tab | null;
  shading: Measure | null;
  view: View | null;
  isAllOpen: boolean;
  /** The keys of the groups that differ from `isAllOpen`: folded if it is true, and open if it is false. */
  toggled: string[];
}

export const START: Place = {
  state: null,
  layer: null,
  tab: null,
  shading: null,
  view: null,
  isAllOpen: false,
  toggled: [],
};

export function isOpenIn(place: Place, group: Group): boolean {
  return place.isAllOpen !== place.toggled.includes(group.key);
}

export function toggling(place: Place, groups: Group[]): string[] {
  const keys = new Set(place.toggled);
  for (const { key } of groups) if (!keys.delete(key)) keys.add(key);
  return [...keys];
}

/**
 * Returns `toggled` updated after an edit. An edit can change a group's key, for example by renaming its first layer,
 * and the group should stay open or folded.
 */
export function carriedOver(place: Place, before: Group, after: Group): string[] {
  const known = groupsIn(before);
  const keys = new Set(known.map(({ key }) => key));
  const holders = new Map(known.flatMap((group) => group.layers.map(({ id }) => [`${group.kind}:${id}`, group])));
  const changed = groupsIn(after).filter((group) => {
    if (keys.has(group.key)) return false;
    const earlier = group.layers.flatMap(({ id }) => holders.get(`${group.kind}:${id}`) ?? []);
    return earlier.length > 0 && earlier.some((one) => isOpenIn(place, one)) !== isOpenIn(place, group);
  });
  return toggling(place, changed);
}

function groupsIn(group: Group): Group[] {
  return group.children.flatMap((child) => (child.kind === "box" ? [] : [child, ...groupsIn(child)]));
}
