// Places the children of one group in rows. Each child goes in the row below its lowest input, and as close as possible
// to the horizontal position of its inputs. A line that crosses a row gets a narrow cell there, called a lane.

import type { Part } from "../net/parts";

const CELL_GAP = 20;
const LANE_GAP = 14;
const ROW_GAP = 22;
const WIDEST_ROW_GAP = 64;
const SIDE_WEIGHT = 1e-4;
const LANE_WEIGHT = 1e-8;
/** Limits the layout time for a densely connected net. Lines beyond this limit are drawn straight, behind the boxes. */
const MOST_LANES = 20_000;

/**
 * A line within one group. Links with the same `source` share their lanes. A null `from` or `to` is outside the group.
 */
export interface Link {
  source: Part;
  from: Part | null;
  to: Part | null;
}

/** The x offsets, from an open group's centre, at which lines enter and leave its frame. */
export interface Ports {
  inlets: Map<Part, number>;
  outlets: Map<Part, number>;
}

export interface Child {
  part: Part;
  width: number;
  height: number;
  ports: Ports | null;
}

export interface Cell {
  /** The box or group in this cell, or null for a lane. */
  child: Child | null;
  row: number;
  /** `x` is the cell's centre, and `y` is its top edge. */
  x: number;
  y: number;
  /** How strongly the cell resists being pushed aside by its neighbours. */
  weight: number;
  inputs: { source: Part; from: Cell }[];
}

export interface Rows {
  /** The first row holds the lines that enter the group, and the last row holds the lines that leave it. */
  rows: { cells: Cell[]; bottom: number }[];
  inlets: Map<Part, Cell>;
  outlets: Map<Part, Cell>;
}

export function arrange(children: Child[], links: Link[]): Rows {
  const rowOf = rank(children, links);
  const lastRow = [...rowOf.values()].reduce((lowest, row) => Math.max(lowest, row), 0) + 1;
  const rows = Array.from({ length: lastRow + 1 }, () => ({ cells: [] as Cell[], bottom: 0 }));
  const add = (child: Child | null, row: number, inputs: Cell["inputs"]): Cell => {
    const weight = !child ? LANE_WEIGHT : child.part.isSide ? SIDE_WEIGHT : 1;
    const cell = { child, row, x: 0, y: 0, weight, inputs };
    rows[row]?.cells.push(cell);
    return cell;
  };
  const cellOf = new Map(children.map((child) => [child.part, add(child, rowOf.get(child.part) ?? 1, [])]));
  const inlets = new Map<Part, Cell>();
  const outlets = new Map<Part, Cell>();
  const courses = new Map<Part, Cell[]>();
  const readers = new Map<Part, number>();
  for (const { source } of links) readers.set(source, (readers.get(source) ?? 0) + 1);
  let lanes = 0;

  for (const { source, from, to } of links) {
    const start = (from ? cellOf.get(from) : inlets.get(source)) ?? add(null, 0, []);
    if (!from) inlets.set(source, start);
    const end = (to && cellOf.get(to)) ?? add(null, lastRow, []);
    if (!to) outlets.set(source, end);
    const course = courses.get(source) ?? [start];
    courses.set(source, course);
    for (; course.length < end.row - start.row && lanes < MOST_LANES; lanes++) {
      const lane = add(null, start.row + course.length, [{ source, from: course.at(-1) ?? start }]);
      // A lane that continues a short branch keeps the branch's weight, so the join is centred between all branches. A
      // shortcut's lane stays light.
      if (readers.get(source) === 1) lane.weight = start.weight;
      course.push(lane);
    }
    end.inputs.push({ source, from: course[end.row - start.row - 1] ?? start });
  }

  for (const { cells } of rows.slice(1)) spread(cells);
  straighten(rows);
  for (const [source, inlet] of inlets) {
    const fed = rows[1]?.cells.filter((cell) => cell.inputs.some(({ from }) => from === inlet)) ?? [];
    inlet.x = mean(fed.map((cell) => ({ x: cell.x + inletOffset(cell, source), weight: cell.weight })));
  }
  stack(rows);
  return { rows, inlets, outlets };
}

export function outletX(cell: Cell, source: Part): number {
  return cell.x + (cell.child?.ports?.outlets.get(source) ?? 0);
}

export function inletOffset(cell: Cell, source: Part): number {
  return cell.child?.ports?.inlets.get(source) ?? 0;
}

