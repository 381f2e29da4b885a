import solver from "../../../../samples/classifier/solver.prototxt" with { type: "text" };
import classifier from "../../../../samples/classifier/train_val.prototxt" with { type: "text" };
import batch from "../../../../samples/faulty/batch_too_large.prototxt" with { type: "text" };
import inPlace from "../../../../samples/faulty/in_place_deconvolution.prototxt" with { type: "text" };
import threshold from "../../../../samples/faulty/ssd_high_threshold.prototxt" with { type: "text" };
import type { ProjectFile, Settings } from "../../engine/api";
import { mainFile, type Work } from "./work";

function example(texts: Record<string, string>, settings: Settings = {}): Work {
  const files = Object.entries(texts).map(([path, content]) => ({ path, content }));
  return { files, settings, active: mainFile(files) };
}

export const FIRST_EXAMPLE = "#in-place";

/** The examples, keyed by the URL fragment that opens each. */
export const EXAMPLES = new Map([
  [FIRST_EXAMPLE, example({ "in_place_deconvolution.prototxt": inPlace })],
  ["#batch", example({ "batch_too_large.prototxt": batch }, { vram: "2GiB" })],
  ["#threshold", example({ "ssd_high_threshold.prototxt": threshold })],
  ["#classifier", example({ "train_val.prototxt": classifier, "solver.prototxt": solver })],
  ["#new", example({ "net.prototxt": "" })],
]);

/** Returns the user's own files. An example's file counts only if most of its text has been replaced. */
export function ownFiles({ files, example }: Work): ProjectFile[] {
  const originals = EXAMPLES.get(example ?? "")?.files ?? [];
  return files.filter((file) => !originals.some((original) => resembles(file.content, original.content as string)));
}

/** Returns the settings that describe the user's machine, which are kept when another model is opened. */
export function lastingSettings({ settings, example }: Work): Settings {
  const { gpu, cuda, vram, targets } = settings;
  return { gpu, cuda, targets, vram: vram === EXAMPLES.get(example ?? "")?.settings.vram ? undefined : vram };
}

function resembles(content: ProjectFile["content"], original: string): boolean {
  if (typeof content !== "string" || original === "") return content === original;
  const linesOf = (text: string) => new Set(text.split("\n").map((line) => line.trim()));
  const [now, before] = [linesOf(content), [...linesOf(original)]];
  return before.filter((line) => now.has(line)).length > before.length / 2;
}
