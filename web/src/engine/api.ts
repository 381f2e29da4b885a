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
  help: string;
  layer: string | null;
  related: (Range & { message: string })[];
  fix: Fix | null;
}

/** What the user can do to have a gap checked. */
export type Remedy =
  /** `sizes` has a letter for each size to fill in, as in `Nx3xHxW`. Send `blob=sizes` in `Settings.shapes`. */
  | { kind: "give-shape"; blob: string; sizes: string }
  | {
      kind:
        | "name-card"
        | "give-root"
        | "give-weights"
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

export interface Memory {
  mode: "train" | "inference";
  batchSize: number | null;
  /** Null if a size is unknown; `text` then says which. */
  totalBytes: number | null;
  parts: { name: string; bytes: number }[];
  /** The card and the CUDA whose overhead the total holds. */
  card: string;
  cardIsAssumed: boolean;
  cuda: string;
  /** Null until a card or a size is chosen, as is `largestBatch`. */
  budgetBytes: number | null;
  largestBatch: number | null;
  /** All that `caffelint memory` prints, as plain text for a fixed-width font. */
  text: string;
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
  log: string;
  /** The path of the solver or net that was run. Without it, the nets that the log prints are checked. */
  model?: string;
}

export interface Triaged {
  /** The names of the causes; empty if none was found. */
  causes: string[];
  /** All that `caffelint triage` prints, as plain text for a fixed-width font. */
  text: string;
  /** A whole SVG document, with the log's text escaped. Null if the log has no curve. */
  curves: string | null;
}

/**
 * Requests run one at a time, off the main thread. A call rejects with an `Error` whose message is for the user:
 * bad input, or a panic, after which the engine starts afresh by itself.
 */
export interface Engine {
  choices(): Promise<Choices>;
  /** Null if a later `check` came before this one had started. */
  check(request: CheckRequest): Promise<Checked | null>;
  /** Null if a later `triage` came before this one had started. */
  triage(request: TriageRequest): Promise<Triaged | null>;
  /** The formatted text of the active file. Rejects if it has a syntax error. */
  format(request: CheckRequest): Promise<string>;
  fixAll(request: FixAllRequest): Promise<Fixed>;
}
