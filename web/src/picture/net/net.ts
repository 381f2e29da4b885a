// One state of a model, ready to be laid out.

import type { Finding, Model, NetState } from "../data";
import { withBlocks } from "./blocks";
import { intoBoxes } from "./boxes";
import { type Box, type Group, type NetLayer, type Part, group } from "./parts";
import { withStages } from "./stages";
import { markSides } from "./trunk";

/** A net with at most this many boxes is drawn without any folded groups. */
const MOST_UNFOLDED = 20;

export interface Net {
  state: NetState;
  layers: NetLayer[];
  boxes: Box[];
  root: Group;
}

export function netOf(model: Model, state: NetState): Net {
  const { layers, boxes } = intoBoxes(state.layers);
  const index = model.states.indexOf(state);
  for (const finding of model.findings) layers[finding.layers[index] ?? -1]?.findings.push(finding);
  const isSmall = boxes.length <= MOST_UNFOLDED;
  if (isSmall) markSides(boxes);
  return { state, layers, boxes, root: group("net", isSmall ? boxes : withStages(withBlocks(boxes)), "") };
}

export interface Fault {
  layer: NetLayer;
  finding: Finding;
}

/** Returns the errors and then the warnings of the layers in a part. */
export function faultsOf(part: Part): Fault[] {
  const all = part.layers.flatMap((layer) => layer.findings.map((finding) => ({ layer, finding })));
  return ["error", "warning"].flatMap((severity) => all.filter(({ finding }) => finding.severity === severity));
}