/** Returns each child's row, starting at 1. A child without inputs moves down to the row above its first reader. */
function rank(children: Child[], links: Link[]): Map<Part, number> {
  const feeders = new Map(children.map(({ part }) => [part, [] as (Part | null)[]]));
  for (const { from, to } of links) if (to) feeders.get(to)?.push(from);
  const rowOf = new Map<Part, number>();
  const row = (part: Part | null) => (part && rowOf.get(part)) ?? 0;
  for (const [part, own] of feeders) rowOf.set(part, 1 + own.reduce((lowest, from) => Math.max(lowest, row(from)), 0));
  const firstReader = new Map<Part, number>();
  for (const { from, to } of links) {
    if (from && to && feeders.get(from)?.length === 0) {
      firstReader.set(from, Math.min(firstReader.get(from) ?? Infinity, row(to)));
    }
  }
  for (const [part, reader] of firstReader) rowOf.set(part, reader - 1);
  return rowOf;
}

function mean(points: { x: number; weight: number }[]): number {
  const weight = points.reduce((sum, point) => sum + point.weight, 0);
  return weight === 0 ? 0 : points.reduce((sum, point) => sum + point.x * point.weight, 0) / weight;
}

function room(cell: Cell): number {
  return cell.child ? cell.child.width + CELL_GAP : LANE_GAP;
}

/**
 * Positions the cells of one row. Cells that would overlap are merged into a pool, which is placed at their weighted
 * mean position.
 */
function spread(cells: Cell[]): void {
  for (const cell of cells) {
    const pulls = cell.inputs.map(({ source, from }) => ({
      x: from.row === 0 ? 0 : outletX(from, source) - inletOffset(cell, source),
      weight: from.weight,
    }));
    cell.x = mean(pulls);
  }
  // Break ties by putting lanes from earlier boxes further right, so that lanes enter a group without crossing.
  const origin = (cell: Cell) => cell.inputs[0]?.source.layers[0]?.box.index ?? 0;
  cells.sort(
    (left, right) => Math.round(left.x) - Math.round(right.x) || right.weight - left.weight || origin(right) - origin(left),
  );

  const pools: { x: number; weight: number; count: number }[] = [];
  let packedEnd = 0;
  const packed = cells.map((cell) => {
    const middle = packedEnd + room(cell) / 2;
    packedEnd += room(cell);
    let pool = { x: cell.x - middle, weight: cell.weight, count: 1 };
    for (let left = pools.at(-1); left && left.x > pool.x; left = pools.at(-1)) {
      pool = { x: mean([left, pool]), weight: left.weight + pool.weight, count: left.count + pool.count };
      pools.pop();
    }
    pools.push(pool);
    return middle;
  });
  const shifts = pools.flatMap(({ x, count }) => Array<number>(count).fill(x));
  cells.forEach((cell, at) => (cell.x = Math.round((packed[at] ?? 0) + (shifts[at] ?? 0))));
}

/**
 * Removes bends from lanes. If a lane is pushed sideways in a lower row, it moves there in the rows above too, where
 * there is room.
 */
function straighten(rows: Rows["rows"]): void {
  const below = new Map<Cell, Cell>();
  for (const { cells } of rows.slice(1).reverse()) {
    for (const direction of [1, -1]) {
      const outsideIn = direction > 0 ? cells.toReversed() : cells;
      outsideIn.forEach((lane, at) => {
        const [next, neighbour] = [below.get(lane), outsideIn[at - 1]];
        if (lane.child || !next || direction * (next.x - lane.x) <= 0) return;
        if (!neighbour || direction * (neighbour.x - next.x) >= (room(neighbour) + room(lane)) / 2) lane.x = next.x;
      });
    }
    for (const lane of cells) if (!lane.child && lane.inputs[0]) below.set(lane.inputs[0].from, lane);
  }
}

/** Sets the vertical position of each row. A row gets a larger gap above it if its lines travel far sideways. */
function stack(rows: Rows["rows"]): void {
  let bottom = 0;
  for (const row of rows.slice(1)) {
    let travel = 0;
    let height = 0;
    for (const cell of row.cells) {
      height = Math.max(height, cell.child?.height ?? 0);
      for (const { source, from } of cell.inputs) {
        travel = Math.max(travel, Math.abs(cell.x + inletOffset(cell, source) - outletX(from, source)));
      }
    }
    const gap = row === rows.at(-1) ? ROW_GAP / 2 : ROW_GAP;
    const top = bottom + Math.round(Math.min(WIDEST_ROW_GAP, gap + travel / 16));
    for (const cell of row.cells) cell.y = top;
    bottom = row.bottom = top + height;
  }
}
