// Converts dragging, pinching and the mouse wheel to pans and zooms.

/** A press that moves fewer pixels than this counts as a click. */
const SHORTEST_DRAG = 4;
const PIXELS_PER_LINE = 32;
const WHEEL_PIXELS_TO_DOUBLE = 300;

export interface Gestures {
  pan(right: number, down: number): void;
  /** Zooms around the point (x, y), in window coordinates. */
  zoom(factor: number, x: number, y: number): void;
}

export function followGestures(element: HTMLElement, gestures: Gestures): void {
  const pointers = new Map<number, PointerEvent>();
  const distance = (first: PointerEvent, second: PointerEvent) =>
    Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);

  element.addEventListener("pointerdown", (event) => {
    if (event.button === 0) pointers.set(event.pointerId, event);
  });
  for (const type of ["pointerup", "pointercancel", "pointerleave"] as const) {
    element.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  element.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || (!element.hasPointerCapture(event.pointerId) && distance(last, event) < SHORTEST_DRAG)) return;
    // Capture the pointer, so that the click at the end of a drag goes to the canvas and not to a box.
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (!other) gestures.pan(last.clientX - event.clientX, last.clientY - event.clientY);
    else if (distance(last, other) > 0) {
      gestures.zoom(distance(event, other) / distance(last, other), other.clientX, other.clientY);
    }
  });
  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
      const [right, down] = [event.deltaX * unit, event.deltaY * unit];
      if (event.ctrlKey || event.metaKey) gestures.zoom(2 ** (-down / WHEEL_PIXELS_TO_DOUBLE), event.clientX, event.clientY);
      else if (event.shiftKey) gestures.pan(right + down, 0);
      else gestures.pan(right, down);
    },
    { passive: false },
  );
}
