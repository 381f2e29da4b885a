// What the page asks of the library, and what it gets back. `src/browser/` is the other side.
// Offsets count UTF-16 units of the text exactly as it was sent, so they index a JavaScript string.

import type { PictureData } from "../picture/index";

/** `path` is relative, with `/` between folders. Bytes are for weights, databases and whatever is not UTF-8. */
export interface ProjectFile {
  path: string;
  /** Send the same `Uint8Array` each time and never change it: the engine then copies it only once. */
  content: string | Uint8Array;
}

/** Each is spelled as its flag's value. A bad one fails the request with a message. */
export interface Settings {
  /** An `id` of `Choices.cards`. */
  gpu?: string;
  /** One of `Choices.cudas`. */
  cuda?: string;
  /** Such as `8GiB`. */
  vram?: string;
  batchSize?: number;
  /** Of `Choices.targets`. */
  targets?: string[];
  fromScratch?: boolean;
  /** Such as `data=Nx3x224x224`. */
  shapes?: string[];
  mode?: "train" | "inference";
  /** The path of the active model's weights, or "" for none. If it is absent, the engine chooses where it can. */
  weights?: string;
  /** The path of the solver or net that a log is about, or "" for the one that the log prints. The engine ignores it. */
  triageModel?: string;
}

export interface Project {
  files: ProjectFile[];
  settings: Settings;
}

export interface Range {
  path: string;
  from: number;
  to: number;
}

export interface Edit extends Range {
  text: string;
}

export interface Fix {
  title: string;
  /** Whether the net computes the same afterwards, or the text had only one possible meaning. */
  safe: boolean;
  /** They may lie in any file. */
  edits: Edit[];
}

export type Severity = "error" | "warning" | "note";

export interface Finding extends Range {
  /** From 1, as the command line prints them. */
  line: number;
  column: number;
  rule: string;
  category: string;
  severity: Severity;
  message: string;
  /** It names no flags. `remedy` takes their place. */
  help: string;
  remedy: Remedy | null;
  /** What is wrong at its own place, or "". */
  label: string;
  /** Findings of one rule with the same subject say the same thing. */
  subject: string | null;
  layer: string | null;
  related: (Range & { message: string })[];
  fix: Fix | null;
  /** Adds what is missing with a guessed value, which the user should look at. Fix all never makes it. */
  guess: Fix | null;
}

/** What the user can do to have a gap checked, or a finding settled. */
export type Remedy =
  /** `sizes` has a letter for each size to fill in, as in `Nx3xHxW`. Send `blob=sizes` in `Settings.shapes`. */
  | { kind: "give-shape"; blob: string; sizes: string }
  | {
      kind:
        | "name-card"
        | "give-root"
        | "give-weights"
        | "give-schema"
        | "name-engine"
        | "choose-state"
        | "name-training-net"
        | "check-deploy-net"
        | "fix-findings"
        | "include-file"
        | "drop-ignore-rules"
        | "drop-exclusion"
        | "check-by-hand";
    };

/** Something that could not be checked. It is not a finding. */
export interface NotChecked {
  path: string;
  /** Both are null if the gap is about the whole file. */
  from: number | null;
  to: number | null;
  /** The same for all gaps of one kind, so group by it. It follows "Not checked: ". */
  topic: string;
  /** Like `topic`, with the user's own names. */
  subject: string;
  /** A whole sentence. */
  reason: string;
  categories: string[];
  remedy: Remedy;
}

/** The shape of a top, to be shown at the offset `at`, which is the end of the top's name. */
export interface TopShape {
  at: number;
  label: string;
}

/** A layer's place in the active file. */
export interface LayerPlace {
  name: string;
  /** Of its name, as in the picture. */
  line: number;
  from: number;
  to: number;
}

export interface Amount {
  name: string;
  bytes: number;
}

export interface Memory {
  mode: "train" | "inference";
  batchSize: number | null;
  /** Null if a size is unknown. `unknown` then says why. */
  totalBytes: number | null;
  unknown: { reason: string; remedy: Remedy } | null;
  parts: Amount[];
  /** The card and the CUDA whose overhead the total holds. */
  card: string;
  cardIsAssumed: boolean;
  cuda: string;
  /** The total with a newer card and toolkit, if older ones are only assumed. */
  currentToolkit: Amount | null;
  /** Null until a card or a size is chosen, as are the next three. */
  budgetBytes: number | null;
  verdict: "fits" | "may-fit" | "unknown" | "depends-on-toolkit" | "exceeds" | null;
  largestBatch: number | null;
  spareBytes: number | null;
  /** What to change, if the run does not fit. */
  cure: { steps: string[]; conclusion: string } | null;
  /** Says so if a blob stops the run on any card. */
  crash: string | null;
  /** Null unless `Settings.batchSize` differs from the file's. `fix` writes it into the files, if that is possible. */
  trial: { writtenBatch: number; fix: Fix | null } | null;
  heaviest: (Amount & { type: string; isWhole: boolean })[];
  savings: Amount[];
  /** Sentences on the overhead, the fork and the assumptions. */
  remarks: string[];
}

