// Decides whether pasted text is an edit of the open file or a new file.

import type { Checked } from "../../engine/api";

export type Pasted = "net" | "solver" | "label map" | "log";

export interface Destination {
  /** What the open file holds, if that is known. */
  kind: Checked["kind"] | undefined;
  text: string;
  isExample: boolean;
  isAllSelected: boolean;
  /** True if the cursor is in a comment or a string, where any text is valid. */
  isInFreeText: boolean;
}

const LOG_LINE = /^\s*[IWEF]\d{4,8} \d\d:\d\d:\d\d|^\s*Traceback \(most recent|^[^#"\n]*Check failed/m;
const ERROR_WORDS = /(error|exception)\b|\b(fail(ed|ure)|fault|abort(ed)?|killed|fatal|unknown|cannot|loss =|out of memory)/i;
/** A comment, a brace, or a field with the start of its value. */
const PROTOTXT_LINE = /^\s*(#|[{}]|[a-z_]\w*\s*(:?\s*[{<[]|:\s*("|'|[-+.\d]|\w+\s*($|[#}]|\w+\s*[:{]))))/;
const SOLVER_FIELD = /^[ \t]*(base_lr|lr_policy|max_iter)[ \t]*:/m;
const SOLVER_NET = /^[ \t]*(train_)?net(_param)?[ \t]*[:{]/m;
/** Matches a top-level field of a net. Such fields are not indented. */
const NET_FIELD = /^\uFEFF?(name|input)[ \t]*:/m;
const NET_NAME = /^\uFEFF?name[ \t]*:/m;
const LABEL_MAP = /^item\s*\{/m;
const LAYER = /\blayers?\s*:?\s*\{/g;

/** Guesses what kind of file the text is, assuming that it is a whole file. */
export function kindOf(text: string): Pasted {
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim() !== "");
  const isPrototxt = lines.filter((line) => PROTOTXT_LINE.test(line)).length >= lines.length / 2;
  if (LOG_LINE.test(text) || !isPrototxt) return "log";
  return SOLVER_FIELD.test(text) ? "solver" : LABEL_MAP.test(text) ? "label map" : "net";
}

/** Returns true if text that is pasted into the editor should become a new file. */
export function isOwnFile(text: string, into: Destination): boolean {
  const kind = kindOf(text);
  if (into.isAllSelected && into.isExample) return true;
  if (kind === "log") {
    const replacesALog = into.isAllSelected && (into.kind === "log" || into.text === "");
    // Words such as "error" suggest a log, but not if the text is pasted into a comment, a string, a script or a
    // settings file.
    const takesAnyText = into.isInFreeText || (into.kind === "other" && !into.isExample);
    const isMessage = ERROR_WORDS.test(text) && /\S\s+\S/.test(text) && !(takesAnyText && !LOG_LINE.test(text));
    return !replacesALog && (LOG_LINE.test(text) || isMessage || (into.kind === "log" && text.trim().includes("\n")));
  }
  if (kind === "label map") return into.isExample || (into.kind !== "other" && !into.isAllSelected);
  if (!isWhole(kind, text)) return false;
  if (into.isExample || into.kind === "log") return true;
  return !into.isAllSelected && cannotJoin(kind, text, into);
}

/**
 * Returns true if the text cannot be part of the open file. Layers can be pasted into a net, but a net has only one
 * name, and a solver only one net.
 */
function cannotJoin(kind: Pasted, text: string, into: Destination): boolean {
  if (kind === "solver") return SOLVER_NET.test(text) && (into.kind === "net" || SOLVER_NET.test(into.text));
  return into.kind === "solver" || (NET_NAME.test(text) && NET_NAME.test(into.text));
}

function isWhole(kind: Pasted, text: string): boolean {
  if (kind === "solver") return SOLVER_NET.test(text) || text.trim().split("\n").length > 3;
  const layers = text.match(LAYER)?.length ?? 0;
  const firstLayer = text.split(LAYER, 3)[1] ?? "";
  return layers > 0 && (NET_FIELD.test(text) || !/\bbottom\s*:/.test(firstLayer) || layers > 3);
}
