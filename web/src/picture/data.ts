// The data that `src/report/graph/picture/` sends. Layers are referred to by their index in their state's `layers`.

export type PictureData = Model | { refusal: string };

export interface Model {
  /** The Caffe fork that the files were checked for, and why it was chosen. */
  caffe: string;
  states: NetState[];
  /** The index of the state to show first, as chosen by the flags. */
  firstState: number;
  /** The findings, most severe first. The list may be truncated, and `findingCount` is the full number. */
  findings: Finding[];
  findingCount: number;
}

export interface NetState {
  /** The state's name, which is unique within the model. */
  name: string;
  /** The path of the file that defines this state's layers. */
  path: string;
  /** The layers in file order, so each layer comes after the layers that feed it. */
  layers: Layer[];
  /** Templates for the shapes that the user should provide, such as `data=Nx3xHxW`. */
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
  /** The layer's type, with settings such as kernel size and pad. */
  caption: string;
  family: Family;
  /** The line number of the layer's name. */
  line: number;
  /** The offset at which the layer starts in its file, in UTF-16 units. */
  from: number;
  /** The layer's text from the file. */
  settings: string;
  bottoms: Bottom[];
  tops: Top[];
  isInPlace: boolean;
  isStrided: boolean;
  /** The number of weights. This and `multiplyAdds` are null if unknown. */
  weights: number | null;
  weightShapes: string[];
  multiplyAdds: number | null;
  bufferBytes: number;
  /** The memory of this layer's cuDNN handles and workspaces. */
  cudnnBytes: number;
  /** False if a buffer's size is unknown. */
  isMemoryWhole: boolean;
}

export interface Top {
  name: string;
  /** The shape as text, such as `1×3×?×?`. */
  shape: string;
}

export interface Bottom extends Top {
  /** The index of the layer that wrote this blob, and the index among that layer's tops. Null if no layer wrote it. */
  writer: number | null;
  slot: number | null;
}

/** The GPU memory of a run in this state. The layers' bytes and `rest` add up to `bytes`. */
export interface Memory {
  mode: "train" | "inference";
  batchSize: number | null;
  bytes: number;
  isLowerBound: boolean;
  /** The name of the GPU and its CUDA version. */
  card: string;
  isCardAssumed: boolean;
  /** The total with a newer GPU and toolkit. Only set if the older GPU and toolkit were assumed and not chosen. */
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
  /** The help without command-line flags, or null if `help` mentions none. */
  plainHelp: string | null;
  /** The location, as `file:line`. */
  place: string;
  /**
   * For each state, the index of the finding's layer. Null if the finding has no layer or does not apply to that state.
   */
  layers: (number | null)[];
  /** The ranges in the layer's `settings` text that the finding points at. */
  fields: [number, number][];
}
