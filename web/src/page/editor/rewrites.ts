// Makes a fix that changes several files a single undo step in the history of the open file.

import { invertedEffects } from "@codemirror/commands";
import { diff } from "@codemirror/merge";
import { type ChangeSpec, type EditorState, StateEffect, type Transaction } from "@codemirror/state";

/** Identifies a file for as long as it is on the page, even if it is renamed. */
export interface OpenFile {
  /** Null after the file has been removed. */
  path: string | null;
  /** The file's text and undo history, stored while another file is shown. */
  state?: EditorState;
}

export interface Rewrite {
  file: OpenFile;
  before: string;
  after: string;
}

/** After this time, the diff algorithm settles for a less precise result. */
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

/** Returns minimal changes instead of replacing the whole text, so that the cursor and scroll position are kept. */
export function changesBetween(before: string, after: string): ChangeSpec {
  const changes = diff(before, after, { scanLimit: 2000, timeout: DIFF_TIMEOUT_MS });
  return changes.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: after.slice(fromB, toB) }));
}
