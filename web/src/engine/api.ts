// The requests that the page sends to the Rust library, and their answers. `src/browser/` implements them. Offsets
// count UTF-16 units in the text exactly as it was sent, so they can index a JavaScript string.

import type { PictureData } from "../picture/index";

/**
 * `path` is relative and uses `/` as its separator. `content` is bytes for weights, databases and any file that is not
 * UTF-8.
 */
export interface ProjectFile {
  path: string;
  /** Send the same `Uint8Array` each time and never modify it, so that the engine copies it only once. */
  content: string | Uint8Array;
}

/** Each value is written as for the command-line flag. An invalid value makes the request fail with a message. */
export interface Settings {
  /** The `id` of one of `Choices.cards`. */
  gpu?: string;
  /** One of `Choices.cudas`. */
  cuda?: string;
  /** The GPU's memory, such as `8GiB`. */
  vram?: string;
  batchSize?: number;
  /** Values from `Choices.targets`. */
  targets?: string[];
  fromScratch?: boolean;
  /** Blob shapes, such as `data=Nx3x224x224`. */
  shapes?: string[];
  mode?: "train" | "inference";
  /**
   * The path of the active model's weights, or "" for none. If it is undefined, the engine picks the weights if there
   * is only one candidate.
   */
  weights?: string;
  /**
   * The path of the solver or net that a log is about, or "" to use the net printed in the log. Only the page reads
   * this setting.
   */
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
  /** True if the fix does not change what the net computes, or if the text had only one possible meaning. */
  safe: boolean;
  /** The edits, which may be in any file of the project. */
  edits: Edit[];
}

export type Severity = "error" | "warning" | "note";

export interface Finding extends Range {
  /** The line and column start at 1, as on the command line. */
  line: number;
  column: number;
  rule: string;
  category: string;
  severity: Severity;
  message: string;
  /**
   * The help text, without advice about command-line flags. `remedy` describes the equivalent setting of the web page.
   */
  help: string;
  remedy: Remedy | null;
  /** The short label for the finding's own range, or "" if there is none. */
  label: string;
  /** What the finding is about. Findings with the same rule and subject are shown as one repeated finding. */
  subject: string | null;
  layer: string | null;
  related: (Range & { message: string })[];
  fix: Fix | null;
  /** A fix that adds a missing field with a guessed value, which the user should check. "Fix all" never applies it. */
  guess: Fix | null;
}

/** What the user can provide so that caffelint can run a skipped check or confirm a finding. */
export type Remedy =
  /**
   * `sizes` has a letter for each unknown size, as in `Nx3xHxW`. Send the completed `blob=sizes` in `Settings.shapes`.
   */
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
  /** The text range that was not checked. `from` and `to` are null if the skipped check concerns the whole file. */
  from: number | null;
  to: number | null;
  /**
   * A general description, shown after "Not checked: ". Skipped checks of the same kind share it, so use it to group
   * them.
   */
  topic: string;
  /** Like `topic`, but with the names from the user's file. */
  subject: string;
  /** Why it was not checked, as a complete sentence. */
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
  /** The line number of the layer's name. The graph view uses this number to identify the layer. */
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
  /** The GPU and CUDA version that the overhead was estimated for. */
  card: string;
  cardIsAssumed: boolean;
  cuda: string;
  /**
   * The total memory with a newer GPU and CUDA version. Set only if the user chose neither, so that older ones were
   * assumed.
   */
  currentToolkit: Amount | null;
  /** This field and the next three are null until the user chooses a GPU or a memory size. */
  budgetBytes: number | null;
  verdict: "fits" | "may-fit" | "unknown" | "depends-on-toolkit" | "exceeds" | null;
  largestBatch: number | null;
  spareBytes: number | null;
  /** What to change, if the run does not fit. */
  cure: { steps: string[]; conclusion: string } | null;
  /** A warning if a blob is too large for Caffe's GPU kernels, however much memory the card has. */
  crash: string | null;
  /**
   * Set only if `Settings.batchSize` differs from the file's batch size. `fix` writes the new size into the files, and
   * is null if it cannot.
   */
  trial: { writtenBatch: number; fix: Fix | null } | null;
  heaviest: (Amount & { type: string; isWhole: boolean })[];
  savings: Amount[];
  /** Sentences about the overhead, the Caffe fork and the assumptions. */
  remarks: string[];
}

export interface CheckRequest extends Project {
  /** The path of the file in the editor. */
  active: string;
}

export interface Checked {
  /**
   * The findings that `caffelint check .` would give, plus those of the active file even if it has no prototxt name.
   */
  findings: Finding[];
  /** The skipped checks of all files. The entries that block the most checks come first. */
  notChecked: NotChecked[];
  /**
   * For each deployment target (such as OpenCV), a sentence that says which version of it the nets were checked for.
   */
  targetVersions: string[];
  /** Error messages for files that could not be used, including `caffelint.toml`. */
  problems: string[];
  /** Error messages for entries of `Settings.shapes` that do not match these nets. */
  shapeProblems: string[];
  /** `choices` lists all weights files. `used` is the file that the active model was checked with. */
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
  /** Makes the batch size dynamic, and the image size too if the net allows it. */
  dynamic: boolean;
}

export interface Exported {
  /** The ONNX file. It is absent if the export was refused. */
  file?: Uint8Array;
  /** The name to save the file under. */
  name: string;
  /** The errors that stopped the export, or else the warnings that matter for the file. They have no fixes. */
  findings: Finding[];
  /** Preformatted text with the inputs, the outputs, the notes and Python code that runs the file. */
  report: string;
}

export interface FixAllRequest extends Project {
  /** The path of the file in the editor. That file is fixed even if it has no prototxt name. */
  active?: string;
  /** Also apply the fixes that guess a value or change what the net computes, like `--unsafe-fixes`. */
  unsafe?: boolean;
}

export interface Fixed {
  /** The files that changed, with their new text. */
  files: { path: string; content: string }[];
  count: number;
}

export interface TriageRequest extends Project {
  /** The path of the log, which is one of the files. */
  log: string;
  /** The path of the solver or net that was run. Without it, the nets that the log prints are checked. */
  model?: string;
}

/** A caffelint feature that a piece of triage advice can link to. */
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
  /** If `tool` is "target", the entry of `Choices.targets` to check for. */
  target: string | null;
  /** The command line that runs the tool. */
  command: string | null;
}

export interface Advice {
  message: string;
  heading: string;
  steps: Step[];
  /**
   * The related lint findings. If the net was read from the log, a finding has the log's path, and only its `line` is
   * valid, not its offsets.
   */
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
  /** Remarks on which run was judged, and on anything that was skipped because of limits. */
  remarks: string[];
  /** A whole SVG document, with the log's text escaped. Null if the log has no curve. */
  curves: string | null;
}

/**
 * Requests run one at a time in a worker. On bad input or a panic, a call rejects with an `Error` whose message can be
 * shown to the user. After a panic, the engine restarts automatically.
 */
export interface Engine {
  choices(): Promise<Choices>;
  /** Aborts the running request, which then rejects. Any queued `check` or `triage` resolves to null. */
  stop(): void;
  /** Resolves to null if a newer `check` was requested before this one started. */
  check(request: CheckRequest): Promise<Checked | null>;
  /** Resolves to null if a newer `triage` was requested before this one started. */
  triage(request: TriageRequest): Promise<Triaged | null>;
  /** Returns the formatted text of the active file. Rejects if the file has a syntax error. */
  format(request: CheckRequest): Promise<string>;
  fixAll(request: FixAllRequest): Promise<Fixed>;
  export(request: ExportRequest): Promise<Exported>;
}
