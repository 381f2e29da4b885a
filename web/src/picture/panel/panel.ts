// The tabbed panel next to the canvas. In a narrow pane it is below the canvas, and stays closed until the user picks a
// tab.

import type { Finding, Model } from "../data";
import { type Content, button, fill, oneTabStop, refill, tag } from "../dom";
import type { Net } from "../net/net";
import type { NetLayer } from "../net/parts";
import { TABS, type Tab } from "../place";
import type { Remedies } from "../remedies";
import { detailsPage } from "./details";
import { findingsPage } from "./findings";
import { legendPage } from "./legend";
import { rankingPage } from "./ranking";

const NAMES: Record<Tab, string> = { findings: "Findings", layer: "Layer", memory: "Memory", work: "Work", legend: "Legend" };

export interface PanelActions {
  /** Opens a tab, or closes the panel if `tab` is null. */
  chooseTab(tab: Tab | null): void;
  select(layer: NetLayer, tab: Tab): void;
  follow(finding: Finding): void;
}

export class Panel {
  private readonly tabs = tag("nav", { "aria-label": "Pages" });
  private readonly page = tag("div", { class: "page", tabindex: "-1" });
  readonly element = tag("aside", {}, this.tabs, this.page);
  private shown: { net: Net; chosen: Tab | null; layer: NetLayer | undefined } | undefined;

  constructor(
    private readonly actions: PanelActions,
    private readonly remedies: Remedies,
  ) {}

  show(model: Model, net: Net, chosen: Tab | null, selected: NetLayer | undefined): void {
    const layer = chosen === "layer" ? selected : undefined;
    const before = this.shown;
    if (before?.net === net && before.chosen === chosen && before.layer === layer) return;
    this.shown = { net, chosen, layer };
    const tab = chosen ?? (model.findingCount > 0 ? "findings" : "memory");
    this.element.classList.toggle("closed", chosen === null);
    refill(this.tabs, [this.tabButtons(model, tab)]);

    const hadFocus = this.page.matches(":focus-within");
    fill(this.page, this.content(tab, model, net, layer));
    if (before?.chosen !== chosen || before.layer?.id !== layer?.id) this.page.scrollTop = 0;
    if (hadFocus) this.page.focus();
  }

  private tabButtons(model: Model, current: Tab): HTMLElement {
    const count = tag("span", { class: `badge ${model.findings[0]?.severity}` }, String(model.findingCount));
    const buttons = TABS.map((tab) => {
      const badge = tab === "findings" && model.findingCount > 0 ? count : null;
      return button({ "aria-pressed": String(tab === current) }, () => this.actions.chooseTab(tab), NAMES[tab], badge);
    });
    const closePage = () => {
      this.actions.chooseTab(null);
      // The close button is now hidden, so the focus goes to the tab that opens the page again.
      this.tabs.querySelectorAll("button")[TABS.indexOf(current)]?.focus();
    };
    const close = button({ class: "close", "aria-label": "Close the page" }, closePage, "×");
    return oneTabStop(tag("div", { class: "tabs" }, ...buttons, close));
  }

  private content(tab: Tab, model: Model, net: Net, layer: NetLayer | undefined): Content[] {
    const go = (other: NetLayer) => this.actions.select(other, tab);
    if (tab === "findings") return findingsPage(model, this.remedies, (finding) => this.actions.follow(finding));
    if (tab === "layer") return detailsPage(net, layer, this.remedies, go);
    return tab === "legend" ? legendPage() : rankingPage(tab, net, this.remedies, go);
  }
}
