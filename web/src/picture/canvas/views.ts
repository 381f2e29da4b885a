// The arithmetic of panning and zooming. `screen` is the canvas's size.

import type { Rectangle, Size } from "../layout/layout";
import type { View } from "../place";

/** Below this zoom level, the text in a box is hard to read. */
export const READABLE_ZOOM = 0.7;
const SMALLEST_ZOOM = 0.005;
const LARGEST_ZOOM = 3;
const MARGIN = 22;

export function fitting(bounds: Rectangle, screen: Size): View {
  const zoom = within(Math.min(screen.width / bounds.width, screen.height / bounds.height), SMALLEST_ZOOM, 1);
  return { x: bounds.left + bounds.width / 2, y: bounds.top, zoom };
}

/**
 * Returns the initial view: the whole net if its text is readable at that zoom, and otherwise the top of the net at
 * full size.
 */
export function opening(bounds: Rectangle, first: Rectangle | undefined, screen: Size): View {
  const whole = fitting(bounds, screen);
  if (whole.zoom >= READABLE_ZOOM || !first) return whole;
  const x = bounds.width <= screen.width ? whole.x : first.left + first.width / 2;
  return { x, y: first.top - MARGIN, zoom: 1 };
}

/**
 * Returns a view that shows `target`. It pans only along the axes where the target is off screen, and zooms in only if
 * the text is unreadable.
 */
export function showing(view: View, target: Rectangle, screen: Size): View {
  const isReadable = view.zoom >= READABLE_ZOOM;
  const zoom = isReadable ? view.zoom : 1;
  const [width, height] = [screen.width / zoom, screen.height / zoom];
  const middle = target.left + target.width / 2;
  const keepsX = isReadable && Math.abs(middle - view.x) + target.width / 2 <= width / 2;
  const keepsY = isReadable && target.top >= view.y && target.top + target.height <= view.y + height;
  return {
    x: keepsX ? view.x : middle,
    y: keepsY ? view.y : Math.max(0, target.top - Math.max(0, height - target.height) / 2),
    zoom,
  };
}

/**
 * Returns a view of a frame that was just opened. It shows the first rows, and as much of the width from the left as
 * stays readable.
 */
export function across(view: View, frame: Rectangle, screen: Size): View {
  const middle = frame.left + frame.width / 2;
  const isAcross = Math.abs(middle - view.x) + frame.width / 2 <= screen.width / view.zoom / 2;
  const zoom = isAcross ? view.zoom : Math.min(view.zoom, Math.max(READABLE_ZOOM, screen.width / (frame.width + MARGIN)));
  const x = isAcross ? view.x : Math.min(middle, frame.left - MARGIN / 2 + screen.width / zoom / 2);
  const lowest = screen.height - Math.min(screen.height / 2, (frame.height + MARGIN) * zoom);
  return { x, y: frame.top - Math.min(lowest, (frame.top - view.y) * view.zoom) / zoom, zoom };
}

export function panned(view: View, right: number, down: number): View {
  return { ...view, x: view.x + right / view.zoom, y: view.y + down / view.zoom };
}

/** Zooms around a fixed point, which is `right` pixels from the canvas's centre and `down` pixels from its top. */
export function zoomed(view: View, factor: number, right: number, down: number): View {
  const zoom = within(view.zoom * factor, SMALLEST_ZOOM, LARGEST_ZOOM);
  return panned({ ...panned(view, right, down), zoom }, -right, -down);
}

/** Limits a view so that the net cannot be panned off the screen. */
export function confined(view: View, bounds: Rectangle, screen: Size): View {
  const half = screen.height / 2 / view.zoom;
  return {
    x: within(view.x, bounds.left, bounds.left + bounds.width),
    y: within(view.y, -half, Math.max(0, bounds.height - half)),
    zoom: view.zoom,
  };
}

function within(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
