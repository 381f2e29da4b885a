// The header's commands, which apply to all files: the examples, saved work, Download and Share.

import { button, byId, element } from "../dom";
import { reporting } from "../notice";
import { counted } from "../wording";
import { download } from "../work/download";
import { fragmentOf } from "../work/link";
import { forget, savedWorks, type WorkRecord } from "../work/saved";
import type { Keeping, Session } from "../work/session";

const KEEPING: Record<Keeping, string> = {
  untouched: "Nothing leaves your browser",
  saving: "Saving in this browser",
  saved: "Saved in this browser",
  failed: "Not saved: download your files",
};

export function showKeeping(keeping: Keeping): void {
  byId("keeping").textContent = KEEPING[keeping];
  byId("keeping").className = keeping;
}

export function markExample({ fragment }: Session): void {
  for (const link of byId("examples").querySelectorAll("a")) link.ariaCurrent = String(link.hash === fragment);
}

export function listenToHeader(session: Session): void {
  for (const opener of document.querySelectorAll<HTMLButtonElement>("[popovertarget]")) attachMenu(opener);
  byId("open").addEventListener(
    "click",
    reporting(() => listSaved(session)),
  );
  byId("download").onclick = reporting(() => download(session.work.files));
  byId("share").onclick = reporting(() => share(session));
}

function attachMenu(opener: HTMLButtonElement): void {
  const menu = opener.popoverTargetElement as HTMLElement;
  opener.addEventListener("click", () => {
    const { bottom, left } = opener.getBoundingClientRect();
    menu.style.setProperty("--top", `${bottom + 4}px`);
    menu.style.setProperty("--left", `${left}px`);
  });
  menu.addEventListener("click", (event) => (event.target as Element).closest(".item") && menu.hidePopover(), true);
}

async function listSaved(session: Session): Promise<void> {
  const row = (record: WorkRecord) => {
    const { id, active, paths, savedAt } = record;
    const when = new Date(savedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const open = button(active, "item", () => void session.openSaved(id));
    open.append(element("small", {}, `${counted(paths.length, "file")}, ${when}`));
    const remove = button(
      "Delete",
      "quiet",
      reporting(async () => {
        if (!confirm(`Delete ${active} of ${when} from this browser?`)) return;
        await forget(record);
        if (id === session.savedId) location.hash = "#new";
        await listSaved(session);
      }),
    );
    return element("li", {}, open, remove);
  };
  const records = await savedWorks();
  byId("saved-list").replaceChildren(...records.map(row));
  byId("saved").hidden = records.length === 0;
}

async function share({ work }: Session): Promise<void> {
  const link = new URL(await fragmentOf(work), location.href).href;
  const leftOut = work.files.filter((file) => typeof file.content !== "string");
  const field = byId<HTMLInputElement>("link");
  const copy = byId("copy-link");
  field.value = link;
  byId("link-omits").textContent =
    leftOut.length > 0
      ? `It leaves out ${counted(leftOut.length, "file")} that ${leftOut.length > 1 ? "are" : "is"} not UTF-8 text.`
      : "";
  byId("link-is-local").hidden = location.protocol !== "file:";
  copy.textContent = "Copy";
  copy.onclick = reporting(async () => {
    await navigator.clipboard.writeText(link);
    copy.textContent = "Copied";
  });
  byId<HTMLDialogElement>("share-dialog").showModal();
  field.select();
}
