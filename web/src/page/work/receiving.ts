// Puts what is chosen, dropped or pasted into the open work, or into a new one.

import { byId } from "../dom";
import { complain, tell } from "../notice";
import { readChosen, readTransferred, type Received } from "./reading";
import type { Session } from "./session";
import { contentOf, mainFile, unusedName } from "./work";

const GLOG_LINE = /^[IWEF]\d{4,8} \d\d:\d\d:\d\d/m;
const SOLVER_FIELD = /^[ \t]*(base_lr|lr_policy)[ \t]*:/m;

export function receiveFiles(session: Session, isAllSelected: () => boolean): void {
  const start = ({ files }: Received) => session.start({ files, settings: {}, active: mainFile(files) });

  function add(received: Received): void {
    if (session.isExample || received.isFolder) return start(received);
    const { work } = session;
    const paths = new Set(received.files.map((file) => file.path));
    const kept = work.files.filter((file) => !paths.has(file.path));
    const main = mainFile(received.files);
    const active = typeof contentOf({ ...work, ...received }, main) === "string" ? main : work.active;
    const files = [...kept, ...received.files];
    if (kept.length === work.files.length) return session.change({ files, active });
    session.start({ ...work, files, active });
    tell("A file of the same name was replaced. The browser's Back button leads to the earlier version.");
  }

  for (const [id, take] of [
    ["open-files", start],
    ["open-folder", start],
    ["add-files", add],
  ] as const) {
    const input = byId<HTMLInputElement>(`${id}-input`);
    byId(id).addEventListener("click", () => input.click());
    input.onchange = () => {
      readChosen([...(input.files ?? [])])
        .then(take)
        .catch(complain);
      input.value = "";
    };
  }

  // These listeners capture, and so come before the editor's.
  const onFileDrag = (type: "dragover" | "dragleave" | "drop") => (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    byId("drop-zone").hidden = type !== "dragover";
    if (type === "drop") readTransferred(event.dataTransfer).then(add).catch(complain);
  };
  for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onFileDrag(type), true);

  /** Null if the text is an edit of the open file. */
  function nameOfPasted(text: string, isInEditor: boolean): string | null {
    const { work } = session;
    const open = contentOf(work, work.active);
    const isLog = GLOG_LINE.test(text);
    const isLogOpen = typeof open === "string" && (open === "" || GLOG_LINE.test(open));
    const isOwnFile = !isInEditor || (session.isExample && isAllSelected()) || (isLog && !isLogOpen);
    if (!isOwnFile || text.trim() === "") return null;
    const others = session.isExample ? { ...work, files: [] } : work;
    return isLog
      ? unusedName(others, "train", "log")
      : unusedName(others, SOLVER_FIELD.test(text) ? "solver" : "net", "prototxt");
  }

  function onPaste(event: ClipboardEvent): void {
    const clipboard = event.clipboardData;
    // The picture's search field is in a shadow tree, which `event.target` does not enter.
    if (!clipboard || event.composedPath()[0] instanceof HTMLInputElement) return;
    const content = clipboard.getData("text/plain");
    const path = nameOfPasted(content, document.activeElement?.closest(".cm-editor") != null);
    if (clipboard.files.length > 0) readTransferred(clipboard).then(add).catch(complain);
    else if (path) add({ files: [{ path, content }], isFolder: false });
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("paste", onPaste, true);
}
