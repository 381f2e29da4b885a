// Shows each top's shape next to it in the editor.

import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import type { TopShape } from "../../engine/api";
import { element } from "../dom";

class ShapeWidget extends WidgetType {
  constructor(readonly label: string) {
    super();
  }

  eq(other: ShapeWidget): boolean {
    return other.label === this.label;
  }

  toDOM(): HTMLElement {
    return element("span", { className: "top-shape" }, this.label);
  }
}

export const setShapes = StateEffect.define<TopShape[]>();

export const shapes = StateField.define({
  create: () => Decoration.none,
  update(shown, transaction) {
    const given = transaction.effects.find((effect) => effect.is(setShapes));
    if (!given) return shown.map(transaction.changes);
    const widget = ({ at, label }: TopShape) =>
      Decoration.widget({ widget: new ShapeWidget(label), side: 1 }).range(at);
    return Decoration.set(given.value.map(widget), true);
  },
  provide: (field) => EditorView.decorations.from(field),
});
