// Finds the stages: stretches of the trunk that work at one size, and stretches that branch off it.

import { block } from "./blocks";
import { type Box, type Part, boxesOf, group, runs, sides } from "./parts";
import { markSides } from "./trunk";

/** Unpadded convolutions shrink a blob by less than this, and pooling by more. */
const RESIZING = 1.4;
const SMALLEST_GROUP = 3;

/** The parts, with each stage in place of its own. */
export function withStages(parts: Part[]): Part[] {
  const end = markSides(parts);
  const firstConvolution = parts.find((part) => !part.isSide && part.layers[0]?.family === "convolution");
  // The overview shows how the net begins and ends.
  const standsAlone = (part: Part) =>
    part.kind === "box" && (part.head.bottoms.length === 0 || part === firstConvolution || part === end);
  const startsStage = (part: Part, previous: Part) =>
    standsAlone(part) ||
    standsAlone(previous) ||
    part.isSide !== previous.isSide ||
    (!part.isSide && resizes(part, previous));

  return runs(parts, startsStage).flatMap((run) => {
    const isSide = run.some((part) => part.isSide);
    const size = isSide ? run.flatMap(boxesOf).length : run.flatMap((part) => part.layers).length;
    if (run.length === 1 || size < SMALLEST_GROUP) return run;
    const stage = group("stage", isSide ? withHeads(run) : run, `${run[0]?.title} … ${run.at(-1)?.title}`);
    stage.isSide = isSide;
    for (const child of stage.children) child.isSide = false;
    return [stage];
  });
}

function resizes(part: Part, previous: Part): boolean {
  const [now, before] = [sides(part), sides(previous)];
  if (!now || !before) return part.layers.some((layer) => layer.isStrided);
  const [side = 1, sideBefore = 1] = [now.at(-1), before.at(-1)];
  return now.length !== before.length || Math.max(side / sideBefore, sideBefore / side) > RESIZING;
}

/** Makes a block of the boxes that hang from one point of the trunk, if the stage has several such heads. */
function withHeads(run: Part[]): Part[] {
  const members = new Set(run.flatMap(boxesOf));
  const roots = new Map<Part, Box | undefined>();
  for (const box of members) {
    const own = new Set(box.feeders.map((feeder) => (members.has(feeder) ? roots.get(feeder) : feeder)));
    roots.set(box, own.size === 1 ? [...own][0] : undefined);
  }
  const heads = runs(run, (part, previous) => !roots.get(part) || roots.get(part) !== roots.get(previous));
  if (heads.length === 1) return run;
  return heads.flatMap((head) => (head.length < SMALLEST_GROUP ? head : [block(head.flatMap(boxesOf))]));
}
