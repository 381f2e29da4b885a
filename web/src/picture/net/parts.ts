// A net as a tree: stages contain blocks, blocks contain boxes, and a box contains a layer and the in-place layers
// after it. A group is always a contiguous range of the file, so folding it cannot create a cycle.

import type { Finding, Layer } from "../data";

export interface NetLayer extends Layer {
  /** The layer's name, plus a number if an earlier layer has the same name. */
  id: string;
  findings: Finding[];
  box: Box;
  /** For each top, the layers that read it. */
  readers: NetLayer[][];
}

interface Common {
  /** An identifier that stays the same when other parts of the file are edited. */
  key: string;
  title: string;
  layers: NetLayer[];
  parent: Group | null;
  /** True if the part branches off the net's main path, like an auxiliary loss or a detector's heads. */
  isSide: boolean;
}

export interface Box extends Common {
  kind: "box";
  /** The box's position in file order. */
  index: number;
  /** The first layer in the box. */
  head: Layer;
  feeders: Box[];
  /**
   * The names of bottoms, such as labels, that come from a data layer far above. The box lists them instead of drawing
   * long lines.
   */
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

/** Returns true for the layer families that count towards a net's depth. */
export function isHeavy({ family }: Layer): boolean {
  return family === "convolution" || family === "dense" || family === "pooling";
}

export function boxesOf(part: Part): Box[] {
  return part.kind === "box" ? [part] : part.children.flatMap(boxesOf);
}

/** Returns the part, followed by its enclosing groups from innermost to outermost. */
export function lineage(part: Part): Part[] {
  return part.parent ? [part, ...lineage(part.parent)] : [part];
}

export function outputShape(part: Part): string {
  const last = part.kind === "box" ? part : boxesOf(part).at(-1);
  return last?.layers.at(-1)?.tops[0]?.shape ?? "";
}

/** Returns the spatial sizes of a part's output, or null if any is unknown. */
export function sides(part: Part): number[] | null {
  const shape = outputShape(part);
  const sizes = shape.split("×").slice(2).map(Number);
  return shape === "?" || sizes.some(Number.isNaN) ? null : sizes;
}

/** Splits a list into runs. A new run begins at each item for which `startsRun` returns true. */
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
