// Shows the net's boxes. The canvas is a single tab stop, and the arrow keys move a cursor from box to box.

import { tag } from "../dom";
import type { Layout, Placed, Size } from "../layout/layout";
import type { Measure } from "../measures";
import { faultsOf } from "../net/net";
import { type Group, type NetLayer, type Part, lineage } from "../net/parts";
import type { View } from "../place";
import { followGestures } from "./gestures";
import { type Scene, drawScene } from "./scene";
import { least, step } from "./steps";
import { READABLE_ZOOM, across, confined, fitting, opening, panned, showing, zoomed } from "./views";

export const ZOOM_STEP = 1.25;
const MOVING_KEYS = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End"];
const NOTHING: Layout = { placed: [], wires: [], bounds: { left: 0, top: 0, width: 1, height: 1 } };

export interface CanvasActions {
  select(layer: NetLayer): void;
  toggle(group: Group): void;
  move(view: View): void;
  resize(): void;
}

export class Canvas {
  private readonly world = tag("div", { class: "world" });
  private readonly pins = tag("div", { class: "pins", "aria-hidden": "true" });
  readonly element = tag("div", { class: "canvas", tabindex: "0", role: "tree", "aria-label": "The net" }, this.world, this.pins);
  /** The current pan and zoom. */
  view: View = { x: 0, y: 0, zoom: 1 };
  private layout = NOTHING;
  private scene: Scene = drawScene(NOTHING, null);
  private screen: Size = { width: 0, height: 0 };
  /** The id of a layer in the box or group that the cursor is on. */
  private cursor: string | undefined;

  constructor(private readonly actions: CanvasActions) {
    followGestures(this.element, {
      pan: (right, down) => this.move(panned(this.view, right, down)),
      zoom: (factor, x, y) => {
        const { left, top, width } = this.element.getBoundingClientRect();
        this.move(zoomed(this.view, factor, x - left - width / 2, y - top));
      },
    });
    this.element.addEventListener("click", (event) => {
      const [target] = event.composedPath().flatMap((element) => this.scene.targets.get(element) ?? []);
      // Ignore the second click of a double click. The first has already opened the group, so the second would hit
      // something else.
      if (target && event.detail < 2) this.activate(target);
    });
    this.element.addEventListener("keydown", (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    });
    this.element.addEventListener("keyup", (event) => {
      if (event.key === "Tab" && !this.underCursor()) this.putCursor(this.firstInSight()?.part.layers[0]?.id);
    });
    // Show the cursor only while the user is using the keyboard.
    for (const type of ["keydown", "keyup", "pointerdown"]) {
      this.element.addEventListener(type, () => this.element.classList.toggle("keyed", type !== "pointerdown"));
    }
    new ResizeObserver(() => {
      this.measure();
      actions.resize();
    }).observe(this.element);
  }

  get isVisible(): boolean {
    return this.screen.height > 0;
  }

  measure(): void {
    this.screen = { width: this.element.clientWidth, height: this.element.clientHeight };
  }

  draw(layout: Layout, shading: Measure | null): void {
    this.layout = layout;
    this.scene = drawScene(layout, shading);
    this.world.classList.toggle("shaded", shading !== null);
    this.world.replaceChildren(...this.scene.elements);
    this.pins.replaceChildren(...this.scene.pins.map(({ element }) => element));
    this.putCursor(this.cursor);
  }

  /** Pans and zooms to `view`. Null selects the initial view. */
  look(view: View | null): void {
    const { bounds } = this.layout;
    this.view = view ? confined(view, bounds, this.screen) : opening(bounds, this.closed()[0], this.screen);
    const { x, y, zoom } = this.view;
    const [left, top] = [Math.round(this.screen.width / 2 - x * zoom), Math.round(-y * zoom)];
    this.world.style.transform = `translate(${left}px, ${top}px) scale(${zoom})`;
    this.pins.hidden = zoom >= READABLE_ZOOM;
    for (const { element, placed } of this.scene.pins) {
      const [right, middle] = [placed.left + placed.width, placed.top + placed.height / 2];
      element.style.left = `min(${left + right * zoom}px, 100% - 6em)`;
      element.style.top = `${top + middle * zoom}px`;
    }
  }

