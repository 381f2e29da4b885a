// The editor for the active file. The offsets in its interface refer to the file's own text, in which CRLF counts as
// two units.

import { defaultKeymap, history, historyKeymap, isolateHistory, undo, undoDepth } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { type Diagnostic, lintGutter, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, Transaction } from "@codemirror/state";
import * as view from "@codemirror/view";
import type { Finding, Fix, TopShape } from "../../engine/api";
import { element, prose } from "../dom";
import { complain } from "../notice";
import { capitalised, size } from "../wording";
import { readable } from "../work/encoding";
import type { Session } from "../work/session";
import { contentOf, withContents } from "../work/work";
import { SavedText, withPlainBreaks } from "./line-endings";
import { prototxt } from "./prototxt";
import { changesBetween, type OpenFile, rewriteFiles, rewritesIn, undoableRewrites } from "./rewrites";
import { setShapes, shapes } from "./shapes";

const { EditorView } = view;
const MOST_MARKS = 2000;
const language = new Compartment();

interface Listener {
  /** Called when the user moves the cursor or types. */
  onCursor(): void;
  /** Returns a function that applies the fixes, or null if they cannot be applied on this page. */
  fixer(fixes: Fix[]): (() => void) | null;
}

export class Editor {
  private view: view.EditorView;
  private file: OpenFile = { path: null };
  private content: string | Uint8Array | undefined;
  private saved = new SavedText("");
  /** The files, keyed by path. Each file keeps its own undo history. */
  private files = new Map<string, OpenFile>();

  constructor(
    parent: HTMLElement,
    private session: Session,
    private listener: Listener,
  ) {
    this.view = new EditorView({
      parent,
      dispatchTransactions: (transactions, view) => {
        if (transactions.every((transaction) => this.canMake(transaction))) view.update(transactions);
      },
    });
  }

