// The commands that change the text: a finding's fix, Fix all and Format.

import type { Edit, Engine, Finding } from "../engine/api";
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

export class Fixing {
  constructor(
    private engine: Engine,
    private session: Session,
    private editor: Editor,
  ) {}

  /** Null if the finding has no fix, or the fix lies in a file that cannot be edited. */
  fixer(finding: Finding): (() => void) | null {
    const { work } = this.session;
    const { fix } = finding;
    const paths = [...new Set(fix?.edits.map((edit) => edit.path))];
    if (!fix || paths.some((path) => typeof contentOf(work, path) !== "string")) return null;
    return reporting(() => {
      const files = paths.map((path) => {
        const edits = fix.edits.filter((edit) => edit.path === path);
        return { path, content: edited(contentOf(work, path) as string, edits) };
      });
      this.apply(work, files);
      this.editor.focus();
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
    if (content === contentOf(work, work.active)) return tell("It is formatted already.");
    this.apply(work, [{ path: work.active, content }]);
  }

  private apply(basis: Work, files: { path: string; content: string }[]): void {
    if (basis.files !== this.session.work.files)
      throw new Error("The text changed meanwhile, so it was left as it is. Try again.");
    this.editor.rewrite(
      files.map(({ path, content }) => ({ path, before: contentOf(basis, path) as string, after: content })),
    );
  }
}
