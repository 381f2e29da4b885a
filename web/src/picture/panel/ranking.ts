// The panel page that ranks the layers by memory or by multiply-adds.

import { type Content, button, oneTabStop, tag } from "../dom";
import { type Amount, type Measure, amountOf, amountText } from "../measures";
import type { Net } from "../net/net";
import type { NetLayer } from "../net/parts";
import type { Remedies } from "../remedies";
import { bytes, counted, percent } from "../wording";

const MOST_RANKED = 25;

export function rankingPage(measure: Measure, net: Net, remedies: Remedies, go: (layer: NetLayer) => void): Content[] {
  const { memory, wantedShapes } = net.state;
  const ofLayers = amountOf(measure, net.layers);
  const total = measure === "memory" ? { value: memory.bytes, isWhole: !memory.isLowerBound } : ofLayers;
  const row = (name: string, amount: Amount, longest: number): Content[] => {
    const bar = tag("span", { class: "bar" });
    bar.style.width = `${(100 * amount.value) / longest}%`;
    return [
      tag("span", { class: "name" }, name),
      tag("span", { class: "amount" }, amountText(measure, amount)),
      tag("span", { class: "share quiet" }, percent(amount.value / total.value)),
      bar,
    ];
  };

  const ranked = net.layers
    .map((layer) => ({ layer, amount: amountOf(measure, [layer]) }))
    .filter(({ amount }) => amount.value > 0)
    .sort((first, second) => second.amount.value - first.amount.value);
  const heaviest = ranked[0]?.amount.value ?? 1;
  const rows = ranked
    .slice(0, MOST_RANKED)
    .map(({ layer, amount }) => button({ class: "row" }, () => go(layer), ...row(layer.name, amount, heaviest)));
  const others = ranked.slice(MOST_RANKED).map(({ layer }) => layer);
  const ranking = [
    rows.length > 0 ? tag("h3", {}, "The heaviest layers") : null,
    oneTabStop(tag("div", { class: "ranking" }, ...rows)),
    others.length > 0 ? note(`And ${amountText(measure, amountOf(measure, others))} in ${counted(others.length, "more layer")}.`) : null,
  ];
  const unknown = total.isWhole ? null : tag("p", {}, remedies.shapes(wantedShapes) ?? "Some layers have a fault or an unknown type, and are not counted.");
  if (measure === "work") {
    const heading = tag("h2", {}, `Multiply-adds: ${amountText(measure, total)}`);
    return [heading, note("In one forward pass over a batch."), unknown, ...ranking];
  }

  const parts = [
    row("The layers", ofLayers, total.value),
    ...memory.rest.map((part) => row(part.name, { value: part.bytes, isWhole: true }, total.value)),
  ];
  const { card, isCardAssumed, currentToolkit, assumptions } = memory;
  const current = currentToolkit ? ` On ${currentToolkit.card} it is ${bytes(currentToolkit.bytes)}.` : "";
  return [
    tag("h2", {}, `GPU memory: ${amountText(measure, total)}`),
    isCardAssumed ? note(`This assumes the card ${card}.${current} `, remedies.card()) : note(`On ${card}.`),
    unknown,
    tag("div", { class: "parts" }, ...parts.map((content) => tag("div", { class: "row" }, ...content))),
    ...ranking,
    assumptions.length > 0 ? note(`This assumes that ${new Intl.ListFormat("en-GB").format(assumptions)}.`) : null,
  ];
}

const note = (...content: Content[]) => tag("p", { class: "quiet" }, ...content);
