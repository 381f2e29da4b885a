// Joins the parts: a change of the work goes to the engine, and its answer to the views.

import "./styles/page.css";
import type { Finding, Range } from "../engine/api";
import { createEngine } from "../engine/index";
import { Checker, type Outcome } from "./checker";
import { byId } from "./dom";
import { Editor } from "./editor/editor";
import { Fixing } from "./fixing";
import { complain, reporting } from "./notice";
import { listenToFileCommands, showFiles } from "./views/files";
import { showChecking, showFindings, worstFirst } from "./views/findings";
import { Graph } from "./views/graph";
import { listenToHeader, markExample, showKeeping } from "./views/header";
import { markMemoryStale, showMemory } from "./views/memory";
import { Panes } from "./views/panes";
import { listenToSettings, offerChoices, showBatch, showSettings } from "./views/settings";
import { Triage } from "./views/triage";
import { receiveFiles } from "./work/receiving";
import { Session } from "./work/session";

const engine = createEngine();
const session = new Session({ onOpen, onChange, onKeeping: showKeeping });
const checker = new Checker(engine, onOutcome);
const fixer = (finding: Finding) => fixing.fixer(finding);
const editor: Editor = new Editor(byId("editor"), session, { onCursor, fixer });
const fixing = new Fixing(engine, session, editor);
const graph = new Graph(onLayerChosen);
const panes = new Panes(() => graph.draw());
const triage = new Triage(engine);
const command = (id: string) => byId<HTMLButtonElement>(id);

let isJustOpened = false;

function onOpen(): void {
  isJustOpened = true;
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
  showFindings(outcome, { onGoTo, fixer });
  editor.annotate(findings, checked?.shapes ?? [], isLog);
  command("fix-all").disabled = !findings.some((finding) => finding.fix?.safe);
  command("format").disabled =
    isLog || work.files.some((file) => file.path === work.active && typeof file.content !== "string");
  panes.setIsLog(isLog);
  if (isLog) void triage.show(work);
  const memory =
    "failure" in outcome ? outcome.failure : (outcome.checked.memory ?? "There is no net here to measure.");
  showMemory(memory, (batchSize) => session.set({ batchSize }));
  showBatch(work.settings.batchSize ?? checked?.memory?.batchSize ?? null);
  graph.show(checked?.picture ?? null);

  const [worst] = isJustOpened ? worstFirst(findings, work.active) : [];
  if (worst?.path === work.active && worst.severity !== "note" && editor.hasCursorIn({ from: 0, to: 0 }))
    editor.goTo(worst.from);
  isJustOpened = false;
}

function onGoTo({ path, from }: Range, layer: string | null): void {
  if (!session.work.files.some((file) => file.path === path)) return;
  if (path !== session.work.active) session.change({ active: path });
  editor.goTo(from);
  editor.focus();
  if (layer !== null) graph.reveal(layer);
}

function onCursor(): void {
  const layer = checker.fresh?.layers.find((layer) => editor.hasCursorIn(layer));
  if (layer) graph.reveal(layer.name, layer.line);
}

async function onLayerChosen(name: string, line: number): Promise<void> {
  // A solver's picture is of a net in another file.
  const { files, active } = session.work;
  const net = files.find(
    (file) => file.path !== active && typeof file.content === "string" && file.content.includes(`"${name}"`),
  );
  if (checker.fresh?.kind === "solver" && checker.fresh.layers.length === 0 && net) {
    session.change({ active: net.path });
    await checker.check(session.work);
  }
  const namesakes = checker.fresh?.layers.filter((layer) => layer.name === name) ?? [];
  // The picture may be a few keystrokes behind the text.
  const layer = namesakes.find((layer) => layer.line === line) ?? namesakes[0];
  if (layer) editor.goTo(layer.from);
}

command("fix-all").onclick = reporting(() => fixing.fixAll());
command("format").onclick = reporting(() => fixing.format());
command("undo").onclick = () => editor.undo();
listenToHeader(session);
listenToFileCommands(session);
listenToSettings(session);
receiveFiles(session, () => editor.isAllSelected);

session.openAddress().catch(complain);
void engine.choices().then((choices) => {
  offerChoices(choices);
  showSettings(session, true);
}, complain);
