// The text inside a box, a folded group and the frame of an open group.

import { type Content, tag } from "../dom";
import type { Size } from "../layout/layout";
import { type Measure, amountOf, amountText } from "../measures";
import { type Fault, faultsOf } from "../net/net";
import { type Box, type Group, type NetLayer, type Part, outputShape } from "../net/parts";
import { counted } from "../wording";

const BOX_WIDTH = 236;
const GROUP_WIDTH = 300;
/** Keep these values equal to those in picture.css. */
const LINE_HEIGHT = 16;
const PADDING = 6;
const MOST_FAULT_LINES = 3;

export const SIGNS = { error: "✖", warning: "▲", note: "●" };

/** Registers an element so that a click on it selects the layer. */
export type Leading = (element: HTMLElement, layer: NetLayer) => HTMLElement;

export function sizeOf(part: Part): Size {
  const faultLines = Math.min(faultsOf(part).length, MOST_FAULT_LINES);
  const lines = part.kind === "box" ? 3 + Number(part.layers.length > 1) + Number(part.farInputs.length > 0) : 2;
  return {
    width: part.kind === "box" ? BOX_WIDTH : GROUP_WIDTH,
    height: (lines + faultLines) * LINE_HEIGHT + 2 * PADDING,
  };
}

export function face(part: Part, shading: Measure | null, leading: Leading): Content[] {
  const amount = shading && tag("b", { class: "amount" }, amountText(shading, amountOf(shading, part.layers)));
  const lines = part.kind === "box" ? boxLines(part, amount, leading) : groupLines(part, amount);
  return [...lines, ...faultLines(part, leading)];
}

export function header(group: Group): HTMLElement {
  return tag("div", { class: "header", title: "Fold" }, title(group), tag("span", { class: "quiet" }, contents(group)), sign("−"));
}

export function contents(group: Group): string {
  const blocks = group.children.filter((child) => child.kind === "block").length;
  return (blocks > 1 ? `${blocks} blocks, ` : "") + counted(group.layers.length, "layer");
}

function boxLines(box: Box, amount: Content, leading: Leading): Content[] {
  const inPlace = box.layers
    .slice(1)
    .flatMap((layer) => [" ", leading(tag("span", { class: "in-place", title: layer.name }, `+ ${layer.type}`), layer)]);
  const tops = box.layers.at(-1)?.tops ?? [];
  const more = tops.length > 1 ? `and ${tops.slice(1).map(({ name }) => name).join(", ")}` : "";
  return [
    line(title(box), amount),
    line(tag("span", { title: box.head.caption }, box.head.caption)),
    inPlace.length > 0 ? line(tag("span", {}, ...inPlace)) : null,
    box.farInputs.length > 0 ? line(tag("span", { class: "quiet" }, `← ${box.farInputs.join(", ")}`)) : null,
    line(tag("span", { class: "shape" }, outputShape(box)), tag("span", { class: "quiet" }, more)),
  ];
}

function groupLines(group: Group, amount: Content): Content[] {
  // Show no shape for a side branch, which has several outputs or only a loss.
  const shape = group.isSide || group.parent?.isSide ? "" : outputShape(group);
  return [
    line(title(group), amount, sign("+")),
    line(tag("span", { class: "shape" }, shape), tag("span", { class: "quiet" }, contents(group))),
  ];
}

function faultLines(part: Part, leading: Leading): Content[] {
  const faults = faultsOf(part);
  const text = ({ layer, finding }: Fault, at: number) => {
    if (at === MOST_FAULT_LINES - 1 && faults.length > MOST_FAULT_LINES) return `and ${faults.length - at} more`;
    return part.kind === "box" && layer === part.layers[0] ? finding.rule : `${layer.name}: ${finding.rule}`;
  };
  return faults.slice(0, MOST_FAULT_LINES).map((fault, at) => {
    const { severity, message } = fault.finding;
    const label = tag("span", { class: `fault ${severity}`, title: message }, `${SIGNS[severity]} ${text(fault, at)}`);
    return line(leading(label, fault.layer));
  });
}

const line = (...content: Content[]) => tag("div", { class: "line" }, ...content);
const title = (part: Part) => tag("b", { class: "title", title: part.title }, part.title);
const sign = (text: string) => tag("span", { class: "sign", "aria-hidden": "true" }, text);
