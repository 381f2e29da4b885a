// The dialog that exports the open net to ONNX. It shows how to run the exported file, or why the export failed.

import type { Engine } from "../../engine/api";
import { byId, element, prose } from "../dom";
import { reporting } from "../notice";
import { capitalised, reasonOf } from "../wording";
import { download } from "../work/download";
import type { Session } from "../work/session";
import { type Actions, findingRow, gathered } from "./finding-rows";

export function listenToExport(engine: Engine, session: Session, actions: Actions): void {
  const dialog = byId<HTMLDialogElement>("export-dialog");
  const start = byId<HTMLButtonElement>("export-start");
  const result = byId("export-result");
  const say = (text: string, ...rest: (Node | false)[]) =>
    result.replaceChildren(element("p", {}, ...prose(text)), ...rest.filter((part) => part !== false));
  // Close the dialog when a finding's button is clicked, because the button leads to the editor or a field behind the
  // dialog.
  result.addEventListener("click", ({ target }) => (target as Element).closest("button") && dialog.close(), true);

  async function run(): Promise<void> {
    const { work } = session;
    const dynamic = byId<HTMLInputElement>("export-dynamic").checked;
    const { name, file, findings, report } = await engine.export({ ...work, dynamic });
    if (file) download([{ path: name, content: file }]);
    const rows = gathered(findings).map((group) => findingRow(group, group[0].path !== work.active, actions));
    say(
      file ? `Downloaded ${name}.` : "Nothing was exported, because of these errors.",
      rows.length > 0 && element("ul", { className: "findings" }, ...rows),
      report !== "" && element("pre", {}, report),
    );
  }

  byId("export").onclick = () => {
    byId("export-title").textContent = `Export ${session.work.active} to ONNX`;
    result.replaceChildren();
    dialog.showModal();
    start.focus();
  };
  start.onclick = reporting(async () => {
    start.disabled = true;
    say("Exporting…");
    await run().catch((error: unknown) => say(`${capitalised(reasonOf(error))}.`));
    start.disabled = false;
  });
}