  mark(selected: NetLayer | undefined): void {
    for (const element of this.world.querySelectorAll("[aria-selected]")) element.removeAttribute("aria-selected");
    if (!selected) return;
    const holder = lineage(selected.box).map((part) => this.scene.elementOf.get(part)).find(Boolean);
    if (holder) holder.ariaSelected = "true";
    for (const element of holder?.querySelectorAll(".in-place") ?? []) {
      if (this.scene.targets.get(element) === selected) element.ariaSelected = "true";
    }
  }

  putCursor(id: string | undefined): void {
    this.cursor = id;
    this.world.querySelector(".cursor")?.classList.remove("cursor");
    const part = this.underCursor()?.part;
    const element = part && this.scene.elementOf.get(part);
    element?.classList.add("cursor");
    this.element.setAttribute("aria-activedescendant", element?.id ?? "");
  }

  placeOf(key: string): Placed | undefined {
    return this.layout.placed.find(({ part }) => part.key === key);
  }

  /** Returns the part that the user is looking at, which should stay in the same place when the layout changes. */
  anchor(selected: NetLayer | undefined): Placed | undefined {
    const { x, y, zoom } = this.view;
    const height = this.screen.height / zoom;
    const chosen = selected && this.placeOf(selected.box.key);
    if (chosen && chosen.top > y && chosen.top < y + height) return chosen;
    return least(this.closed(), ({ left, top, width }) => Math.hypot(left + width / 2 - x, top - y - height / 2));
  }

  viewOfAll(): View {
    return fitting(this.layout.bounds, this.screen);
  }

  viewShowing(target: Placed): View {
    return showing(this.view, target, this.screen);
  }

  viewAcross(frame: Placed): View {
    return across(this.view, frame, this.screen);
  }

  zoomBy(factor: number): void {
    // If the top of the net is visible, zoom around it so that it stays visible. Otherwise zoom around the centre.
    const down = this.view.y <= 0 ? -this.view.y * this.view.zoom : this.screen.height / 2;
    this.move(zoomed(this.view, factor, 0, down));
  }

  private move(view: View): void {
    this.actions.move(confined(view, this.layout.bounds, this.screen));
  }

  private closed(): Placed[] {
    return this.layout.placed.filter((placed) => !placed.isOpen);
  }

  private firstInSight(): Placed | undefined {
    return this.closed().find(({ top }) => top >= this.view.y);
  }

  private underCursor(): Placed | undefined {
    return this.closed().find(({ part }) => part.layers.some((layer) => layer.id === this.cursor));
  }

  private activate(target: NetLayer | Part): void {
    const faulty = "kind" in target && target.kind === "box" ? faultsOf(target)[0]?.layer : undefined;
    const layer = faulty ?? ("kind" in target ? target.layers[0] : target);
    this.putCursor(layer?.id);
    if ("kind" in target && target.kind !== "box") this.actions.toggle(target);
    else if (layer) this.actions.select(layer);
  }

  /** Handles a key press. Returns false if the canvas does not use this key. */
  private press(key: string): boolean {
    const current = this.underCursor();
    const around = current?.part.parent;
    if (MOVING_KEYS.includes(key)) {
      const next = step(key, current, this.closed()) ?? current ?? this.firstInSight();
      this.putCursor(next?.part.layers[0]?.id);
      if (next) this.move(this.viewShowing(next));
    } else if ((key === "Enter" || key === " ") && current) this.activate(current.part);
    else if (key === "Escape" && around?.parent) this.activate(around);
    else if (key === "+" || key === "=") this.zoomBy(ZOOM_STEP);
    else if (key === "-") this.zoomBy(1 / ZOOM_STEP);
    else return false;
    return true;
  }
}
