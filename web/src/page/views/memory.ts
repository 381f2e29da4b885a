// The memory pane: the total, its parts, whether the run fits, and what to change if it does not.

import type { Amount, Finding, Memory } from "../../engine/api";
import type { Outcome } from "../checker";
import { button, byId, element, prose } from "../dom";
import { capitalised, size } from "../wording";
import { type Actions, fixButtons } from "./finding-rows";

/** A part's index in this list gives its colour, so the colour does not depend on which other parts are present. */
const PARTS = ["blobs", "gradients", "weights", "layer buffers", "solver", "test net"];

function colour(part: string): string {
  return PARTS.includes(part) ? `var(--part-${PARTS.indexOf(part)})` : "var(--part-other)";
}

export function markMemoryStale(): void {
  byId("memory").ariaBusy = "true";
}

export function showMemory(outcome: Outcome, actions: Actions): void {
  const checked = "checked" in outcome ? outcome.checked : null;
  const memory = checked?.memory ?? null;
  const total = memory?.totalBytes ?? null;
  const answer = byId("memory-total");
  // Move the focus, because the button that the user pressed is about to be replaced.
  if (answer.contains(document.activeElement)) byId("batch").focus();
  byId("memory").ariaBusy = "false";
  byId("memory-badge").textContent = total === null ? "" : size(total);
  byId("memory-details").hidden = !memory;
  byId("memory-report").replaceChildren(...(memory ? report(memory) : []));
  byId("memory-parts").replaceChildren(...(memory && total !== null ? memory.parts.map((part) => partRow(part, total)) : []));
  if (!memory) {
    const reason = "failure" in outcome ? capitalised(outcome.failure) : "There is no net here to measure.";
    answer.replaceChildren(element("p", { className: "muted" }, reason));
    return;
  }
  const finding = checked?.findings.find(({ rule }) => rule === "gpu-memory-budget");
  const parts = [
    trialNotice(memory, actions),
    ...(total === null ? [noTotal(memory, actions)] : [...headline(memory, total), bar(memory, total)]),
    memory.crash !== null && element("p", { className: "problem" }, memory.crash),
    fit(memory, actions),
    cure(memory, finding, actions),
  ];
  answer.replaceChildren(...parts.filter((part) => part instanceof Node));
}

/**
 * Returns a notice that the batch size being tried is not the one in the files, with a button that writes it to them.
 */
export function trialNotice({ trial, batchSize }: Memory, actions: Actions): HTMLElement | null {
  if (!trial) return null;
  const end = () => actions.setBatch(undefined);
  const apply = trial.fix && actions.fixer([trial.fix], end);
  const effect = apply ? `Apply will ${trial.fix?.title}.` : "caffelint cannot write it into these files, so change them yourself.";
  return element(
    "div",
    { className: "trial" },
    element("p", {}, element("strong", {}, `Batch size ${batchSize} is only a trial.`), ` Your files still have ${trial.writtenBatch}. ${effect}`),
    apply && button("Apply", "primary", apply),
    button("End the trial", "", end),
  );
}

function noTotal({ unknown, parts }: Memory, actions: Actions): HTMLElement {
  const known = parts.reduce((sum, part) => sum + part.bytes, 0);
  const text = `The total cannot be computed. ${unknown?.reason ?? ""} The known part takes ${size(known)}. `;
  return element("p", {}, text, ...actions.controls.forRemedy(unknown?.remedy ?? null));
}

function headline({ mode, batchSize, card, cardIsAssumed, cuda, currentToolkit }: Memory, total: number): HTMLElement[] {
  const batch = batchSize === null ? "" : ` at batch size ${batchSize}`;
  const platform = `${cardIsAssumed ? "an assumed " : ""}${card} with CUDA ${cuda}`;
  const current = currentToolkit ? ` With a current toolkit (${currentToolkit.name}), it needs ${size(currentToolkit.bytes)}.` : "";
  return [
    element("p", { className: "total" }, size(total)),
    element("p", { className: "muted" }, `Estimated for ${mode === "train" ? "training" : "inference"}${batch}, on ${platform}.${current}`),
  ];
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

function fit({ verdict, budgetBytes, spareBytes, largestBatch, batchSize, trial }: Memory, actions: Actions): HTMLElement {
  if (verdict === null || budgetBytes === null)
    return element("p", { className: "fit muted" }, "Choose a card to see what fits.");
  const [card, spare] = [size(budgetBytes), size(spareBytes ?? 0)];
  const [className, text] = {
    fits: trial ? ["", `Would fit in ${card}.`] : ["fits", `Fits in ${card}, with ${spare} to spare.`],
    "may-fit": ["doubtful", `May fit in ${card}, with only ${spare} to spare.`],
    unknown: ["doubtful", `Whether it fits in ${card} depends on the unknown sizes.`],
    "depends-on-toolkit": ["doubtful", `With a current toolkit, it does not fit in ${card}. Choose your card to be sure.`],
    exceeds: ["overflows", `Does not fit in ${card}.`],
  }[verdict];
  const largest = largestBatch ? `With no other change, the largest batch that fits is ${largestBatch}.` : "";
  return element(
    "p",
    { className: "fit" },
    element("strong", { className }, text ?? ""),
    element("span", {}, largest),
    !!largestBatch && largestBatch !== batchSize && button(`Try ${largestBatch}`, "link", () => actions.setBatch(largestBatch)),
  );
}

/** Lists the steps that make the run fit. `finding` has the fix that applies them. */
function cure({ cure }: Memory, finding: Finding | undefined, actions: Actions): HTMLElement | null {
  if (!cure) return null;
  return element(
    "section",
    { className: "cure" },
    element("h3", {}, "To make the run fit"),
    element("ol", {}, ...cure.steps.map((step) => element("li", {}, ...prose(step)))),
    element("p", {}, ...prose(cure.conclusion)),
    finding ? fixButtons([finding], actions) : null,
  );
}

function report({ heaviest, savings, remarks }: Memory): HTMLElement[] {
  const table = (title: string, id: string, rows: [string, string][]) => {
    const row = ([name, amount]: [string, string]) =>
      element("tr", {}, element("th", { scope: "row" }, ...prose(name)), element("td", {}, amount));
    return rows.length === 0 ? [] : [element("h3", {}, title), element("table", { id }, ...rows.map(row))];
  };
  return [
    ...table(
      "The heaviest layers",
      "heaviest",
      heaviest.map(({ name, type, bytes, isWhole }) => [`${name} (${type})`, (isWhole ? "" : "≥ ") + size(bytes)]),
    ),
    ...table(
      "Changes that would save the most memory",
      "savings",
      savings.map(({ name, bytes }) => [capitalised(name), size(bytes)]),
    ),
    ...remarks.map((remark) => element("p", { className: "muted" }, ...prose(remark))),
  ];
}

function partRow({ name, bytes }: Amount, total: number): HTMLElement {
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