  /** Describes where pasted text would go: the current text, and the state of the selection. */
  get destination(): { text: string; isAllSelected: boolean; isInFreeText: boolean } {
    const { selection, doc } = this.view.state;
    const { from, to } = selection.main;
    const before = doc.sliceString(doc.lineAt(from).from, from).replace(/"[^"]*"/g, "");
    return { text: this.saved.text, isAllSelected: to - from === doc.length, isInFreeText: /["#]/.test(before) };
  }

  get canUndo(): boolean {
    return undoDepth(this.view.state) > 0;
  }

  hasCursorIn({ from, to }: { from: number; to: number }): boolean {
    const { head } = this.view.state.selection.main;
    return this.saved.toEditor(from) <= head && head <= this.saved.toEditor(to);
  }

  forgetFiles(): void {
    this.files.clear();
    this.file = { path: null };
  }

  /** Moves a file's undo history to its new path. Call this before the file itself is renamed. */
  rename(from: string, to: string): void {
    const file = this.fileAt(from);
    this.files.delete(from);
    this.files.set(to, Object.assign(file, { path: to }));
  }

  showActiveFile(): void {
    const { work } = this.session;
    const content = contentOf(work, work.active);
    for (const [path, file] of this.files) {
      if (contentOf(work, path) !== undefined) continue;
      file.path = null;
      this.files.delete(path);
    }
    if (work.active === this.file.path && content === this.content) return;
    this.file.state = this.view.state;
    this.file = this.fileAt(work.active);
    this.content = content;
    this.saved = new SavedText(readable(content) ?? "");
    const text = withPlainBreaks(this.saved.text);
    const left = typeof content === "string" ? this.file.state : undefined;
    // Update the stored state, because a fix made from another file may have changed this file.
    const state = left?.update({
      changes: changesBetween(left.doc.toString(), text),
      annotations: Transaction.addToHistory.of(false),
    }).state;
    this.view.setState(state && !state.readOnly ? state : this.newState(text));
    this.view.dispatch({ effects: EditorView.scrollIntoView(this.view.state.selection.main.head, { y: "center" }) });
  }

  annotate(findings: Finding[], tops: TopShape[], isLog: boolean): void {
    const marks = findings.flatMap((finding) => this.marksOf(finding)).slice(0, MOST_MARKS);
    const placed = tops.map(({ at, label }) => ({ at: this.saved.toEditor(at), label }));
    const wanted = isLog ? EditorView.lineWrapping : prototxt;
    this.view.dispatch(
      setDiagnostics(this.view.state, marks),
      { effects: setShapes.of(placed) },
      language.get(this.view.state) === wanted ? {} : { effects: language.reconfigure(wanted) },
    );
  }

  goTo(offset: number): void {
    this.select(this.saved.toEditor(offset));
  }

  goToLine(line: number): void {
    const { doc } = this.view.state;
    this.select(doc.line(Math.min(Math.max(line, 1), doc.lines)).from);
  }

  focus(): void {
    this.view.focus();
  }

  undo(): void {
    undo(this.view);
  }

  rewrite(texts: { path: string; before: string; after: string }[]): void {
    const rewrites = texts.map(({ path, before, after }) => ({ file: this.fileAt(path), before, after }));
    const own = rewrites.find((rewrite) => rewrite.file === this.file);
    this.view.dispatch({
      changes: own && changesBetween(this.view.state.doc.toString(), withPlainBreaks(own.after)),
      effects: rewriteFiles.of(rewrites),
      annotations: isolateHistory.of("full"),
    });
  }

  private fileAt(path: string): OpenFile {
    const file = this.files.get(path) ?? { path };
    this.files.set(path, file);
    return file;
  }

  private select(anchor: number): void {
    this.view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  }

  private goToNextFinding(): boolean {
    const hasMoved = nextDiagnostic(this.view);
    if (hasMoved) this.listener.onCursor();
    return hasMoved;
  }

  /**
   * Returns the editor's marks for a finding. A finding in another file is marked at its related places in this file.
   */
  private marksOf(finding: Finding): Diagnostic[] {
    const { path } = this.file;
    const places =
      finding.path === path ? [{ ...finding, message: finding.label }] : finding.related.filter((place) => place.path === path);
    if (places.length === 0) return [];
    const fix = finding.fix && this.listener.fixer([finding.fix]);
    return places.map(({ from, to, message }) => ({
      from: this.saved.toEditor(from),
      to: this.saved.toEditor(to),
      severity: finding.severity === "note" ? "info" : finding.severity,
      message: finding.message,
      renderMessage: () => {
        const texts = [capitalised(message), ...finding.help.split("\n")].filter(Boolean);
        return element("div", {}, element("strong", {}, finding.message), ...texts.map((text) => element("p", {}, ...prose(text))));
      },
      actions: fix && finding.fix ? [{ name: finding.fix.title, apply: fix }] : [],
    }));
  }

  private onUpdate({ transactions }: view.ViewUpdate): void {
    const contents = new Map<string, string>();
    for (const transaction of transactions) {
      if (transaction.docChanged) {
        this.saved = this.saved.edited(transaction.changes, transaction.newDoc);
        contents.set(this.session.work.active, this.saved.text);
      }
      for (const { file, before, after } of rewritesIn(transaction)) {
        if (file.path === null || contentOf(this.session.work, file.path) !== before) continue;
        contents.set(file.path, after);
        // Take the whole new text, because the editor's changes do not include the line endings.
        if (file === this.file) this.saved = new SavedText(after);
      }
    }
    if (contents.size > 0) {
      this.content = contents.get(this.session.work.active) ?? this.content;
      this.session.change({ files: withContents(this.session.work.files, contents) });
    }
    const isByHand = (transaction: Transaction) => ["select", "input", "delete"].some((event) => transaction.isUserEvent(event));
    if (transactions.some(isByHand)) this.listener.onCursor();
  }

  /**
   * Returns false if an undo or redo would be incomplete. That happens if a fix changed several files, and one of the
   * other files has been edited since.
   */
  private canMake(transaction: Transaction): boolean {
    const changed = rewritesIn(transaction).find(
      ({ file, before }) => file !== this.file && file.path !== null && contentOf(this.session.work, file.path) !== before,
    );
    if (changed) complain(`That fix also changed ${changed.file.path}, which you have edited since. Undo your edits there first.`);
    return !changed;
  }

  private newState(doc: string): EditorState {
    const bytes = this.content instanceof Uint8Array ? this.content : null;
    const hint = bytes
      ? `A binary file of ${size(bytes.length)}. It cannot be shown here.`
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
        view.keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, { key: "F8", run: () => this.goToNextFinding() }]),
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
