// Helpers that build DOM elements. Strings are always added as text, never as HTML.

export type Content = Node | string | null;

export function tag<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  attributes: Record<string, string> = {},
  ...content: Content[]
): HTMLElementTagNameMap[Name] {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  fill(element, content);
  return element;
}

export function fill(element: Element, content: Content[]): void {
  element.replaceChildren(...content.filter((child) => child !== null));
}

export function button(attributes: Record<string, string>, onClick: () => void, ...content: Content[]): HTMLButtonElement {
  const element = tag("button", { type: "button", ...attributes }, ...content);
  element.addEventListener("click", onClick);
  return element;
}

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/** Makes the buttons in an element a single tab stop. The arrow keys move between them. */
export function oneTabStop<Parent extends HTMLElement>(parent: Parent): Parent {
  const buttons = [...parent.querySelectorAll("button")];
  const stopAt = (stop: EventTarget | null | undefined) => {
    for (const other of buttons) other.tabIndex = other === stop ? 0 : -1;
  };
  stopAt(buttons.find((candidate) => candidate.ariaPressed === "true") ?? buttons[0]);
  parent.addEventListener("focusin", (event) => stopAt(event.target));
  parent.addEventListener("keydown", (event) => {
    const step = STEPS[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    buttons[buttons.findIndex((candidate) => candidate === event.target) + step]?.focus();
  });
  return parent;
}

/** Replaces an element's content, and keeps the focus on the button at the same index. */
export function refill(element: HTMLElement, content: Content[]): void {
  const focused = [...element.querySelectorAll("button")].findIndex((candidate) => candidate.matches(":focus"));
  fill(element, content);
  element.querySelectorAll("button")[focused]?.focus();
}
