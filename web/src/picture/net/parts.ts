// A net as a tree: stages hold blocks, blocks hold boxes, and a box holds a layer with those that follow it in place.
// A group is always a stretch of the file, so folding it can never make a cycle.

import type { Finding, Layer } from "../data";

export interface NetLayer extends Layer {
  /** Its name, with a number if an earlier layer has that name too. */
  id: string;
  findings: Finding[];
  box: Box;
  /** For each top. */
  readers: NetLayer[][];
}

interface Common {
  /** Stays the same while the text is edited elsewhere. */
  key: string;
  title: string;
  layers: NetLayer[];
  parent: Group | null;
  /** It branches off the trunk, as an auxiliary loss or a detector's heads do. */
  isSide: boolean;
}

export interface Box extends Common {
  kind: "box";
  /** In the file's order. */
  index: number;
  /** Its first layer. */
  head: Layer;
  feeders: Box[];
  /** Blobs, such as the labels, that come from a data layer far above. They are named here and get no line. */
  farInputs: string[];
}

export interface Group extends Common {
  kind: "block" | "stage" | "net";
  children: Part[];
}

export type Part = Box | Group;

export function group(kind: Group["kind"], children: Part[], title: string): Group {
  const layers = children.flatMap((child) => child.layers);
  const made: Group = { kind, key: `${kind}:${layers[0]?.id}`, title, layers, parent: null, isSide: false, children };
  for (const child of children) child.parent = made;
  return made;
}

/** The layers that give a net its depth. */
export function isHeavy({ family }: Layer): boolean {
  return family === "convolution" || family === "dense" || family === "pooling";
}

export function boxesOf(part: Part): Box[] {
  return part.kind === "box" ? [part] : part.children.flatMap(boxesOf);
}

/** The part, and then the groups around it from the inside out. */
export function lineage(part: Part): Part[] {
  return part.parent ? [part, ...lineage(part.parent)] : [part];
}

export function outputShape(part: Part): string {
  const last = part.kind === "box" ? part : boxesOf(part).at(-1);
  return last?.layers.at(-1)?.tops[0]?.shape ?? "";
}

/** The sizes after the batch and the channels, or null if any is unknown. */
export function sides(part: Part): number[] | null {
  const shape = outputShape(part);
  const sizes = shape.split("×").slice(2).map(Number);
  return shape === "?" || sizes.some(Number.isNaN) ? null : sizes;
}

/** Cuts a list before each item that `startsRun`. */
export function runs<Item>(items: Item[], startsRun: (item: Item, previous: Item) => boolean): Item[][] {
  const all: Item[][] = [];
  for (const item of items) {
    const run = all.at(-1);
    const previous = run?.at(-1);
    if (run && previous && !startsRun(item, previous)) run.push(item);
    else all.push([item]);
  }
  return all;
}
