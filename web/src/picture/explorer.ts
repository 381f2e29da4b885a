// Connects the toolbar, the canvas and the panel. Each action updates the `Place`, and all three are then redrawn from
// it.

import { type Address, followAddress } from "./address";
import { Canvas } from "./canvas/canvas";
import { sizeOf } from "./canvas/faces";
import type { Finding, Layer, Model, NetState } from "./data";
import { tag } from "./dom";
import { type Placed, layOut } from "./layout/layout";
import { type Net, netOf } from "./net/net";
import { type Group, type NetLayer, lineage } from "./net/parts";
import { Panel } from "./panel/panel";
import { type Place, START, type Tab, carriedOver, isOpenIn, toggling } from "./place";
import { type Controls, Remedies } from "./remedies";
import { matches, searchField } from "./search";
import { Toolbar } from "./toolbar";

/** The location of a layer in its file. */
export interface LayerSource extends Pick<Layer, "name" | "line" | "from"> {
  path: string;
}

export interface PictureOptions {
  /** Called when the user selects a layer in the picture. `reveal` does not call it. */
  onSelect?: (layer: LayerSource) => void;
  /** If given, advice links to these controls instead of naming command-line flags. */
  controls?: Controls;
  /** Stores the user's place in the URL fragment. Set this only if the page does not use the fragment itself. */
  keepsPlaceInUrl?: boolean;
}

export class Explorer {
  readonly element: HTMLElement;
  private readonly canvas: Canvas;
  private readonly toolbar: Toolbar;
  private readonly panel: Panel;
  private readonly address: Address | undefined;
  private place = START;
  private model: Model | undefined;
  private net: Net | undefined;
  /** The inputs of the last drawing. The canvas is redrawn only if one of them changes. */
  private drawn: unknown[] = [];
  /** True if a layer was revealed while the picture was hidden. The picture scrolls to it once it is visible. */
  private owesScrolling = false;