export interface CheckRequest extends Project {
  /** The path of the file in the editor. */
  active: string;
}

export interface Checked {
  /** Of all files, as `caffelint check .` gives them, and of the active file whatever its name. */
  findings: Finding[];
  /** Of all files. The gaps that hide the most come first. */
  notChecked: NotChecked[];
  /** A sentence for each target that a net was checked for, which names the version. */
  targetVersions: string[];
  /** Why a file or a `caffelint.toml` could not be used. */
  problems: string[];
  /** What is wrong with `Settings.shapes`, given these nets. */
  shapeProblems: string[];
  /** The paths of all weights files, and of the one that the active model was checked with. */
  weights: { choices: string[]; used: string | null };
  /** What the active file is. For a log, call `triage`. */
  kind: "net" | "solver" | "log" | "other";
  shapes: TopShape[];
  layers: LayerPlace[];
  /** Null if the active file has no net. */
  memory: Memory | null;
  /** Null if the active file has no net. */
  picture: PictureData | null;
}

export interface Choices {
  version: string;
  cards: { id: string; name: string; bytes: number }[];
  cudas: string[];
  targets: string[];
}

export interface ExportRequest extends CheckRequest {
  /** Leaves the batch size free, and the image size too where the net allows it. */
  dynamic: boolean;
}

export interface Exported {
  /** The ONNX file. It is absent if the export was refused. */
  file?: Uint8Array;
  /** The name to save the file under. */
  name: string;
  /** The errors that stopped the export, or else the warnings that matter for the file. They have no fixes. */
  findings: Finding[];
  /** The inputs, the outputs, the notes and the Python that runs the file, for a fixed-width font. */
  report: string;
}

export interface FixAllRequest extends Project {
  /** The path of the file in the editor, which is then fixed whatever its name. */
  active?: string;
  /** Also apply the fixes that are not safe. */
  unsafe?: boolean;
}

export interface Fixed {
  /** Only those that changed. */
  files: { path: string; content: string }[];
  count: number;
}

export interface TriageRequest extends Project {
  /** The path of the log, which is one of the files. */
  log: string;
  /** The path of the solver or net that was run. Without it, the nets that the log prints are checked. */
  model?: string;
}

/** The part of caffelint that helps with a step. */
export type Tool =
  | "check"
  | "fix"
  | "in-place"
  | "weights"
  | "target"
  | "summary"
  | "make-deploy"
  | "set-classes"
  | "export"
  | "model"
  | "card";

export interface Step {
  text: string;
  tool: Tool | null;
  /** For the tool "target", one of `Choices.targets`. */
  target: string | null;
  /** How the command line runs the tool. */
  command: string | null;
}

export interface Advice {
  message: string;
  heading: string;
  steps: Step[];
  /** The model's findings that bear on it. Those of a net that the log prints have the log's path, and only their `line` is right. */
  findings: Finding[];
}

export interface Failure extends Advice {
  cause: string;
  fault: "model" | "data" | "machine" | "build" | "unclear";
  excerpt: [line: number, text: string][];
}

export interface Triaged {
  outcome: "healthy" | "failed" | "cannot-tell";
  failures: Failure[];
  /** Explains the outcome if the run did not fail. */
  summary: Advice;
  /** Which run was judged, and what the limits left out. */
  remarks: string[];
  /** A whole SVG document, with the log's text escaped. Null if the log has no curve. */
  curves: string | null;
}

/**
 * Requests run one at a time, off the main thread. A call rejects with an `Error` whose message is for the user:
 * bad input, or a panic, after which the engine starts afresh by itself.
 */
export interface Engine {
  choices(): Promise<Choices>;
  /** Ends the running request, which then rejects. A waiting `check` or `triage` gives null. */
  stop(): void;
  /** Null if a later `check` came before this one had started. */
  check(request: CheckRequest): Promise<Checked | null>;
  /** Null if a later `triage` came before this one had started. */
  triage(request: TriageRequest): Promise<Triaged | null>;
  /** The formatted text of the active file. Rejects if it has a syntax error. */
  format(request: CheckRequest): Promise<string>;
  fixAll(request: FixAllRequest): Promise<Fixed>;
  export(request: ExportRequest): Promise<Exported>;
}
