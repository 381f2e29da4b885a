// The worker's whole script: unpacks the library, and passes requests to it.

import { Library } from "./library";
import type { FromWorker, ToWorker } from "./messages";

/** The module, gzipped and in base64. `build.mjs` defines it. */
declare const PACKED_WASM: string;

function unpack(): Promise<ArrayBuffer> {
  const packed = atob(PACKED_WASM);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

function run(library: Library, { request, binaries }: ToWorker): FromWorker {
  try {
    for (const { path, content } of binaries) library.keepBinary(path, content);
    return { reply: library.answer(request), file: library.madeFile() };
  } catch (trap) {
    return { crash: library.explain(trap) };
  }
}

const loading = (async () => Library.load(await unpack()))();

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  void loading
    .then((library) => run(library, data))
    .catch((error: unknown): FromWorker => ({ crash: `this browser cannot run caffelint (${String(error)})` }))
    .then((message) => {
      postMessage(message, { transfer: "reply" in message && message.file ? [message.file.buffer] : [] });
    });
};
