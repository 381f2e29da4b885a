// What the colours, the signs and the keys mean.

import { SIGNS } from "../canvas/faces";
import type { Family } from "../data";
import { type Content, tag } from "../dom";

const FAMILIES: Record<Family, string> = {
  data: "Data",
  convolution: "Convolution",
  dense: "Dense and recurrent",
  pooling: "Pooling",
  activation: "Activation",
  normalization: "Normalization",
  plumbing: "Moving and combining",
  detection: "Detection",
  loss: "Losses and metrics",
  other: "Other",
};

const KEYS = {
  "Drag, scroll": "Move",
  "Ctrl and scroll, pinch, + −": "Zoom",
  "Arrows, Home, End": "Go from box to box",
  "Click, Enter": "See a layer, or open a group",
  Escape: "Fold the group around a box",
  "/": "Find a layer; Enter goes to the next",
};

export function legendPage(): Content[] {
  const swatch = (kind: string) => tag("span", { class: `swatch ${kind}` });
  const families = Object.entries(FAMILIES).map(([family, name]) => tag("li", {}, swatch(family), name));
  const signs: [Content, string][] = [
    [swatch("folded"), "A folded stage or block, with its output shape"],
    [swatch("scale"), "From least to most memory or work, among the boxes that are drawn"],
    [tag("b", { class: "error" }, SIGNS.error), "An error"],
    [tag("b", { class: "warning" }, SIGNS.warning), "A warning"],
    ["+ ReLU", "A layer that works in place"],
    ["3×3 /2", "The window and its stride"],
    ["← label", "A blob from a data layer far above"],
    ["?", "An unknown size"],
  ];
  const list = (rows: [Content, string][]) =>
    tag("dl", {}, ...rows.flatMap(([term, meaning]) => [tag("dt", {}, term), tag("dd", {}, meaning)]));
  return [tag("ul", { class: "families" }, ...families), list(signs), tag("h3", {}, "Getting around"), list(Object.entries(KEYS))];
}
