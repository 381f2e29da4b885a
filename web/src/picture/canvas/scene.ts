// Builds the DOM elements for a layout.

import { fill, tag } from "../dom";
import type { Layout, Placed } from "../layout/layout";
import { type Measure, amountOf } from "../measures";
import { faultsOf } from "../net/net";
import type { NetLayer, Part } from "../net/parts";
import { SIGNS, face, header } from "./faces";
import { drawWires } from "./wires";

const MOST_PINS = 200;

export interface Scene {
  /** The elements in drawing order, from back to front. */
  elements: Element[];
  elementOf: Map<Part, HTMLElement>;
  /** For each clickable element, the layer that it selects or the group that it folds or opens. */
  targets: Map<EventTarget, NetLayer | Part>;
  /** Labels for the boxes that have findings. They keep their size at any zoom. */
  pins: { element: HTMLElement; placed: Placed }[];
}

export function drawScene(layout: Layout, shading: Measure | null): Scene {
  const targets: Scene["targets"] = new Map();
  const elementOf: Scene["elementOf"] = new Map();
  const leading = (element: HTMLElement, target: NetLayer | Part) => {
    targets.set(element, target);
    return element;
  };
  const closed = layout.placed.filter((placed) => !placed.isOpen);
  const amount = ({ part }: Placed) => (shading ? amountOf(shading, part.layers).value : 0);
  const largest = closed.reduce((most, placed) => Math.max(most, amount(placed)), 1);

  const frames = layout.placed.flatMap((placed) => {
    const { part } = placed;
    if (!placed.isOpen || part.kind === "box") return [];
    return [positioned(tag("div", { class: "frame" }, leading(header(part), part)), placed)];
  });
  const boxes = closed.map((placed, at) => {
    const { part } = placed;
    const kind = part.kind === "box" ? `box ${part.head.family}` : "folded";
    const element = tag("div", { id: `part-${at}`, class: kind, role: "treeitem" });
    fill(element, face(part, shading, leading));
    if (part.kind !== "box") element.ariaExpanded = "false";
    if (shading) element.style.setProperty("--share", String(amount(placed) / largest));
    const [worst] = faultsOf(part);
    if (worst) element.classList.add(`has-${worst.finding.severity}`);
    elementOf.set(part, element);
    return positioned(leading(element, part), placed);
  });

  const faulty = closed.flatMap((placed) => faultsOf(placed.part).slice(0, 1).map((fault) => ({ placed, ...fault })));
  faulty.sort((first, second) => first.finding.severity.localeCompare(second.finding.severity));
  const pins = faulty.slice(0, MOST_PINS).map(({ placed, layer, finding }) => {
    const element = tag("div", { class: `pin ${finding.severity}` }, `${SIGNS[finding.severity]} ${layer.name}`);
    return { element: leading(element, layer), placed };
  });
  // Reverse the pins, so that an error's pin is drawn over a warning's.
  return { elements: [...frames, drawWires(layout.wires), ...boxes], elementOf, targets, pins: pins.reverse() };
}

function positioned(element: HTMLElement, { left, top, width, height }: Placed): HTMLElement {
  Object.assign(element.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  return element;
}
