import solver from "../../../../samples/classifier/solver.prototxt" with { type: "text" };
import classifier from "../../../../samples/classifier/train_val.prototxt" with { type: "text" };
import batch from "../../../../samples/faulty/batch_too_large.prototxt" with { type: "text" };
import inPlace from "../../../../samples/faulty/in_place_deconvolution.prototxt" with { type: "text" };
import threshold from "../../../../samples/faulty/ssd_high_threshold.prototxt" with { type: "text" };
import type { Settings } from "../../engine/api";
import { mainFile, type Work } from "./work";

function example(texts: Record<string, string>, settings: Settings = {}): Work {
  const files = Object.entries(texts).map(([path, content]) => ({ path, content }));
  return { files, settings, active: mainFile(files) };
}

export const FIRST_EXAMPLE = "#in-place";

/** By the fragment that opens each. */
export const EXAMPLES = new Map([
  [FIRST_EXAMPLE, example({ "in_place_deconvolution.prototxt": inPlace })],
  ["#batch", example({ "batch_too_large.prototxt": batch }, { vram: "2GiB" })],
  ["#threshold", example({ "ssd_high_threshold.prototxt": threshold })],
  ["#classifier", example({ "train_val.prototxt": classifier, "solver.prototxt": solver })],
  ["#new", example({ "net.prototxt": "" })],
]);
