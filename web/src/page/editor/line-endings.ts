// The editor counts every line break as one unit, but the library's offsets count CRLF as two. This module converts
// between the two.

import type { ChangeSet, Text } from "@codemirror/state";

export function withPlainBreaks(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** A file's text, with the line endings that it was saved with. */
export class SavedText {
  /** The offset of each CRLF. */
  private pairs: number[];

  constructor(readonly text: string) {
    this.pairs = Array.from(text.matchAll(/\r\n/g), (match) => match.index);
  }

  toEditor(offset: number): number {
    const within = Math.min(offset, this.text.length);
    return within - this.pairsWhile((at) => at < within);
  }

  /**
   * Applies the editor's changes. Unchanged lines keep their line endings, and new lines get the ending of the first
   * line.
   */
  edited(changes: ChangeSet, after: Text): SavedText {
    const ending = /\r\n?|\n/.exec(this.text)?.[0] ?? "\n";
    let text = "";
    let copied = 0;
    changes.iterChanges((from, to, _from, _to, inserted) => {
      text += this.text.slice(copied, this.toFile(from)) + inserted.sliceString(0, inserted.length, ending);
      copied = this.toFile(to);
    });
    const edited = new SavedText(text + this.text.slice(copied));
    const joinedCrAndLf = edited.toEditor(Infinity) !== after.length;
    return joinedCrAndLf ? new SavedText(after.sliceString(0, after.length, ending)) : edited;
  }

  private toFile(position: number): number {
    return position + this.pairsWhile((at, index) => at - index < position);
  }

  private pairsWhile(holds: (at: number, index: number) => boolean): number {
    let [low, high] = [0, this.pairs.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(this.pairs[middle] as number, middle)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
