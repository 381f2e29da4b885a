// The quantities by which layers are ranked and shaded.

import type { Layer } from "./data";
import { abbreviated, bytes } from "./wording";

export type Measure = "memory" | "work";

export interface Amount {
  value: number;
  /** False if part of the amount is unknown, so `value` is a lower bound. */
  isWhole: boolean;
}

export function amountOf(measure: Measure, layers: Layer[]): Amount {
  const amount = { value: 0, isWhole: true };
  for (const layer of layers) {
    amount.value += measure === "memory" ? layer.bufferBytes + layer.cudnnBytes : (layer.multiplyAdds ?? 0);
    amount.isWhole &&= measure === "memory" ? layer.isMemoryWhole : layer.multiplyAdds !== null;
  }
  return amount;
}

export function amountText(measure: Measure, { value, isWhole }: Amount): string {
  if (!isWhole && value === 0) return "unknown";
  return (isWhole ? "" : "≥ ") + (measure === "memory" ? bytes(value) : abbreviated(value));
}
