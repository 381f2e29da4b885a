// The editor of the active file. Its callers count offsets in the file as it is saved.

import { defaultKeymap, history, historyKeymap, isolateHistory, undo, undoDepth } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { type Diagnostic, lintGutter, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, Transaction } from "@codemirror/state";
import * as view from "@codemirror/view";
import type { Finding, TopShape } from "../../engine/api";
import { element } from "../dom";
import { complain } from "../notice";
import { size } from "../wording";
import { readable } from "../work/encoding";
import type { Session } from "../work/session";
import { contentOf, withContents } from "../work/work";
import { SavedText, withPlainBreaks } from "./line-endings";
import { prototxt } from "./prototxt";
import { changesBetween, type Rewrite, rewriteFiles, undoableRewrites } from "./rewrites";
import { setShapes, shapes } from "./shapes";

const { EditorView } = view;
const MOST_MARKS = 2000;
const language = new Compartment();

interface Listener {
  /** The user has moved the cursor. */
  onCursor(): void;
  /** Null if the finding has no fix that can be made here. */
  fixer(finding: Finding): (() => void) | null;
}

export class Editor {
  private view: view.EditorView;
  private path: string | null = null;
  private content: string | Uint8Array | undefined;
  private saved = new SavedText("");
  /** Of the files that are not open, so that each keeps its history. */
  private states = new Map<string, EditorState>();

  constructor(
    parent: HTMLElement,
    private session: Session,
    private listener: Listener,
  ) {
    this.view = new EditorView({ parent });
  }

  get isAllSelected(): boolean {
    const { selection, doc } = this.view.state;
    return selection.main.to - selection.main.from === doc.length;
  }

  get canUndo(): boolean {
    return undoDepth(this.view.state) > 0;
  }

  hasCursorIn({ from, to }: { from: number; to: number }): boolean {
    const { head } = this.view.state.selection.main;
    return this.saved.toEditor(from) <= head && head <= this.saved.toEditor(to);
  }

  forgetFiles(): void {
    this.states.clear();
    this.path = null;
  }

  showActiveFile(): void {
    const { work } = this.session;
    const content = contentOf(work, work.active);
    if (work.active === this.path && content === this.content) return;
    if (this.path !== null) this.states.set(this.path, this.view.state);
    this.path = work.active;
    this.content = content;
    this.saved = new SavedText(readable(content) ?? "");
    const text = withPlainBreaks(this.saved.text);
    const left = typeof content === "string" ? this.states.get(this.path) : undefined;
    // A fix in another file may have changed this one meanwhile.
    const state = left?.update({
      changes: changesBetween(left.doc.toString(), text),
      annotations: Transaction.addToHistory.of(false),
    }).state;
    this.view.setState(state && !state.readOnly ? state : this.newState(text));
    this.view.dispatch({ effects: EditorView.scrollIntoView(this.view.state.selection.main.head, { y: "center" }) });
  }

  annotate(findings: Finding[], tops: TopShape[], isLog: boolean): void {
    const marks = findings.filter((finding) => finding.path === this.path).slice(0, MOST_MARKS);
    const placed = tops.map(({ at, label }) => ({ at: this.saved.toEditor(at), label }));
    const wanted = isLog ? EditorView.lineWrapping : prototxt;
    this.view.dispatch(
      setDiagnostics(
        this.view.state,
        marks.map((finding) => this.diagnostic(finding)),
      ),
      { effects: setShapes.of(placed) },
      language.get(this.view.state) === wanted ? {} : { effects: language.reconfigure(wanted) },
    );
  }

  goTo(offset: number): void {
    const anchor = this.saved.toEditor(offset);
    this.view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  }

  focus(): void {
    this.view.focus();
  }

  undo(): void {
    undo(this.view);
  }

  rewrite(rewrites: Rewrite[]): void {
    const own = rewrites.find((rewrite) => rewrite.path === this.path);
    this.view.dispatch({
      changes: own && changesBetween(this.view.state.doc.toString(), withPlainBreaks(own.after)),
      effects: rewriteFiles.of(rewrites),
      annotations: isolateHistory.of("full"),
    });
  }

  private diagnostic(finding: Finding): Diagnostic {
    const fix = this.listener.fixer(finding);
    return {
      from: this.saved.toEditor(finding.from),
      to: this.saved.toEditor(finding.to),
      severity: finding.severity === "note" ? "info" : finding.severity,
      message: finding.message,
      renderMessage: () => element("div", {}, element("strong", {}, finding.message), element("p", {}, finding.help)),
      actions: fix && finding.fix ? [{ name: finding.fix.title, apply: fix }] : [],
    };
  }

  private onUpdate({ transactions }: view.ViewUpdate): void {
    const contents = new Map<string, string>();
    for (const transaction of transactions) {
      const before = this.saved.text;
      if (transaction.docChanged) {
        this.saved = this.saved.edited(transaction.changes, transaction.newDoc);
        contents.set(this.session.work.active, this.saved.text);
      }
      for (const rewrite of transaction.effects.flatMap((effect) => (effect.is(rewriteFiles) ? effect.value : []))) {
        const isOwn = rewrite.path === this.path;
        if (rewrite.before === (isOwn ? before : contentOf(this.session.work, rewrite.path))) {
          contents.set(rewrite.path, rewrite.after);
          // The whole text also has the line endings, which the editor's changes lack.
          if (isOwn) this.saved = new SavedText(rewrite.after);
        } else if (!isOwn) complain(`${rewrite.path} has changed since that fix, so it was left as it is.`);
      }
    }
    if (contents.size > 0) {
      this.content = contents.get(this.session.work.active) ?? this.content;
      this.session.change({ files: withContents(this.session.work.files, contents) });
    } else if (transactions.some((transaction) => transaction.isUserEvent("select"))) this.listener.onCursor();
  }

  private newState(doc: string): EditorState {
    const bytes = this.content instanceof Uint8Array ? this.content : null;
    const hint = bytes
      ? `A binary file of ${size(bytes.length)}. It is checked with the net that names it.`
      : "Paste a net, a solver or a training log, or drop files or a folder.";
    const banner = element("div", { className: "read-only" }, "This file is not UTF-8, so it cannot be edited here.");
    return EditorState.create({
      doc,
      extensions: [
        lintGutter(),
        view.lineNumbers(),
        view.highlightSpecialChars(),
        view.highlightActiveLine(),
        view.highlightActiveLineGutter(),
        view.placeholder(hint),
        view.showPanel.of(bytes && doc ? () => ({ dom: banner, top: true }) : null),
        view.keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, { key: "F8", run: nextDiagnostic }]),
        history(),
        undoableRewrites,
        search({ top: true }),
        language.of(prototxt),
        indentOnInput(),
        bracketMatching(),
        shapes,
        EditorState.readOnly.of(bytes !== null),
        EditorView.contentAttributes.of({ "aria-label": "The file's text" }),
        EditorView.updateListener.of((update) => this.onUpdate(update)),
      ],
    });
  }
}
