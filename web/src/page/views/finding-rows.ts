// One row in a list of findings. Identical findings share a row, with one button that fixes them all.

import type { Finding, Fix, Range, Severity } from "../../engine/api";
import type { Controls } from "../controls";
import { button, element, prose } from "../dom";
import { capitalised, counted } from "../wording";

export const SEVERITIES: Severity[] = ["error", "warning", "note"];
const MOST_PLACES = 100;

/** The actions that a view can trigger. */
export interface Actions {
  goTo(place: Range): void;
  /** Goes to a line of the open file. */
  goToLine(line: number): void;
  /** Returns a function that applies the fixes, or null if they cannot be applied on this page. */
  fixer(fixes: Fix[], afterwards?: () => void): (() => void) | null;
  /** Previews the results for another batch size without changing the files. Pass `undefined` to end the preview. */
  setBatch(size: number | undefined): void;
  controls: Controls;
}

export type Repeated = [Finding, ...Finding[]];

export function worstFirst(findings: Finding[], active: string): Finding[] {
  const rank = (finding: Finding) => SEVERITIES.indexOf(finding.severity) * 2 + Number(finding.path !== active);
  return findings.toSorted((one, other) => rank(one) - rank(other));
}

export function gathered(findings: Finding[]): Repeated[] {
  const groups = new Map<string | Finding, Repeated>();
  for (const finding of findings) {
    const { rule, severity, subject, fix } = finding;
    const sameness = subject ?? (severity === "note" ? fix?.title : undefined);
    const key = sameness === undefined ? finding : JSON.stringify([rule, severity, sameness]);
    const group = groups.get(key);
    if (group) group.push(finding);
    else groups.set(key, [finding]);
  }
  return [...groups.values()];
}

export function findingRow(group: Repeated, namesFile: boolean, actions: Actions): HTMLElement {
  const [finding, ...others] = group;
  const { severity, message, rule, label, help, remedy } = finding;
  const placeOf = ({ path, line }: Finding) => (namesFile ? `${path}:${line}` : `line ${line}`);
  const related = finding.related
    .filter((place) => place.message)
    .map((place) => {
      const file = place.path === finding.path ? "" : `${place.path}: `;
      return button(file + place.message, "link", () => actions.goTo(place));
    });
  const otherPlace = (other: Finding) =>
    element("li", {}, button(`${placeOf(other)}: ${other.message}`, "link", () => actions.goTo(other)));
  const control = actions.controls.forRemedy(remedy);
  return element(
    "li",
    { className: `finding ${severity}` },
    button(message, "message", () => actions.goTo(finding)),
    element(
      "p",
      { className: "about" },
      element("span", { className: "severity" }, severity),
      element("span", {}, placeOf(finding)),
      element("code", { className: "rule" }, rule),
      label !== "" && element("span", { className: "label" }, capitalised(label)),
      ...related,
    ),
    (help !== "" || control.length > 0) && element("p", { className: "help" }, ...prose(help), " ", ...control),
    others.length > 0 &&
      element(
        "details",
        {},
        element("summary", {}, `The same in ${counted(others.length, "more place")}`),
        element("ul", {}, ...others.slice(0, MOST_PLACES).map(otherPlace)),
      ),
    fixButtons(group, actions),
  );
}

export function fixButtons(group: Repeated, actions: Actions): HTMLElement | null {
  const fix = group[0].fix ?? group[0].guess;
  if (!fix) return null;
  const fixes = group.flatMap((finding) => finding.fix ?? finding.guess ?? []);
  const [fixOne, fixAll] = [actions.fixer([fix]), fixes.length > 1 && actions.fixer(fixes)];
  const remark = !fixOne
    ? "The fix is not offered, because it changes a file that is not UTF-8."
    : !fixes.every(({ safe }) => safe) && "This may change what the net computes.";
  return element(
    "p",
    { className: "fixes" },
    fixOne && button(`Fix: ${fix.title}`, "fix", fixOne),
    fixAll && button(`Fix all ${fixes.length}`, "fix", fixAll),
    remark && element("span", {}, remark),
  );
}
