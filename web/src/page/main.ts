// Connects the parts of the web page. Each change to the files or settings is sent to the Rust linter, and its answer
// is passed to the views.

import "./styles/page.css";
import type { Checked, Fix, Range } from "../engine/api";
import { createEngine } from "../engine/index";
import type { LayerSource } from "../picture/index";
import { Checker, type Outcome } from "./checker";
import { Controls } from "./controls";
import { byId } from "./dom";
import { Editor } from "./editor/editor";
import { Fixing } from "./fixing";
import { complain, reporting } from "./notice";
import { listenToExport } from "./views/export";
import { listenToFileCommands, showFiles } from "./views/files";
import { type Actions, worstFirst } from "./views/finding-rows";
import { showChecking, showFindings } from "./views/findings";
import { Graph } from "./views/graph";
import { listenToHeader, markExample, showKeeping } from "./views/header";
import { markMemoryStale, showMemory } from "./views/memory";
import { Panes } from "./views/panes";
import { listenToSettings, offerChoices, showSettings, showSettingsInUse } from "./views/settings";
import { Triage } from "./views/triage";
import { receiveFiles } from "./work/receiving";
import { Session } from "./work/session";
import { contentOf } from "./work/work";

const engine = createEngine();
const session = new Session({ onOpen, onChange, onKeeping: showKeeping });
const checker = new Checker(engine, onOutcome);
const fixer = (fixes: Fix[], afterwards?: () => void) => fixing.fixer(fixes, afterwards);
const editor: Editor = new Editor(byId("editor"), session, { onCursor: followCursor, fixer });
const fixing = new Fixing(engine, session, editor);
const panes = new Panes(() => graph.draw());
const controls = new Controls(session, panes);
const graph: Graph = new Graph(onLayerChosen, controls);
const actions: Actions = { goTo, goToLine, fixer, controls, setBatch: (batchSize) => session.set({ batchSize }) };
const triage = new Triage(engine, actions);
const command = (id: string) => byId<HTMLButtonElement>(id);

let isJustOpened = false;
/** The last result for the open file. Unlike `checker.fresh`, it is kept while a new check is running. */
let known: { path: string; checked: Checked } | null = null;
/** True if the cursor moved during a check. When the result arrives, the graph then selects the layer at the cursor. */
let owesFollowing = false;

function lastChecked(): Checked | null {
  return known?.path === session.work.active ? known.checked : null;
}

function onOpen(): void {
  isJustOpened = true;
  known = null;
  owesFollowing = false;
  editor.forgetFiles();
  graph.hide();
  panes.reset(session.isExample && session.work.settings.vram ? "memory" : "graph");
}

function onChange(): void {
  checker.check(session.work).catch(complain);
  editor.showActiveFile();
  showChecking();
  graph.markStale();
  triage.markStale();
  markMemoryStale();
  showFiles(session);
  showSettings(session);
  markExample(session);
  command("undo").disabled = !editor.canUndo;
}

function onOutcome(outcome: Outcome): void {
  const { work } = outcome;
  const checked = checker.fresh;
  const findings = checked?.findings ?? [];
  const isLog = checked?.kind === "log";
  const isModel = checked?.kind === "net" || checked?.kind === "solver";
  if (checked) known = { path: work.active, checked };
  showFindings(outcome, actions);
  editor.annotate(findings, checked?.shapes ?? [], isLog);
  command("fix-all").disabled = !findings.some(({ fix }) => fix?.safe && fixer([fix]));
  command("format").disabled = !isModel || typeof contentOf(work, work.active) !== "string";
  command("export").disabled = !isModel;
  if (checked) panes.setIsLog(isLog);
  if (isLog) void triage.show(work);
  showMemory(outcome, actions);
  showSettingsInUse(outcome);
  graph.show(checked?.picture ?? null);
  if (owesFollowing && checked) followCursor();

  const [worst] = isJustOpened ? worstFirst(findings, work.active) : [];
  if (worst?.path === work.active && worst.severity !== "note" && editor.hasCursorIn({ from: 0, to: 0 }))
    editor.goTo(worst.from);
  isJustOpened = false;
}

/** Opens a file in the editor. Returns false if the file is not on the page. */
function showFile(path: string): boolean {
  if (contentOf(session.work, path) === undefined) return false;
  if (path !== session.work.active) session.change({ active: path });
  return true;
}

function goTo({ path, from }: Range): void {
  if (!showFile(path)) return;
  panes.showText();
  editor.goTo(from);
  editor.focus();
  followCursor();
}

function goToLine(line: number): void {
  panes.showText();
  editor.goToLine(line);
  editor.focus();
}

function followCursor(): void {
  owesFollowing = checker.fresh === null;
  const layer = checker.fresh?.layers.find((layer) => editor.hasCursorIn(layer));
  if (layer) graph.reveal(layer.name, layer.line, session.work.active);
}

function onLayerChosen({ path, name, line, from }: LayerSource): void {
  if (!showFile(path)) return;
  // The graph can be slightly out of date, so prefer the layer's text position from the latest check.
  const current = checker.fresh?.layers.filter((layer) => layer.name === name) ?? [];
  editor.goTo((current.find((layer) => layer.line === line) ?? current[0])?.from ?? from);
}

command("fix-all").onclick = reporting(() => fixing.fixAll());
command("format").onclick = reporting(() => fixing.format());
command("undo").onclick = () => editor.undo();
command("stop").onclick = () => {
  checker.stop();
  editor.focus();
};
listenToHeader(session);
listenToExport(engine, session, actions);
listenToFileCommands(session, editor);
listenToSettings(session, lastChecked);
receiveFiles(session, () => ({ ...editor.destination, kind: lastChecked()?.kind }));

session.openAddress().catch(complain);
void engine.choices().then((choices) => {
  offerChoices(choices);
  showSettings(session, true);
}, complain);
