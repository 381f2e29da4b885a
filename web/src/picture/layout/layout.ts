// Lays out the visible parts of a net. An open group is laid out separately, and is then placed in its parent as one
// large child.

import type { Net } from "../net/net";
import { type Group, type Part, lineage } from "../net/parts";
import { type Cell, type Child, type Link, type Ports, type Rows, arrange, inletOffset, outletX } from "./rows";

const FRAME_PADDING = 12;
const FRAME_HEADER = 26;
const NARROWEST_FRAME = 300;
/** The horizontal gap between arrows that end at the same box. */
const ARROW_GAP = 22;

export interface Size {
  width: number;
  height: number;
}

export interface Rectangle extends Size {
  left: number;
  top: number;
}

export interface Placed extends Rectangle {
  part: Part;
  /** True for an open group, which is drawn as a frame around its children. */
  isOpen: boolean;
}

/** A line that goes straight down from its start to `turnY`, and then curves to its end. */
export interface Wire {
  startX: number;
  startY: number;
  turnY: number;
  endX: number;
  endY: number;
  hasArrow: boolean;
}

export interface Layout {
  /** The parts in file order. A frame comes before its children. */
  placed: Placed[];
  wires: Wire[];
  bounds: Rectangle;
}

interface Sheet extends Rows, Size {
  /** The x coordinate of the sheet's centre, in the coordinates of its cells. */
  middle: number;
  ports: Ports;
}

export function layOut(net: Net, isOpen: (group: Group) => boolean, sizeOf: (part: Part) => Size): Layout {
  const links = linksByGroup(net, isOpen);
  const sheets = new Map<Part, Sheet>();

  function child(part: Part): Child {
    if (part.kind === "box" || !isOpen(part)) return { part, ...sizeOf(part), ports: null };
    const sheet = sheetOf(arrange(part.children.map(child), links.get(part) ?? []));
    sheets.set(part, sheet);
    return { part, width: sheet.width, height: sheet.height + FRAME_HEADER, ports: sheet.ports };
  }

  const placed: Placed[] = [];
  const wires: Wire[] = [];
  function put(sheet: Sheet, middle: number, top: number): void {
    const shift = middle - sheet.middle;
    for (const cell of sheet.rows.flatMap((row) => row.cells)) {
      for (const wire of wiresInto(cell, sheet)) wires.push(moved(wire, shift, top));
      if (!cell.child) continue;
      const { part, width, height } = cell.child;
      const inner = sheets.get(part);
      placed.push({ part, isOpen: !!inner, left: shift + cell.x - width / 2, top: top + cell.y, width, height });
      if (inner) put(inner, shift + cell.x, top + cell.y + FRAME_HEADER);
    }
  }

  const whole = sheetOf(arrange(net.root.children.map(child), links.get(net.root) ?? []));
  put(whole, whole.middle, 0);
  const position = ({ part }: Placed) => part.layers[0]?.box.index ?? 0;
  placed.sort((first, second) => position(first) - position(second));
  const { width, height } = whole;
  return { placed, wires, bounds: { left: whole.middle - width / 2, top: 0, width, height } };
}

/** Splits each line between two visible parts into links, one for each open group that the line passes through. */
function linksByGroup(net: Net, isOpen: (group: Group) => boolean): Map<Part, Link[]> {
  const links = new Map<Part, Link[]>();
  const seen = new Set<string>();
  const add = (within: Part | null, link: Link) => {
    const key = [within, link.source, link.from, link.to].map((part) => part?.key).join("\n");
    if (!within || seen.has(key)) return;
    seen.add(key);
    const own = links.get(within) ?? [];
    own.push(link);
    links.set(within, own);
  };
  const visible = (box: Part) => {
    const all = lineage(box).slice(0, -1);
    return all.slice(all.findLastIndex((part) => part.kind === "box" || !isOpen(part)));
  };
  for (const box of net.boxes) {
    const reader = visible(box);
    for (const writer of box.feeders.map(visible)) {
      const left = writer.filter((part) => !reader.includes(part));
      const entered = reader.filter((part) => !writer.includes(part));
      const [source, from, to] = [left[0], left.pop(), entered.pop()];
      if (!source || !from || !to) continue;
      add(from.parent, { source, from, to });
      for (const part of left) add(part.parent, { source, from: part, to: null });
      for (const part of entered) add(part.parent, { source, from: null, to: part });
    }
  }
  return links;
}

function sheetOf(arranged: Rows): Sheet {
  let [left, right] = [0, 0];
  for (const cell of arranged.rows.flatMap((row) => row.cells)) {
    const half = (cell.child?.width ?? 0) / 2;
    left = Math.min(left, cell.x - half);
    right = Math.max(right, cell.x + half);
  }
  const middle = Math.round((left + right) / 2);
  const offsets = (cells: Map<Part, Cell>) => new Map([...cells].map(([source, cell]) => [source, cell.x - middle]));
  return {
    ...arranged,
    middle,
    width: Math.max(NARROWEST_FRAME, right - left + 2 * FRAME_PADDING),
    height: arranged.rows.at(-1)?.bottom ?? 0,
    ports: { inlets: offsets(arranged.inlets), outlets: offsets(arranged.outlets) },
  };
}

function wiresInto(cell: Cell, sheet: Sheet): Wire[] {
  const hasArrow = cell.child !== null && cell.child.ports === null;
  const wires = cell.inputs.map(({ source, from }) => ({
    startX: outletX(from, source),
    startY: from.row === 0 ? -FRAME_HEADER : from.y + (from.child?.height ?? 0),
    turnY: sheet.rows[from.row]?.bottom ?? 0,
    endX: cell.x + inletOffset(cell, source),
    endY: cell.y,
    hasArrow,
  }));
  if (hasArrow && wires.length > 1) fanOut(wires, cell.x, cell.child?.width ?? 0);
  return wires;
}

/** Spreads the ends of the arrows into one box, in the left-to-right order of their starts. */
function fanOut(wires: Wire[], middle: number, width: number): void {
  wires.sort((left, right) => left.startX - right.startX);
  const gap = Math.min(ARROW_GAP, width / 2 / wires.length);
  const straight = wires.findIndex((wire) => wire.startX === middle);
  const central = straight < 0 ? (wires.length - 1) / 2 : straight;
  wires.forEach((wire, at) => (wire.endX = Math.round(middle + (at - central) * gap)));
}

function moved(wire: Wire, x: number, y: number): Wire {
  const { startX, startY, turnY, endX, endY } = wire;
  return { ...wire, startX: startX + x, startY: startY + y, turnY: turnY + y, endX: endX + x, endY: endY + y };
}
