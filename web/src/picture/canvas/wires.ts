// Draws the lines between the boxes as one SVG element.

import type { Wire } from "../layout/layout";

const SVG = "http://www.w3.org/2000/svg";
const ARROW_LENGTH = 6;
const ARROW_WIDTH = 8;

export function drawWires(wires: Wire[]): SVGElement {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("aria-hidden", "true");
  const outlines = { lines: wires.map(curve), arrows: wires.filter((wire) => wire.hasArrow).map(arrow) };
  for (const [name, outline] of Object.entries(outlines)) {
    const path = document.createElementNS(SVG, "path");
    path.setAttribute("class", name);
    path.setAttribute("d", outline.join(""));
    drawing.append(path);
  }
  return drawing;
}

function curve({ startX, startY, turnY, endX, endY, hasArrow }: Wire): string {
  const end = hasArrow ? endY - ARROW_LENGTH : endY;
  const middle = (turnY + end) / 2;
  return `M${startX} ${startY}V${turnY}C${startX} ${middle} ${endX} ${middle} ${endX} ${end}`;
}

function arrow({ endX, endY }: Wire): string {
  return `M${endX} ${endY}l${-ARROW_WIDTH / 2} ${-ARROW_LENGTH}h${ARROW_WIDTH}z`;
}
