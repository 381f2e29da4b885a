// The row of files above the editor, and the commands that add, rename and remove a file.

import { byId, element } from "../dom";
import type { Editor } from "../editor/editor";
import { ownFiles } from "../work/examples";
import { addFiles } from "../work/receiving";
import type { Session } from "../work/session";
import { contentOf, isPlainPath, mainFile, unusedName } from "../work/work";

/** With more files than this, a menu replaces the tabs. */
const MOST_TABS = 4;

let shownPaths = "";

export function showFiles(session: Session): void {
  const { files, active } = session.work;
  const paths = files.map((file) => file.path);
  const row = byId("file-tabs");
  if (JSON.stringify(paths) !== shownPaths) {
    shownPaths = JSON.stringify(paths);
    const open = (path: string) => session.change({ active: path });
    const tab = (path: string) => element("button", { className: "tab", title: path, onclick: () => open(path) }, path);
    const options = paths.map((path) => new Option(path, path));
    const menu = element("select", { ariaLabel: "File", onchange: () => open(menu.value) }, ...options);
    // Always add the menu, because on a phone the style sheet shows it instead of the tabs.
    row.replaceChildren(...(paths.length <= MOST_TABS ? paths.map(tab) : []), menu);
  }
  for (const tab of row.querySelectorAll("button")) tab.ariaCurrent = String(tab.textContent === active);
  row.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest", inline: "nearest" });
  for (const menu of row.querySelectorAll("select")) menu.value = active;
  byId<HTMLButtonElement>("remove-file").disabled = files.length === 1;
}

export function listenToFileCommands(session: Session, editor: Editor): void {
  // When the dialog closes, the focus would return to a menu item that is now hidden, so focus the editor instead.
  byId("name-dialog").addEventListener("close", () => editor.focus());
  byId("new-file").onclick = () => {
    const suggestion = unusedName({ files: ownFiles(session.work), settings: {} }, "solver", "prototxt");
    askName(session, "Name of the new file", suggestion, (path) =>
      addFiles(session, { files: [{ path, content: "" }], isFolder: false }),
    );
  };
  byId("rename-file").onclick = () => {
    const { files, active, settings } = session.work;
    askName(session, "New name", active, (path) => {
      const renamed = (old: string | undefined) => (old === active ? path : old);
      editor.rename(active, path);
      session.change({
        files: files.map((file) => (file.path === active ? { ...file, path } : file)),
        settings: { ...settings, weights: renamed(settings.weights), triageModel: renamed(settings.triageModel) },
        active: path,
      });
    });
  };
  byId("remove-file").onclick = () => {
    const { active } = session.work;
    if (!confirm(`Remove ${active} from this page? Changes that you have not downloaded are lost.`)) return;
    const files = session.work.files.filter((file) => file.path !== active);
    session.change({ files, active: mainFile(files) });
    editor.focus();
  };
}

function askName(session: Session, question: string, suggestion: string, onName: (path: string) => void): void {
  const dialog = byId<HTMLDialogElement>("name-dialog");
  const field = byId<HTMLInputElement>("name");
  const validate = () => {
    const isTaken = field.value !== suggestion && contentOf(session.work, field.value) !== undefined;
    field.setCustomValidity(
      isTaken
        ? "Another file has this name."
        : isPlainPath(field.value)
          ? ""
          : "Give a name such as models/deploy.prototxt.",
    );
  };
  byId("name-question").textContent = question;
  field.value = suggestion;
  field.oninput = validate;
  validate();
  byId("name-cancel").onclick = () => dialog.close();
  dialog.onsubmit = () => onName(field.value);
  dialog.showModal();
  field.select();
}
