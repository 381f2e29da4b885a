import { byId } from "./dom";
import { capitalised, reasonOf } from "./wording";

const SHOWN_FOR_MS = 6000;
const notice = byId("notice");
let timer = 0;

byId("notice-close").onclick = () => (notice.hidden = true);

function show(text: string, className: string): void {
  clearTimeout(timer);
  notice.className = className;
  notice.hidden = false;
  byId("notice-text").textContent = capitalised(text);
}

export function tell(text: string): void {
  show(text, "");
  timer = window.setTimeout(() => (notice.hidden = true), SHOWN_FOR_MS);
}

/** Shows an error until the user closes it or changes something. */
export function complain(error: unknown): void {
  show(reasonOf(error), "error");
}

export function clearError(): void {
  if (notice.className === "error") notice.hidden = true;
}

/** Shows a storage error until the user closes it. Pass null to hide it when saving works again. */
export function complainOfStorage(text: string | null): void {
  if (text !== null) show(text, "error storage");
  else if (notice.classList.contains("storage")) notice.hidden = true;
}

/**
 * Wraps a command so that its errors are shown. A page opened from disk gets no "unhandledrejection" event, so a global
 * handler would not work.
 */
export function reporting(command: () => unknown): () => void {
  return () => void (async () => command())().catch(complain);
}
