// The controls above the canvas, and the line that sums up the state.

import { ZOOM_STEP } from "./canvas/canvas";
import { SIGNS } from "./canvas/faces";
import type { Model, NetState } from "./data";
import { button, fill, oneTabStop, refill, tag } from "./dom";
import type { Measure } from "./measures";
import type { Net } from "./net/net";
import type { Remedies } from "./remedies";
import { counted, memorySentence } from "./wording";

export interface ToolbarActions {
  chooseState(state: NetState): void;
  shade(measure: Measure | null): void;
  showWhole(): void;
  openAll(): void;
  zoomBy(factor: number): void;
}

export class Toolbar {
  readonly element: HTMLElement;
  private readonly states = tag("div", { class: "states" });
  private readonly summary = tag("p", { class: "summary" });
  private readonly shading = tag(
    "select",
    { "aria-label": "Colour the layers by" },
    tag("option", { value: "" }, "By type"),
    tag("option", { value: "memory" }, "By memory"),
    tag("option", { value: "work" }, "By work"),
  );
  private readonly allLayers = button({ title: "Open every stage and block" }, () => this.actions.openAll(), "All layers");
  private readonly actualSize = button({ class: "zoom", title: "Actual size" }, () => this.actions.zoomBy(1 / this.zoom));
  private zoom = 1;

  constructor(
    search: HTMLElement,
    private readonly remedies: Remedies,
    private readonly actions: ToolbarActions,
  ) {
    this.shading.addEventListener("change", () => actions.shade((this.shading.value || null) as Measure | null));
    const whole = button({ title: "Fold every stage, and show the whole net" }, () => actions.showWhole(), "Whole net");
    const zoomOut = button({ "aria-label": "Zoom out" }, () => actions.zoomBy(1 / ZOOM_STEP), "−");
    const zoomIn = button({ "aria-label": "Zoom in" }, () => actions.zoomBy(ZOOM_STEP), "+");
    const joined = (...buttons: HTMLElement[]) => tag("div", { class: "joined" }, ...buttons);
    this.element = tag(
      "header",
      {},
      tag("div", { class: "controls finding-controls" }, this.states, search, this.shading),
      tag("div", { class: "controls" }, joined(whole, this.allLayers), joined(zoomOut, this.actualSize, zoomIn)),
      this.summary,
    );
  }

  showNet(model: Model, net: Net): void {
    const buttons = model.states.map((state, index) => {
      const hasError = model.findings.some(({ severity, layers }) => severity === "error" && layers[index] !== null);
      const sign = hasError ? tag("span", { class: "error", title: "It has an error" }, ` ${SIGNS.error}`) : null;
      return button({ "aria-pressed": String(state === net.state) }, () => this.actions.chooseState(state), state.name, sign);
    });
    refill(this.states, [oneTabStop(tag("div", { class: "joined", role: "group", "aria-label": "State" }, ...buttons))]);
    const { layers, memory, wantedShapes } = net.state;
    fill(this.summary, [`${counted(layers.length, "layer")}. ${memorySentence(memory)} `, this.remedies.shapes(wantedShapes)]);
    this.allLayers.disabled = net.root.children.every((child) => child.kind === "box");
  }

  showView(zoom: number, shading: Measure | null): void {
    this.zoom = zoom;
    this.actualSize.textContent = `${Math.max(1, Math.round(zoom * 100))}%`;
    this.shading.value = shading ?? "";
  }
}
