// Adds chosen, dropped or pasted files to the open project, or starts a new project with them.

import { byId } from "../dom";
import { complain, tell } from "../notice";
import { readable } from "./encoding";
import { lastingSettings, ownFiles } from "./examples";
import { type Destination, isOwnFile, kindOf } from "./pasting";
import { readChosen, readTransferred, type Received } from "./reading";
import type { Session } from "./session";
import { isWeights, mainFile, unusedName } from "./work";

const NAMES = {
  net: ["net", "prototxt"],
  solver: ["solver", "prototxt"],
  "label map": ["labelmap", "prototxt"],
  log: ["train", "log"],
} as const;
const WAY_BACK = "are still saved: use Open, or the browser's Back button.";

/** Adds files to the open project. If an example is open, they replace it. A whole folder starts a new project. */
export function addFiles(session: Session, { files: added, isFolder }: Received): void {
  const { work } = session;
  const own = isFolder ? [] : ownFiles(work);
  const kept = own.filter(({ path }) => !added.some((file) => file.path === path));
  const main = mainFile(added);
  const isShown = own.length === 0 || added.some(({ path, content }) => path === main && readable(content) !== null);
  const settings = own.length === 0 ? lastingSettings(work) : { ...work.settings };
  const [weights, ...others] = added.filter(({ path }) => isWeights(path));
  if (weights && others.length === 0 && !isFolder) settings.weights = weights.path;
  const next = { files: [...kept, ...added], active: isShown ? main : work.active, settings, example: undefined };
  if (kept.length === work.files.length) return session.change(next);
  const wasSaved = session.savedId !== undefined;
  session.start(next);
  if (kept.length < own.length) tell(`A file of the same name was replaced. Your earlier files ${WAY_BACK}`);
  else if (wasSaved) tell(`The files that were open ${WAY_BACK}`);
}

/** Listens for chosen, dropped and pasted files. `destination` returns the editor's current state. */
export function receiveFiles(session: Session, destination: () => Omit<Destination, "isExample">): void {
  const add = (received: Received) => addFiles(session, received);

  for (const id of ["open-files", "open-folder", "add-files"]) {
    const input = byId<HTMLInputElement>(id === "open-folder" ? "folder-input" : "files-input");
    byId(id).addEventListener("click", () => input.click());
    input.onchange = () => {
      readChosen([...(input.files ?? [])])
        .then(add)
        .catch(complain);
      input.value = "";
    };
  }

  // These listeners use the capture phase, so that they run before the editor's listeners.
  const onFileDrag = (type: "dragover" | "dragleave" | "drop") => (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    byId("drop-zone").hidden = type !== "dragover";
    if (type === "drop") readTransferred(event.dataTransfer).then(add).catch(complain);
  };
  for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onFileDrag(type), true);

  /** Adds pasted text as a new file. Returns false if the text is an edit, which the editor then handles. */
  function takeText(content: string): boolean {
    const files = ownFiles(session.work);
    const isExample = !files.some(({ path }) => path === session.work.active);
    const isInEditor = document.activeElement?.closest(".cm-editor") != null;
    if (isInEditor && !isOwnFile(content, { ...destination(), isExample })) return false;
    const [stem, extension] = NAMES[kindOf(content)];
    add({ files: [{ path: unusedName({ files, settings: {} }, stem, extension), content }], isFolder: false });
    return true;
  }

  function onPaste(event: ClipboardEvent): void {
    const clipboard = event.clipboardData;
    // Use `composedPath`, because `event.target` does not reach the picture's search field inside its shadow tree.
    if (!clipboard || event.composedPath()[0] instanceof HTMLInputElement) return;
    const text = clipboard.getData("text/plain");
    // Ignore images, because office programs also put an image of the copied text on the clipboard.
    const hasFiles = [...clipboard.files].some((file) => !file.type.startsWith("image/"));
    if (hasFiles) readTransferred(clipboard).then(add).catch(complain);
    else if (text.trim() === "" && clipboard.files.length > 0) complain("caffelint cannot read a picture. Copy the text itself.");
    else if (text.trim() === "" || !takeText(text)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("paste", onPaste, true);
}