  constructor(private readonly options: PictureOptions) {
    this.canvas = new Canvas({
      select: (layer) => this.choose(layer, "layer"),
      toggle: (group) => this.step(() => this.toggle(group)),
      move: (view) => this.update({ view }),
      resize: () => (this.owesScrolling ? this.scrollToSelected() : this.look()),
    });
    const search = searchField(
      (query) => (this.model && this.net ? matches(this.model, this.net.state, query) : []),
      ({ state, index }) => this.chooseIn(state, index),
    );
    const remedies = new Remedies(options.controls);
    this.toolbar = new Toolbar(search, remedies, {
      chooseState: ({ name }) => this.step(() => this.holding(this.canvas.anchor(this.selected), { state: name })),
      shade: (shading) => this.update({ shading }),
      showWhole: () => this.step(() => this.showWhole()),
      openAll: () => this.step(() => this.openAll()),
      zoomBy: (factor) => this.canvas.zoomBy(factor),
    });
    this.panel = new Panel(
      {
        chooseTab: (tab) => this.update(tab === "memory" || tab === "work" ? { tab, shading: tab } : { tab }),
        select: (layer, tab) => this.choose(layer, tab),
        follow: (finding) => this.follow(finding),
      },
      remedies,
    );
    this.element = tag("div", { class: "explorer" }, this.toolbar.element, this.canvas.element, this.panel.element);
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.querySelector("input")?.select();
    });
    this.address = options.keepsPlaceInUrl ? followAddress((place) => this.update(place)) : undefined;
  }

  show(model: Model): void {
    const isAnother = this.model && !isSameNet(this.model, model);
    const anchor = this.canvas.anchor(this.selected);
    this.model = model;
    if (isAnother) {
      this.net = undefined;
      this.update(START);
    } else if (this.place.view) this.holding(anchor, {});
    else this.update({});
  }

  reveal(layerName: string, line?: number, path?: string): void {
    const isMeant = (layer: { name: string; line: number }) => layer.name === layerName && layer.line === (line ?? layer.line);
    const states = [this.net?.state, ...(this.model?.states ?? [])];
    const state = states.find((state) => state?.layers.some(isMeant) && state.path === (path ?? state.path));
    if (!state) return;
    this.update({ state: state.name });
    const layer = this.net?.layers.find(isMeant);
    if (layer) this.select(layer, this.place.tab);
  }

  private get selected(): NetLayer | undefined {
    return this.net?.layers.find(({ id }) => id === this.place.layer);
  }

  private update(change: Partial<Place>): void {
    const place = (this.place = { ...this.place, ...change });
    const { model } = this;
    const state = model?.states.find(({ name }) => name === place.state) ?? model?.states[model.firstState];
    if (!model || !state) return;
    if (this.net?.state !== state) {
      const before = this.net;
      this.net = netOf(model, state);
      if (before?.state.name === state.name) place.toggled = carriedOver(place, before.root, this.net.root);
      this.toolbar.showNet(model, this.net);
    }
    const wanted = [this.net, place.isAllOpen, place.toggled.join("\n"), place.shading];
    if (wanted.some((value, at) => value !== this.drawn[at])) {
      this.drawn = wanted;
      this.canvas.draw(layOut(this.net, (group) => isOpenIn(place, group), sizeOf), place.shading);
    }
    this.canvas.mark(this.selected);
    this.panel.show(model, this.net, place.tab, this.selected);
    this.look();
    this.address?.replace(place);
  }

  private look(): void {
    this.canvas.look(this.place.view);
    this.toolbar.showView(this.canvas.view.zoom, this.place.shading);
  }

  /** Runs an action as one history step, which the Back button undoes. */
  private step(action: () => void): void {
    const before = this.place;
    action();
    this.address?.push(before, this.place);
  }

  /** Applies a change to the layout, and keeps `anchor` at the same position on the screen. */
  private holding(anchor: Placed | undefined, change: Partial<Place>): void {
    const { x, y, zoom } = this.canvas.view;
    this.update(change);
    const moved = anchor && this.canvas.placeOf(anchor.part.key);
    if (!anchor || !moved) return;
    const right = moved.left + moved.width / 2 - anchor.left - anchor.width / 2;
    this.update({ view: { x: x + right, y: y + moved.top - anchor.top, zoom } });
  }

  private toggle(group: Group): void {
    this.holding(this.canvas.placeOf(group.key), { toggled: toggling(this.place, [group]) });
    const placed = this.canvas.placeOf(group.key);
    if (placed) this.update({ view: placed.isOpen ? this.canvas.viewAcross(placed) : this.canvas.viewShowing(placed) });
  }

  private showWhole(): void {
    this.update({ isAllOpen: false, toggled: [] });
    this.update({ view: this.canvas.viewOfAll() });
  }

  private openAll(): void {
    const isAtStart = this.canvas.view.y <= 0;
    const change = { isAllOpen: true, toggled: [] };
    if (isAtStart) this.update({ ...change, view: null });
    else this.holding(this.canvas.anchor(this.selected), change);
  }

  /** Selects a finding's layer. The current state is kept if the finding applies to it. */
  private follow(finding: Finding): void {
    const places = (this.model?.states ?? []).flatMap((state, at) => {
      const index = finding.layers[at];
      return typeof index === "number" ? [{ state, index }] : [];
    });
    const target = places.find(({ state }) => state === this.net?.state) ?? places[0];
    if (target) this.chooseIn(target.state, target.index);
  }

  private chooseIn(state: NetState, index: number): void {
    this.step(() => {
      this.update({ state: state.name });
      const layer = this.net?.layers[index];
      if (layer) this.select(layer, "layer");
    });
    this.announce();
  }

  private choose(layer: NetLayer, tab: Tab): void {
    this.step(() => this.select(layer, tab));
    this.announce();
  }

  private announce(): void {
    if (!this.net || !this.selected) return;
    const { name, line, from } = this.selected;
    this.options.onSelect?.({ path: this.net.state.path, name, line, from });
  }

  private select(layer: NetLayer, tab: Tab | null): void {
    const isFolded = (group: Group) => group.kind !== "net" && !isOpenIn(this.place, group);
    const folded = lineage(layer.box).filter((part) => part.kind !== "box").filter(isFolded);
    const view = this.canvas.isVisible ? this.canvas.view : null;
    this.update({ layer: layer.id, tab, view, toggled: toggling(this.place, folded) });
    this.canvas.putCursor(layer.id);
    this.scrollToSelected();
  }

  private scrollToSelected(): void {
    // Measure again, because the panel may have just opened and made the canvas smaller.
    this.canvas.measure();
    this.owesScrolling = !this.canvas.isVisible;
    this.look();
    const target = this.selected && this.canvas.placeOf(this.selected.box.key);
    if (target && this.canvas.isVisible) this.update({ view: this.canvas.viewShowing(target) });
  }
}

/**
 * Returns true if two models share at least half the layer names of the smaller one. The smaller is used because a
 * syntax error can hide most layers.
 */
function isSameNet(first: Model, second: Model): boolean {
  const names = (model: Model) => new Set(model.states.flatMap((state) => state.layers.map(({ name }) => name)));
  const [before, now] = [names(first), names(second)];
  const shared = [...now].filter((name) => before.has(name)).length;
  return 2 * shared >= Math.min(before.size, now.size);
}
