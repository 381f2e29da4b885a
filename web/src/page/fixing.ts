// The commands that change the text: a finding's fix, Fix all and Format.

import type { Edit, Engine, Fix } from "../engine/api";
import type { Editor } from "./editor/editor";
import { reporting, tell } from "./notice";
import { counted } from "./wording";
import type { Session } from "./work/session";
import { contentOf, type Work } from "./work/work";

function edited(text: string, edits: Edit[]): string {
  let result = "";
  let copied = 0;
  for (const edit of edits.toSorted((one, other) => one.from - other.from || one.to - other.to)) {
    result += text.slice(copied, edit.from) + edit.text;
    copied = edit.to;
  }
  return result + text.slice(copied);
}

const isSame = (one: Edit, other: Edit) =>
  one.path === other.path && one.from === other.from && one.to === other.to && one.text === other.text;
const collides = (one: Edit, other: Edit) =>
  one.path === other.path && (one.from === other.from || (one.from < other.to && other.from < one.to));

/** Merges the edits of several fixes. A fix that overlaps an earlier fix is skipped entirely. */
function joined(fixes: Fix[]): Edit[] {
  const all: Edit[] = [];
  for (const { edits } of fixes) {
    const added = edits.filter((edit) => !all.some((known) => isSame(known, edit)));
    if (!added.some((edit) => all.some((known) => collides(known, edit)))) all.push(...added);
  }
  return all;
}

export class Fixing {
  constructor(
    private engine: Engine,
    private session: Session,
    private editor: Editor,
  ) {}

  /**
   * Returns a function that applies the fixes as one undo step, or null if a fix changes a file that cannot be edited
   * here.
   */
  fixer(fixes: Fix[], afterwards?: () => void): (() => void) | null {
    const { work } = this.session;
    const canEdit = ({ path }: Edit) => typeof contentOf(work, path) === "string";
    if (fixes.length === 0 || !fixes.every(({ edits }) => edits.every(canEdit))) return null;
    return reporting(() => {
      const edits = joined(fixes);
      const paths = [...new Set(edits.map((edit) => edit.path))];
      const files = paths.map((path) => {
        const own = edits.filter((edit) => edit.path === path);
        return { path, content: edited(contentOf(work, path) as string, own) };
      });
      this.apply(work, files);
      afterwards?.();
      if (paths.some((path) => path !== work.active)) tell(`Changed ${paths.join(" and ")}.`);
    });
  }

  async fixAll(): Promise<void> {
    const { work } = this.session;
    const { files, count } = await this.engine.fixAll(work);
    if (count === 0) return tell("No safe fix could be made.");
    this.apply(work, files);
    tell(`Made ${counted(count, "fix")} in ${counted(files.length, "file")}.`);
  }

  async format(): Promise<void> {
    const { work } = this.session;
    const content = await this.engine.format(work);
    if (content === contentOf(work, work.active)) return tell("The file is already formatted.");
    this.apply(work, [{ path: work.active, content }]);
  }

  private apply(basis: Work, files: { path: string; content: string }[]): void {
    if (basis.files !== this.session.work.files)
      throw new Error("The text changed in the meantime, so nothing was replaced. Try again.");
    this.editor.rewrite(
      files.map(({ path, content }) => ({ path, before: contentOf(basis, path) as string, after: content })),
    );
    // Move the focus to the editor, because the pressed button is about to be removed or disabled.
    this.editor.focus();
  }
}
