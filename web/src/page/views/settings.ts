// The controls for the settings. Each setting in use is also shown as a small label that is visible from every tab.

import type { Checked, Choices, Settings } from "../../engine/api";
import type { Outcome } from "../checker";
import { button, byId } from "../dom";
import { readShapes } from "../shapes";
import { capitalised } from "../wording";
import type { Session } from "../work/session";

/** The batch sizes that the slider offers. */
const BATCHES = [1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 384, 512, 768, 1024];

const CARD_MENUS = ["gpu", "triage-gpu"];

const select = (id: string) => byId<HTMLSelectElement>(id);
const input = (id: string) => byId<HTMLInputElement>(id);

export function offerChoices({ cards, cudas, targets, version }: Choices): void {
  for (const id of CARD_MENUS)
    select(id).append(...cards.map((card) => new Option(`${card.name} (${Math.round(card.bytes / 2 ** 30)} GB)`, card.id)));
  select("cuda").append(...cudas.map((cuda) => new Option(cuda, cuda)));
  select("target").append(...targets.map((target) => new Option(target, target)));
  byId("version").textContent = `caffelint ${version}.`;
}

export function listenToSettings(session: Session, lastChecked: () => Checked | null): void {
  const on = (id: string, type: string, read: (value: string | undefined) => Settings) =>
    byId(id).addEventListener(type, () => session.set(read(input(id).value.trim() || undefined)));
  // Choosing a card clears `vram`, which would otherwise override the new card's memory size.
  for (const id of CARD_MENUS) on(id, "change", (gpu) => ({ gpu, vram: undefined }));
  on("vram", "change", (vram) => ({ vram }));
  on("cuda", "change", (cuda) => ({ cuda }));
  on("mode", "change", (mode) => ({ mode: mode as Settings["mode"] }));
  on("target", "change", (target) => ({ targets: target ? [target] : undefined }));
  on("shapes", "change", (shapes) => ({ shapes: shapes ? readShapes(shapes, lastChecked()) : undefined }));
  on("weights", "change", () => ({ weights: select("weights").value }));
  on("triage-model", "change", () => ({ triageModel: select("triage-model").value }));
  on("from-scratch", "change", () => ({ fromScratch: input("from-scratch").checked || undefined }));
  on("batch-slider", "input", (stop) => ({ batchSize: BATCHES[Number(stop)] }));
  on("batch", "change", (batch) => ({ batchSize: batch ? Math.round(Number(batch)) : undefined }));
}

let shown: Settings | null = null;

/** Shows the settings in their controls. Pass `again` to force an update after the menus have been filled. */
export function showSettings(session: Session, again = false): void {
  const { settings } = session.work;
  if (settings === shown && !again) return;
  shown = settings;
  const { gpu, vram, cuda, mode, targets, shapes, fromScratch, batchSize } = settings;
  const values = {
    gpu,
    "triage-gpu": gpu,
    vram,
    cuda,
    mode,
    target: targets?.[0],
    shapes: shapes?.join(" "),
    batch: batchSize?.toString(),
  };
  for (const [id, value] of Object.entries(values)) input(id).value = value ?? "";
  input("from-scratch").checked = fromScratch ?? false;
  if (batchSize !== undefined) showBatch(batchSize);

  const labels: Partial<Record<keyof Settings, string | false>> = {
    gpu: gpu && (select("gpu").selectedOptions[0]?.text ?? gpu),
    vram: vram && `card of ${vram}`,
    cuda: cuda && `CUDA ${cuda}`,
    batchSize: batchSize !== undefined && `trial batch size ${batchSize}`,
    mode,
    shapes: shapes?.join(" "),
    fromScratch: fromScratch && "from scratch",
    targets: targets && targets.join() !== select("target").value && targets.join(", "),
  };
  const chips = Object.entries(labels).flatMap(([name, label]) => {
    if (!label) return [];
    const chip = button(label, "chip", () => session.set({ [name]: undefined }));
    chip.title = "Remove this setting";
    return [chip];
  });
  byId("chips").replaceChildren(...chips);
}

/** Shows the batch size and weights that the engine actually used, and each setting's error next to its field. */
export function showSettingsInUse(outcome: Outcome): void {
  const checked = "checked" in outcome ? outcome.checked : null;
  showBatch(outcome.work.settings.batchSize ?? checked?.memory?.batchSize ?? null);
  for (const [id, flag] of [["shapes", "shape"], ["vram", "vram"], ["batch", "batch-size"]] as const) {
    const own = "failure" in outcome && outcome.flag === flag ? [outcome.failure] : [];
    const problems = id === "shapes" ? [...own, ...(checked?.shapeProblems ?? [])] : own;
    byId(`${id}-problem`).textContent = problems.map(capitalised).join(" ");
    input(id).ariaInvalid = String(problems.length > 0);
  }
  if (!checked) return;
  const { choices, used } = checked.weights;
  select("weights").replaceChildren(
    new Option("No weights", ""),
    ...choices.map((path) => new Option(path, path, false, path === used)),
  );
  select("weights").hidden = choices.length === 0 || (checked.kind !== "net" && checked.kind !== "solver");
}

/** Shows the current batch size, which is the file's unless the user has set one. */
function showBatch(batch: number | null): void {
  const slider = input("batch-slider");
  slider.max = String(BATCHES.length - 1);
  slider.value = String(BATCHES.findLastIndex((stop) => stop <= (batch ?? 1)));
  slider.ariaValueText = input("batch").placeholder = String(batch ?? "");
}
