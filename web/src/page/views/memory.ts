// The total, its parts, and what fits.

import type { Memory } from "../../engine/api";
import { button, byId, element } from "../dom";
import { size } from "../wording";

/** Each keeps its colour when others come and go. */
const PARTS = ["blobs", "gradients", "weights", "layer buffers", "solver", "test net"];

function colour(part: string): string {
  return PARTS.includes(part) ? `var(--part-${PARTS.indexOf(part)})` : "var(--part-other)";
}

export function markMemoryStale(): void {
  byId("memory").ariaBusy = "true";
}

/** A string says why there is no estimate. */
export function showMemory(memory: Memory | string, onBatch: (batch: number) => void): void {
  const known = typeof memory === "string" ? null : memory;
  const total = known?.totalBytes ?? null;
  byId("memory").ariaBusy = "false";
  byId("memory-badge").textContent = total === null ? "" : size(total);
  byId("memory-details").hidden = !known;
  byId("memory-text").textContent = known?.text ?? "";
  if (!known || total === null) {
    const reason = known
      ? "Some sizes are unknown, so there is no total. The full report says which; give an input's shape under Settings."
      : String(memory);
    byId("memory-total").replaceChildren(element("p", { className: "muted" }, reason));
    byId("memory-parts").replaceChildren();
    return;
  }
  const batch = known.batchSize === null ? "" : ` at batch size ${known.batchSize}`;
  const card = `${known.cardIsAssumed ? "an assumed " : ""}${known.card} with CUDA ${known.cuda}`;
  byId("memory-total").replaceChildren(
    element("p", { className: "total" }, size(total)),
    element(
      "p",
      { className: "muted" },
      `Estimated for ${known.mode === "train" ? "training" : "inference"}${batch}, on ${card}`,
    ),
    bar(known, total),
    fit(known, total, onBatch),
  );
  byId("memory-parts").replaceChildren(...known.parts.map((part) => partRow(part, total)));
}

function bar({ parts, budgetBytes }: Memory, total: number): HTMLElement {
  const share = (bytes: number) => `${(100 * bytes) / Math.max(total, budgetBytes ?? 0)}%`;
  const pieces = parts.map(({ name, bytes }) => {
    const piece = element("span", { title: `${name}: ${size(bytes)}` });
    Object.assign(piece.style, { width: share(bytes), background: colour(name) });
    return piece;
  });
  const limit = element("span", { className: "limit" });
  limit.style.left = share(budgetBytes ?? 0);
  return element("div", { className: "bar", ariaHidden: "true" }, ...pieces, budgetBytes !== null && limit);
}

function fit(
  { budgetBytes, largestBatch, batchSize }: Memory,
  total: number,
  onBatch: (batch: number) => void,
): HTMLElement {
  if (budgetBytes === null) return element("p", { className: "fit muted" }, "Choose a card to see what fits.");
  const fits = total <= budgetBytes;
  const largest =
    largestBatch === null
      ? ""
      : largestBatch === 0
        ? "No batch fits."
        : `The largest batch that fits is ${largestBatch}.`;
  return element(
    "p",
    { className: "fit" },
    element(
      "strong",
      { className: fits ? "fits" : "overflows" },
      `${fits ? "Fits" : "Does not fit"} in ${size(budgetBytes)}.`,
    ),
    element("span", {}, largest),
    !!largestBatch && largestBatch !== batchSize && button(`Try ${largestBatch}`, "link", () => onBatch(largestBatch)),
  );
}

function partRow({ name, bytes }: Memory["parts"][number], total: number): HTMLElement {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = colour(name);
  const percent = Math.round((100 * bytes) / total);
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, swatch, name),
    element("td", {}, size(bytes)),
    element("td", { className: "muted" }, `${percent || "<1"}%`),
  );
}
