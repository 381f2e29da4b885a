// Shows the overall result of a check, the list of findings, and the checks that were skipped.

import type { Checked, NotChecked } from "../../engine/api";
import type { Outcome } from "../checker";
import { button, byId, element, prose } from "../dom";
import { capitalised, counted } from "../wording";
import { contentOf } from "../work/work";
import { type Actions, findingRow, gathered, SEVERITIES, worstFirst } from "./finding-rows";
import { trialNotice } from "./memory";

const MOST_LISTED = 100;
/** The Stop button appears after a check has run for this long. */
const SLOW_MS = 1500;

const pane = byId("findings");
const list = byId("finding-list");
let slowTimer: number | undefined;

const row = (className: string, text: string) => element("li", { className }, ...prose(capitalised(text)));

function setVerdict(text: string, tone: string): void {
  for (const verdict of [byId("verdict"), byId("verdict-dot")]) verdict.dataset.tone = tone;
  byId("verdict").textContent = text;
}

export function showChecking(): void {
  pane.ariaBusy = "true";
  setVerdict("Checking…", "none");
  for (const claim of list.querySelectorAll(".remark")) claim.remove();
  slowTimer ??= window.setTimeout(() => (byId("stop").hidden = false), SLOW_MS);
}

export function showFindings(outcome: Outcome, actions: Actions): void {
  pane.ariaBusy = "false";
  clearTimeout(slowTimer);
  slowTimer = undefined;
  byId("stop").hidden = true;
  if ("failure" in outcome) {
    setVerdict("Not checked", "error");
    list.replaceChildren(row("problem", outcome.failure), row("remark", "Your text has not been changed."));
    return;
  }
  const { work, checked } = outcome;
  const groups = gathered(worstFirst(checked.findings, work.active));
  const [verdict, tone, remark] = verdictOf(checked, contentOf(work, work.active) === "");
  const trial = checked.memory && trialNotice(checked.memory, actions);
  setVerdict(trial ? `Trial: ${verdict.toLowerCase()}` : verdict, trial && tone === "clean" ? "none" : tone);
  const showFrom = (start: number): HTMLElement[] => {
    const end = start + MOST_LISTED;
    const showMore = () => more.replaceWith(...showFrom(end));
    const more = element(
      "li",
      { className: "more" },
      button(`Show more (${counted(groups.length - end, "finding")} left)`, "", showMore),
    );
    const rows = groups.slice(start, end).map((group) => findingRow(group, work.files.length > 1, actions));
    return [...rows, ...(groups.length > end ? [more] : [])];
  };
  list.replaceChildren(
    ...(trial ? [element("li", {}, trial)] : []),
    ...(remark ? [row("remark", remark)] : []),
    ...[...checked.problems, ...checked.shapeProblems].map((text) => row("problem", text)),
    ...showFrom(0),
    // List the skipped checks only if a net or solver is open. Weights are checked only for the open model, so with any
    // other file open the list would be misleading.
    ...(checked.kind === "net" || checked.kind === "solver" ? gapRows(checked.notChecked, actions) : []),
    ...checked.targetVersions.map((text) => row("remark", text)),
  );
}

function verdictOf(checked: Checked, isEmpty: boolean): [verdict: string, tone: string, remark: string] {
  const { findings, problems, shapeProblems, notChecked, weights, kind } = checked;
  const counts = SEVERITIES.map((severity) => ({
    severity,
    count: findings.filter((finding) => finding.severity === severity).length,
  }));
  const found = counts.filter(({ count }) => count > 0);
  const lacksAChoice = weights.used === null && weights.choices.length > 0;
  const remark = {
    log: "This is a log. See the Triage tab for its diagnosis.",
    other: isEmpty ? "There is no text yet." : "This file is not a net, a solver or a log, so it was not checked.",
    net: lacksAChoice ? "No weights were checked with this net. Choose them in the menu above." : "",
    solver: "",
  }[kind];
  if (found[0])
    return [found.map(({ count, severity }) => counted(count, severity)).join(", "), found[0].severity, remark];
  if (kind === "log" || kind === "other") return [kind === "log" ? "A log" : "Not checked", "none", remark];
  // Of the skipped checks, only those about shapes change the overall result. Other checks are skipped when there
  // is no GPU, data or weights file, which is normal.
  const hidesShapes = notChecked.some(({ categories }) => categories.includes("shape"));
  if (problems.length + shapeProblems.length > 0 || hidesShapes || remark)
    return ["Some checks could not run", "warning", remark];
  const withWeights = weights.used === null ? "" : ` The net was checked with the weights in ${weights.used}.`;
  return ["No findings", "clean", `No rule found a fault.${withWeights}`];
}

/** Returns one row for each kind of skipped check, with a control that lets the user provide the missing input. */
function gapRows(gaps: NotChecked[], actions: Actions): HTMLElement[] {
  return [...new Set(gaps.map(({ topic }) => topic))].map((topic) => {
    const same = gaps.filter((gap) => gap.topic === topic);
    const { subject, reason, remedy, path, from } = same[0] as NotChecked;
    const title = `Not checked: ${same.every((gap) => gap.subject === subject) ? subject : topic}`;
    return element(
      "li",
      { className: "gap" },
      from === null ? element("strong", {}, title) : button(title, "message", () => actions.goTo({ path, from, to: from })),
      element("p", {}, ...prose(reason), " ", ...actions.controls.forRemedy(remedy)),
    );
  });
}
