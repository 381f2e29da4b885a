// A fix may change several files. All of it is one step in the history of the file that was open.

import { invertedEffects } from "@codemirror/commands";
import { diff } from "@codemirror/merge";
import { type ChangeSpec, StateEffect } from "@codemirror/state";

export interface Rewrite {
  path: string;
  before: string;
  after: string;
}

/** Past this, a coarser difference will do. */
const DIFF_TIMEOUT_MS = 100;

export const rewriteFiles = StateEffect.define<Rewrite[]>();

export const undoableRewrites = invertedEffects.of((transaction) =>
  transaction.effects
    .filter((effect) => effect.is(rewriteFiles))
    .map((effect) =>
      rewriteFiles.of(effect.value.map(({ path, before, after }) => ({ path, before: after, after: before }))),
    ),
);

/** Small changes leave the cursor and the scroll where they were. */
export function changesBetween(before: string, after: string): ChangeSpec {
  const changes = diff(before, after, { scanLimit: 2000, timeout: DIFF_TIMEOUT_MS });
  return changes.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: after.slice(fromB, toB) }));
}
