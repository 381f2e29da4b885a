// Shows a layer's text, and highlights the fields that its findings point at.

import { type Content, tag } from "../dom";
import type { NetLayer } from "../net/parts";

/**
 * Matches the field name before a value. A finding often points only at the value, and the highlight is extended to the
 * name.
 */
const FIELD_NAME = /\b\w+ *:? *$/;
const LONGEST_FIELD_NAME = 64;

export function markedSettings({ settings, findings }: NetLayer): HTMLElement {
  const marks = findings.flatMap(({ severity, fields }) => fields.map(([from, to]) => ({ severity, from, to })));
  marks.sort((first, second) => first.from - second.from);
  const pieces: Content[] = [];
  let done = 0;
  for (const { severity, from, to } of marks.filter((mark) => mark.to - mark.from < settings.length)) {
    if (from < done) continue;
    const name = FIELD_NAME.exec(settings.slice(Math.max(done, from - LONGEST_FIELD_NAME), from))?.[0] ?? "";
    const start = name.includes(":") ? from - name.length : from;
    pieces.push(settings.slice(done, start), tag("mark", { class: severity }, settings.slice(start, to)));
    done = to;
  }
  return tag("pre", {}, ...pieces, settings.slice(done));
}
