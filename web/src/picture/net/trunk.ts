// Separates a net's main path (its trunk) from its side branches.

import type { Family } from "../data";
import { type Box, type Part, boxesOf, isHeavy } from "./parts";

const ENDINGS: Family[] = ["loss", "detection"];
const MOST_HEAVY_IN_A_HEAD = 2;

interface Step {
  part: Part;
  position: number;
  heavyBoxes: number;
  /** The depth of the deepest path that ends at this part. */
  depth: number;
  previous: Step | undefined;
}

/**
 * Sets `isSide` on every part that is not on the deepest path. Returns the loss or detection box at the end of that
 * path, if any.
 */
export function markSides(parts: Part[]): Part | undefined {
  const path = deepestPath(parts);
  const trunk = new Set(withoutLastHead(path).map(({ part }) => part));
  const last = path.at(-1)?.part;
  const end = last?.kind === "box" && ENDINGS.includes(last.head.family) ? last : undefined;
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
    const heavyBoxes = boxes.filter((box) => isHeavy(box.head)).length;
    // Depth counts the heavy boxes. The small extra term for each part only breaks ties.
    const depth = (previous?.depth ?? 0) + heavyBoxes + 1 / (parts.length + 1);
    const step = { part, position, heavyBoxes, depth, previous };
    for (const box of boxes) stepOf.set(box, step);
    deepest = deeper(deepest, step);
  });
  const path: Step[] = [];
  for (let step = deepest; step; step = step.previous) path.push(step);
  return path.reverse();
}

/**
 * Removes a detection head from the end of the path. In a detector, the deepest path runs through one head, which
 * should be grouped with the other heads.
 */
function withoutLastHead(path: Step[]): Step[] {
  let heavyBoxes = 0;
  for (const [at, step] of [...path.entries()].reverse()) {
    heavyBoxes += step.heavyBoxes;
    if (heavyBoxes > MOST_HEAVY_IN_A_HEAD) break;
    const followsOtherHeads = step.previous && step.position - step.previous.position > 1;
    if (heavyBoxes > 0 && followsOtherHeads) return path.slice(0, at);
  }
  return path;
}
