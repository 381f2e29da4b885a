// A fix may change several files. All of it is one step in the history of the file that was open.

import { invertedEffects } from "@codemirror/commands";
import { diff } from "@codemirror/merge";
import { type ChangeSpec, type EditorState, StateEffect, type Transaction } from "@codemirror/state";

/** A file for as long as it is on the page, whatever it is renamed to. */
export interface OpenFile {
  /** Null once it is removed. */
  path: string | null;
  /** Its text and history, while another file is shown. */
  state?: EditorState;
}

export interface Rewrite {
  file: OpenFile;
  before: string;
  after: string;
}

/** Past this, a coarser difference will do. */
const DIFF_TIMEOUT_MS = 100;

export const rewriteFiles = StateEffect.define<Rewrite[]>();

export function rewritesIn({ effects }: Transaction): Rewrite[] {
  return effects.flatMap((effect) => (effect.is(rewriteFiles) ? effect.value : []));
}

export const undoableRewrites = invertedEffects.of((transaction) =>
  transaction.effects
    .filter((effect) => effect.is(rewriteFiles))
    .map((effect) =>
      rewriteFiles.of(effect.value.map(({ file, before, after }) => ({ file, before: after, after: before }))),
    ),
);

/** Small changes leave the cursor and the scroll where they were. */
export function changesBetween(before: string, after: string): ChangeSpec {
  const changes = diff(before, after, { scanLimit: 2000, timeout: DIFF_TIMEOUT_MS });
  return changes.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: after.slice(fromB, toB) }));
}
