// What `src/report/graph/picture/` sends. A layer is named by its place in its state's `layers`.

export type PictureData = Model | { refusal: string };

export interface Model {
  /** The Caffe that the files were read for, and why. */
  caffe: string;
  states: NetState[];
  /** The state that the flags ask for. */
  firstState: number;
  /** The most severe first. `findingCount` also counts those that there was no room for. */
  findings: Finding[];
  findingCount: number;
}

export interface NetState {
  /** No other state has it. */
  name: string;
  /** The file that holds its layers. */
  path: string;
  /** In the file's order, so a layer comes after those that feed it. */
  layers: Layer[];
  /** The shapes to give for the unknown sizes, such as `data=Nx3xHxW`. */
  wantedShapes: string[];
  memory: Memory;
}

export type Family =
  | "data"
  | "convolution"
  | "dense"
  | "pooling"
  | "activation"
  | "normalization"
  | "plumbing"
  | "detection"
  | "loss"
  | "other";

export interface Layer {
  name: string;
  type: string;
  /** The type with its window, pad and the like. */
  caption: string;
  family: Family;
  /** The line of its name. */
  line: number;
  /** Where it starts in its file, in UTF-16 units. */
  from: number;
  /** Its text in the file. */
  settings: string;
  bottoms: Bottom[];
  tops: Top[];
  isInPlace: boolean;
  isStrided: boolean;
  /** Null if unknown, as is `multiplyAdds`. */
  weights: number | null;
  weightShapes: string[];
  multiplyAdds: number | null;
  bufferBytes: number;
  /** Its own handles and workspaces. */
  cudnnBytes: number;
  /** False if a buffer's size is unknown. */
  isMemoryWhole: boolean;
}

export interface Top {
  name: string;
  /** Such as `1×3×?×?`. */
  shape: string;
}

export interface Bottom extends Top {
  /** The layer that wrote it, and which of that layer's tops it is. Null if nothing did. */
  writer: number | null;
  slot: number | null;
}

/** Of the run that the state is for. The layers' bytes and `rest` add up to `bytes`. */
export interface Memory {
  mode: "train" | "inference";
  batchSize: number | null;
  bytes: number;
  isLowerBound: boolean;
  /** With its toolkit. */
  card: string;
  isCardAssumed: boolean;
  /** The total with a newer card and toolkit, where older ones are only assumed. */
  currentToolkit: { card: string; bytes: number } | null;
  rest: { name: string; bytes: number }[];
  assumptions: string[];
}

export type Severity = "error" | "warning" | "note";

export interface Finding {
  severity: Severity;
  rule: string;
  message: string;
  help: string;
  /** The help without its advice on flags, if it has any. */
  plainHelp: string | null;
  /** File and line. */
  place: string;
  /** For each state, its layer there, or null if it has none or does not hold there. */
  layers: (number | null)[];
  /** The ranges of its layer's `settings` that it points at. */
  fields: [number, number][];
}
