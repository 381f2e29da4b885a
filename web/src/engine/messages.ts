// The messages between the main thread and the worker.

export interface Binary {
  path: string;
  content: Uint8Array;
}

export interface ToWorker {
  /** JSON for `src/browser/mod.rs`. */
  request: string;
  /** The binary files that this worker has not received yet. */
  binaries: Binary[];
}

/** `file` is set if the request made a file. After a crash, the worker accepts no more requests. */
export type FromWorker = { reply: string; file?: Uint8Array<ArrayBuffer> } | { crash: string };
