// Links a state's layers to each other, and puts each into a box.

import type { Layer } from "../data";
import { type Box, type NetLayer, isHeavy } from "./parts";

const MOST_IN_A_BOX = 6;
/** A line from a data layer is drawn only if it passes at most this many boxes. */
const LONGEST_DATA_LINE = 8;

export function intoBoxes(source: Layer[]): { layers: NetLayer[]; boxes: Box[] } {
  const layers: NetLayer[] = [];
  const boxes: Box[] = [];
  const countsByName = new Map<string, number>();
  const feeding = new Set<Box>();

  function openBox(head: Layer, id: string): Box {
    const box: Box = {
      kind: "box",
      key: `box:${id}`,
      title: head.name || "(no name)",
      layers: [],
      parent: null,
      isSide: false,
      index: boxes.length,
      head,
      feeders: [],
      farInputs: [],
    };
    const inputs = head.bottoms.flatMap(({ name, writer }) => {
      const from = layers[writer ?? -1]?.box;
      return from ? [{ name, from }] : [];
    });
    const isFar = (from: Box) =>
      from.head.bottoms.length === 0 && feeding.has(from) && box.index - from.index > LONGEST_DATA_LINE;
    const hasNear = inputs.some(({ from }) => !isFar(from));
    box.farInputs = inputs.filter(({ from }) => hasNear && isFar(from)).map(({ name }) => name);
    box.feeders = [...new Set(inputs.map(({ from }) => from))].filter((from) => !hasNear || !isFar(from));
    for (const feeder of box.feeders) feeding.add(feeder);
    boxes.push(box);
    return box;
  }

  function boxToJoin(layer: Layer): Box | null {
    const writer = layers[layer.bottoms[0]?.writer ?? -1];
    if (!layer.isInPlace || isHeavy(layer) || writer?.tops.length !== 1 || feeding.has(writer.box)) return null;
    return writer.box.layers.length < MOST_IN_A_BOX ? writer.box : null;
  }

  for (const layer of source) {
    const number = (countsByName.get(layer.name) ?? 0) + 1;
    countsByName.set(layer.name, number);
    const id = number === 1 ? layer.name : `${layer.name} (${number})`;
    const box = boxToJoin(layer) ?? openBox(layer, id);
    const linked: NetLayer = { ...layer, id, findings: [], box, readers: layer.tops.map(() => []) };
    for (const { writer, slot } of layer.bottoms) layers[writer ?? -1]?.readers[slot ?? -1]?.push(linked);
    box.layers.push(linked);
    layers.push(linked);
  }
  return { layers, boxes };
}
