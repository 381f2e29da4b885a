// The row of files above the editor, and the commands that add, rename and remove one.

import { button, byId, element } from "../dom";
import type { Session } from "../work/session";
import { contentOf, isPlainPath, mainFile, unusedName } from "../work/work";

/** More files go in a menu. */
const MOST_TABS = 4;

let shownPaths = "";

export function showFiles(session: Session): void {
  const { files, active } = session.work;
  const paths = files.map((file) => file.path);
  const row = byId("file-tabs");
  if (JSON.stringify(paths) !== shownPaths) {
    shownPaths = JSON.stringify(paths);
    const open = (path: string) => session.change({ active: path });
    if (paths.length <= MOST_TABS)
      row.replaceChildren(
        ...paths.map((path) =>
          Object.assign(
            button(path, "tab", () => open(path)),
            { title: path },
          ),
        ),
      );
    else {
      const menu = element(
        "select",
        { ariaLabel: "File", onchange: () => open(menu.value) },
        ...paths.map((path) => new Option(path, path)),
      );
      row.replaceChildren(menu);
    }
  }
  for (const tab of row.querySelectorAll("button")) tab.ariaCurrent = String(tab.textContent === active);
  for (const menu of row.querySelectorAll("select")) menu.value = active;
  byId<HTMLButtonElement>("remove-file").disabled = files.length === 1;
}

export function listenToFileCommands(session: Session): void {
  byId("new-file").onclick = () =>
    askName(session, "Name of the new file", unusedName(session.work, "solver", "prototxt"), (path) =>
      session.change({ files: [...session.work.files, { path, content: "" }], active: path }),
    );
  byId("rename-file").onclick = () => {
    const { files, active } = session.work;
    askName(session, "New name", active, (path) =>
      session.change({ files: files.map((file) => (file.path === active ? { ...file, path } : file)), active: path }),
    );
  };
  byId("remove-file").onclick = () => {
    const { active } = session.work;
    if (!confirm(`Remove ${active} from this page? Changes that you have not downloaded are lost.`)) return;
    const files = session.work.files.filter((file) => file.path !== active);
    session.change({ files, active: mainFile(files) });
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
