// Tells the trunk of a net from what branches off it.

import type { Family } from "../data";
import { type Box, type Part, boxesOf } from "./parts";

const HEAVY: Family[] = ["convolution", "dense", "pooling"];

interface Step {
  part: Part;
  position: number;
  heavyBoxes: number;
  /** Of the deepest path that ends here. */
  depth: number;
  previous: Step | undefined;
}

/** Sets `isSide` in all that lies off the deepest path, and returns that path's end. */
export function markSides(parts: Part[]): Part | undefined {
  const path = deepestPath(parts);
  const trunk = new Set(withoutLastHead(path).map(({ part }) => part));
  const end = path.at(-1)?.part;
  for (const part of parts) part.isSide = !trunk.has(part) && part !== end;
  return end;
}

function deepestPath(parts: Part[]): Step[] {
  const stepOf = new Map<Box, Step>();
  const deeper = (best: Step | undefined, step: Step | undefined) =>
    step && step.depth > (best?.depth ?? 0) ? step : best;
  let deepest: Step | undefined;
  parts.forEach((part, position) => {
    const boxes = boxesOf(part);
    const feeders = boxes.flatMap((box) => box.feeders).map((feeder) => stepOf.get(feeder));
    const previous = feeders.reduce(deeper, undefined);
    const heavyBoxes = boxes.filter((box) => HEAVY.includes(box.head.family)).length;
    // The light boxes only settle a tie.
    const depth = (previous?.depth ?? 0) + heavyBoxes + 1 / (parts.length + 1);
    const step = { part, position, heavyBoxes, depth, previous };
    for (const box of boxes) stepOf.set(box, step);
    deepest = deeper(deepest, step);
  });
  const path: Step[] = [];
  for (let step = deepest; step; step = step.previous) path.push(step);
  return path.reverse();
}

/** In a detector the deepest path ends through one of the heads, which belongs with the others. */
function withoutLastHead(path: Step[]): Step[] {
  const lastHeavy = path.findLastIndex((step) => step.heavyBoxes > 0);
  const step = path[lastHeavy];
  const isHead = step?.heavyBoxes === 1 && step.previous && step.position - step.previous.position > 1;
  return isHead ? path.slice(0, lastHeavy) : path;
}
