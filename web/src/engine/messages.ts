// What passes between the main thread and the worker.

export interface Binary {
  path: string;
  content: Uint8Array;
}

export interface ToWorker {
  /** JSON for `src/browser/mod.rs`. */
  request: string;
  /** Those that this worker has not been given yet. */
  binaries: Binary[];
}

/** `file` is one that the request made. After a crash the worker takes no more requests. */
export type FromWorker = { reply: string; file?: Uint8Array<ArrayBuffer> } | { crash: string };
