// The main thread's connection to the worker. It starts a new worker after a crash.

import type { Binary, FromWorker, ToWorker } from "./messages";

type Reply<T> = { value: T } | { error: string; flag: string | null };

/** A request failed because of one setting. */
export class SettingError extends Error {
  constructor(
    message: string,
    /** The setting's name on the command line. */
    readonly flag: string,
  ) {
    super(message);
  }
}

export class Connection {
  private worker: Worker | null = null;
  /** The binary files that the worker already has, keyed by path. */
  private binaries = new Map<string, Uint8Array>();
  /** Resolves the promise that is waiting for the worker's answer. */
  private answer?: (message: FromWorker) => void;

  constructor(private readonly scriptUrl: string) {}

  /** Sends a request to the worker. Do not call this again until the previous call has finished. */
  async ask<T>(request: string, binaries: Binary[]): Promise<T> {
    const wanted = new Map(binaries.map(({ path, content }) => [path, content]));
    // WebAssembly never releases memory, so restart the worker if a binary file was removed or replaced.
    if ([...this.binaries].some(([path, content]) => wanted.get(path) !== content)) this.stop();
    const added = binaries.filter(({ path }) => !this.binaries.has(path));
    const message = await this.exchange({ request, binaries: added });
    if ("crash" in message) {
      this.stop();
      throw new Error(message.crash);
    }
    this.binaries = wanted;
    const reply = JSON.parse(message.reply) as Reply<T>;
    if ("error" in reply) throw reply.flag ? new SettingError(reply.error, reply.flag) : new Error(reply.error);
    return message.file ? { ...reply.value, file: message.file } : reply.value;
  }

  /** Makes the running request fail, if there is one. The next request starts a new worker. */
  interrupt(): void {
    this.answer?.({ crash: "you stopped caffelint before it had finished" });
  }

  private exchange(message: ToWorker): Promise<FromWorker> {
    const worker = (this.worker ??= new Worker(this.scriptUrl));
    return new Promise((resolve) => {
      this.answer = resolve;
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        resolve(data);
      };
      worker.onerror = (event) => {
        event.preventDefault();
        resolve({ crash: `this browser cannot run caffelint (${event.message || "its worker did not start"})` });
      };
      worker.postMessage(message);
    });
  }

  private stop(): void {
    this.worker?.terminate();
    this.worker = null;
    this.binaries = new Map();
  }
}
