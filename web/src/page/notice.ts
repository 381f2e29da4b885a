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

/** It stays until it is closed, or the user changes something. */
export function complain(error: unknown): void {
  show(reasonOf(error), "error");
}

export function clearError(): void {
  if (notice.className === "error") notice.hidden = true;
}

/** It stays until it is closed, or until null says that saving works again. */
export function complainOfStorage(text: string | null): void {
  if (text !== null) show(text, "error storage");
  else if (notice.classList.contains("storage")) notice.hidden = true;
}

/** Shows what a command throws. A page that is opened from the disk gets no "unhandledrejection" event to do that. */
export function reporting(command: () => unknown): () => void {
  return () => void (async () => command())().catch(complain);
}
