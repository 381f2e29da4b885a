// Divides the picture into stages. A stage is a side branch, or a part of the net's main path that keeps one spatial size.

import { block } from "./blocks";
import { type Box, type Part, boxesOf, group, runs, sides } from "./parts";
import { markSides } from "./trunk";

/**
 * A size change above this factor starts a new stage. Unpadded convolutions shrink a blob by less, and pooling by more.
 */
const RESIZING = 1.4;
const SMALLEST_GROUP = 3;

/** Returns the parts, with the members of each stage replaced by one group. */
export function withStages(parts: Part[]): Part[] {
  const end = markSides(parts);
  const firstConvolution = parts.find((part) => !part.isSide && part.layers[0]?.family === "convolution");
  // Keep the inputs, the first convolution and the last layer out of stages, so that the overview shows how the net
  // begins and ends.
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

/** Groups the boxes that branch from the same point of the main path into a block, if the stage has several such heads. */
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
