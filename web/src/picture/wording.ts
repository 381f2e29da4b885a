// Formats numbers in the same way as the command line.

import type { Memory } from "./data";

const GROUPED = new Intl.NumberFormat("en-US");
const SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const NO_BREAK_SPACE = "\u00a0";
const MEBIBYTE = 2 ** 20;

export function grouped(number: number): string {
  return GROUPED.format(number);
}

export function counted(number: number, noun: string): string {
  return `${grouped(number)} ${noun}${number === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;
}

export function bytes(count: number): string {
  const mebibytes = count / MEBIBYTE;
  if (count < 1024) return `${count} B`;
  if (mebibytes < 1) return `${(count / 1024).toFixed(1)} KiB`;
  if (mebibytes < 100) return `${mebibytes.toFixed(1)} MiB`;
  if (mebibytes < 2048) return `${grouped(Math.round(mebibytes))} MiB`;
  return `${(mebibytes / 1024).toFixed(2)} GiB`;
}

/** Abbreviates a large number, as in "11.3 G". */
export function abbreviated(number: number): string {
  const units = ["", " k", " M", " G", " T"];
  const thousands = Math.min(Math.floor(Math.log10(Math.max(number, 1)) / 3), units.length - 1);
  return SHORT.format(number / 1000 ** thousands) + units[thousands];
}

export function percent(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

export function memorySentence(memory: Memory): string {
  const activity = memory.mode === "train" ? "Training" : "Inference";
  const batch = memory.batchSize === null ? "" : ` at batch size ${memory.batchSize}`;
  const need = `${memory.isLowerBound ? "at least" : "about"} ${bytes(memory.bytes).replace(" ", NO_BREAK_SPACE)}`;
  return `${activity}${batch} needs ${need} (${memory.isCardAssumed ? "assumed: " : ""}${memory.card}).`;
}
