// The panel page with the details of one layer.

import type { Top } from "../data";
import { type Content, button, oneTabStop, tag } from "../dom";
import { amountOf, amountText } from "../measures";
import type { Net } from "../net/net";
import type { NetLayer } from "../net/parts";
import type { Remedies } from "../remedies";
import { bytes, grouped } from "../wording";
import { explained } from "./findings";
import { markedSettings } from "./settings";

export function detailsPage(net: Net, layer: NetLayer | undefined, remedies: Remedies, go: (layer: NetLayer) => void): Content[] {
  if (!layer) return [tag("p", { class: "quiet" }, "Click a layer for its settings, shapes, memory and findings.")];
  const blob = ({ name, shape }: Top, word: string, neighbours: NetLayer[]) => {
    const links = neighbours.flatMap((other) => [" ", button({ class: "link" }, () => go(other), other.name)]);
    const ends = links.length > 0 ? tag("div", { class: "quiet" }, word, ...links) : null;
    return tag("div", {}, `${name}: `, tag("span", { class: "shape" }, shape), ends);
  };
  const writers = (writer: number | null) => (writer === null ? [] : net.layers.slice(writer, writer + 1));
  const weightShapes = layer.weightShapes.flatMap((shape) => [" ", tag("span", { class: "shape quiet" }, shape)]);
  const cudnn = `${bytes(layer.cudnnBytes)} of it is cuDNN's handles and workspaces`;
  const rows: Record<string, Content[]> = {
    Bottoms: layer.bottoms.map((bottom) => blob(bottom, "from", writers(bottom.writer))),
    Tops: layer.tops.map((top, slot) => blob(top, "to", [...new Set(layer.readers[slot])])),
    Weights: layer.weights === 0 && weightShapes.length === 0 ? [] : [known(layer.weights), ...weightShapes],
    "Multiply-adds": layer.multiplyAdds === 0 ? [] : [known(layer.multiplyAdds)],
    "GPU memory": [
      amountText("memory", amountOf("memory", [layer])),
      layer.cudnnBytes > 0 ? tag("div", { class: "quiet" }, cudnn) : null,
    ],
  };
  const facts = Object.entries(rows).flatMap(([name, content]) =>
    content.length > 0 ? [tag("dt", {}, name), tag("dd", {}, ...content)] : [],
  );
  const hasUnknownSize = [...layer.bottoms, ...layer.tops].some(({ shape }) => /[?…]/.test(shape));
  const hint = remedies.shapes(net.state.wantedShapes) ?? "A size marked ? depends on the data, or is unknown because of an error.";
  return [
    tag("h2", {}, layer.name),
    tag("p", { class: "quiet" }, `${layer.caption} · line ${layer.line}`),
    ...layer.findings.map((finding) => explained(finding, remedies)),
    oneTabStop(tag("dl", {}, ...facts)),
    hasUnknownSize ? tag("p", {}, hint) : null,
    layer.settings ? markedSettings(layer) : null,
  ];
}

function known(count: number | null): string {
  return count === null ? "unknown" : grouped(count);
}
