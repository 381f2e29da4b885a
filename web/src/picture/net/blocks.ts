// Finds blocks: paths that split at one box and join again, as in a residual unit or an Inception module.

import { type Box, type Part, group, sides } from "./parts";

const MOST_BOXES = 160;
/** The most joins in a block. More joins indicate a long shortcut around several blocks. */
const MOST_JOINS = 4;
/**
 * The most spatial sizes in a block, which may downsample once. A detector's heads and a U-Net's shortcuts span more
 * sizes.
 */
const MOST_SIZES = 2;
const SHORTEST_NAME = 2;

/** Returns the boxes, with the members of each block replaced by one group. */
export function withBlocks(boxes: Box[]): Part[] {
  const parts: Part[] = [];
  for (let end = boxes.length; end > 0; ) {
    const members = blockEndingAt(boxes, end - 1);
    parts.push(...(members ? [block(members)] : boxes.slice(end - 1, end)));
    end -= members?.length ?? 1;
  }
  return parts.reverse();
}

export function block(members: Box[]): Part {
  return group("block", members, sharedName(members) ?? members.at(-1)?.title ?? "");
}

function blockEndingAt(boxes: Box[], end: number): Box[] | null {
  const last = boxes[end];
  const isActivation = last?.head.family === "activation" && last.feeders[0]?.index === end - 1;
  const join = isActivation ? last.feeders[0] : last;
  if (!join || !isJoin(join)) return null;
  const start = firstAfterFork(boxes, join);
  if (start === null) return null;
  const members = boxes.slice(start, end + 1);
  const sizes = new Set(members.map(sides).flatMap((size) => (size?.some((side) => side > 1) ? [size.join()] : [])));
  const isBlock = members.length > 1 && sizes.size <= MOST_SIZES && members.filter(isJoin).length <= MOST_JOINS;
  return isBlock ? members : null;
}

function isJoin(box: Box): boolean {
  return box.feeders.length > 1 && box.head.family !== "loss" && box.head.family !== "detection";
}

/**
 * Follows a join's inputs upward until they meet, and returns the index of the first box after that fork. Returns null
 * if they do not meet.
 */
function firstAfterFork(boxes: Box[], join: Box): number | null {
  const paths = new Set(join.feeders);
  let start = join.index;
  for (const box of boxes.slice(Math.max(0, join.index - MOST_BOXES), join.index).reverse()) {
    if (paths.size === 1) return start;
    if (!paths.delete(box)) continue;
    if (box.feeders.length === 0) return null;
    for (const feeder of box.feeders) paths.add(feeder);
    start = box.index;
  }
  return null;
}

/**
 * Returns the common prefix of the boxes' names, such as "inception_3a" for "inception_3a/1x1" and
 * "inception_3a/output".
 */
function sharedName(members: Box[]): string | null {
  const [first = [], ...others] = members.map(({ title }) => title.split(/(?=[/_.-])/));
  const differing = first.findIndex((word, at) => others.some((words) => words[at] !== word));
  const name = (differing < 0 ? first : first.slice(0, differing)).join("");
  // Require a digit, because a prefix without one, such as "conv", is probably shared by other blocks.
  return name.length >= SHORTEST_NAME && /\d/.test(name) ? name : null;
}
