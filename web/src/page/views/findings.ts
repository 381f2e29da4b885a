// The list of findings, and the verdict above it.

import type { Checked, Finding, Range, Severity } from "../../engine/api";
import type { Outcome } from "../checker";
import { button, byId, element } from "../dom";
import { counted } from "../wording";
import { contentOf } from "../work/work";

const SEVERITIES: Severity[] = ["error", "warning", "note"];
const MOST_LISTED = 100;

interface Listener {
  onGoTo(place: Range, layer: string | null): void;
  fixer(finding: Finding): (() => void) | null;
}

const pane = byId("findings");
const list = byId("finding-list");

export function worstFirst(findings: Finding[], active: string): Finding[] {
  const rank = (finding: Finding) => SEVERITIES.indexOf(finding.severity) * 2 + Number(finding.path !== active);
  return findings.toSorted((one, other) => rank(one) - rank(other));
}

function setVerdict(text: string, tone: string): void {
  for (const verdict of [byId("verdict"), byId("verdict-dot")]) verdict.dataset.tone = tone;
  byId("verdict").textContent = text;
}

export function showChecking(): void {
  pane.ariaBusy = "true";
  setVerdict("Checking…", "none");
  list.querySelector(".remark")?.remove();
}

export function showFindings(outcome: Outcome, listener: Listener): void {
  pane.ariaBusy = "false";
  const row = (className: string, text: string) => element("li", { className }, text);
  if ("failure" in outcome) {
    setVerdict("Not checked", "error");
    list.replaceChildren(row("problem", outcome.failure), row("remark", "Your text is as you left it."));
    return;
  }
  const { work, checked } = outcome;
  const findings = worstFirst(checked.findings, work.active);
  const [verdict, tone, remark] = verdictOf(checked, contentOf(work, work.active) === "");
  setVerdict(verdict, tone);
  const rows = (some: Finding[]) => some.map((finding) => findingRow(finding, work.files.length > 1, listener));
  const showFrom = (start: number): HTMLElement[] => {
    const end = start + MOST_LISTED;
    const showMore = () => more.replaceWith(...showFrom(end));
    const more = element(
      "li",
      { className: "more" },
      button(`Show more of the other ${counted(findings.length - end, "finding")}`, "", showMore),
    );
    return [...rows(findings.slice(start, end)), ...(findings.length > end ? [more] : [])];
  };
  list.replaceChildren(
    ...(remark ? [row("remark", remark)] : []),
    ...checked.problems.map((text) => row("problem", text)),
    ...showFrom(0),
  );
}

function verdictOf(
  { findings, problems, kind }: Checked,
  isEmpty: boolean,
): [verdict: string, tone: string, remark: string] {
  const counts = SEVERITIES.map((severity) => ({
    severity,
    count: findings.filter((finding) => finding.severity === severity).length,
  }));
  const found = counts.filter(({ count }) => count > 0);
  const unchecked = {
    log: "This is a log. Triage says what it shows.",
    other: isEmpty ? "There is no text yet." : "This file was not read as a net, a solver or a log.",
    net: "",
    solver: "",
  }[kind];
  if (found[0])
    return [found.map(({ count, severity }) => counted(count, severity)).join(", "), found[0].severity, unchecked];
  if (unchecked) return [kind === "log" ? "A log" : "Not checked", "none", unchecked];
  if (problems.length > 0) return ["Not all was checked", "warning", ""];
  return ["No findings", "clean", "No rule found a fault. Weights and data are checked only if you add them."];
}

function findingRow(finding: Finding, namesFile: boolean, listener: Listener): HTMLElement {
  const { severity, message, path, line, rule, help, related, fix } = finding;
  const fixer = listener.fixer(finding);
  const place = namesFile ? `${path}:${line}` : `line ${line}`;
  const labels = related
    .filter((label) => label.message)
    .map((label) => button(label.message, "link", () => listener.onGoTo(label, null)));
  return element(
    "li",
    { className: `finding ${severity}` },
    button(message, "message", () => listener.onGoTo(finding, finding.layer)),
    element(
      "p",
      { className: "about" },
      element("span", { className: "severity" }, severity),
      element("span", {}, place),
      element("code", { className: "rule" }, rule),
      ...labels,
    ),
    help !== "" && element("p", { className: "help" }, help),
    fix &&
      fixer &&
      element(
        "p",
        { className: "fixes" },
        button(`Fix: ${fix.title}`, "fix", fixer),
        !fix.safe && element("span", {}, "This may change what the net computes."),
      ),
  );
}
