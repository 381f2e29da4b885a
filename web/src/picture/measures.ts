// What layers are ranked and shaded by.

import type { Layer } from "./data";
import { abbreviated, bytes } from "./wording";

export type Measure = "memory" | "work";

export interface Amount {
  value: number;
  /** False if a part of it is unknown. */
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
