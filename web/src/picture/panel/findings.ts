// The list of findings.

import { SIGNS } from "../canvas/faces";
import type { Finding, Model } from "../data";
import { type Content, button, oneTabStop, tag } from "../dom";
import type { Remedies } from "../remedies";
import { counted } from "../wording";

export function findingsPage(model: Model, remedies: Remedies, go: (finding: Finding) => void): Content[] {
  const items = model.findings.map((finding) => {
    const hasLayer = finding.layers.some((layer) => layer !== null);
    const place = tag("span", { class: "quiet" }, finding.place);
    // A finding with a layer links to the layer's page, which shows its help. Other findings show their help here.
    return tag("li", {}, hasLayer ? button({ class: "finding" }, () => go(finding), ...said(finding), place) : explained(finding, remedies, place));
  });
  const unlisted = model.findingCount - model.findings.length;
  return [
    items.length > 0 ? oneTabStop(tag("ul", { class: "findings" }, ...items)) : tag("p", {}, "No findings."),
    unlisted > 0 ? tag("p", {}, `${counted(unlisted, "more finding")} did not fit here. ${remedies.allFindings()}`) : null,
    tag("p", { class: "quiet" }, `Checked for ${model.caffe}.`),
  ];
}

export function explained(finding: Finding, remedies: Remedies, place: Content = null): HTMLElement {
  return tag("div", { class: "finding" }, ...said(finding), tag("span", { class: "quiet" }, remedies.help(finding)), place);
}

function said({ severity, rule, message }: Finding): Content[] {
  return [tag("b", { class: severity }, `${SIGNS[severity]} ${severity}: ${rule}`), tag("span", {}, message)];
}
