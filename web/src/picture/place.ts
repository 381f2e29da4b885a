// Where the user is in the picture. It names things as the file does, so that it outlives an edit or a reload.

import type { Measure } from "./measures";
import type { Group } from "./net/parts";

export const TABS = ["findings", "layer", "memory", "work", "legend"] as const;
export type Tab = (typeof TABS)[number];

/** The point of the layout that lies at the middle of the canvas's top edge. */
export interface View {
  x: number;
  y: number;
  zoom: number;
}

export interface Place {
  /** Null, here and below, until the user chooses. */
  state: string | null;
  layer: string | null;
  tab: Tab | null;
  shading: Measure | null;
  view: View | null;
  isAllOpen: boolean;
  /** The keys of the groups that are the other way. */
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

/** An edit can give a group another key, for example by renaming its first layer. The group then stays as it was. */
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
