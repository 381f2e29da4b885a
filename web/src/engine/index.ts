// The page's interface to the Rust library.

import type { Engine, Project } from "./api";
import { Connection } from "./connection";
import { Queue } from "./queue";
import { binariesOf, type Command, requestJson } from "./request";

export type * from "./api";
export { SettingError } from "./connection";

/**
 * The bundled source of `worker.ts`, defined by `build.mjs`. It is inlined because a page opened from disk cannot load
 * a worker from a file.
 */
declare const WORKER_SCRIPT: string;

export function createEngine(): Engine {
  const connection = new Connection(URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" })));
  const queue = new Queue();
  const task =
    <T>(command: Command, project: Project) =>
    async () =>
      connection.ask<T>(requestJson(command, project), binariesOf(project));
  return {
    stop() {
      queue.dropWaiting();
      connection.interrupt();
    },
    choices: () => queue.add(task({ name: "choices" }, { files: [], settings: {} })),
    check: (request) => queue.addReplaceable("check", task({ name: "check", active: request.active }, request)),
    triage: (request) =>
      queue.addReplaceable("triage", task({ name: "triage", log: request.log, model: request.model }, request)),
    format: (request) => queue.add(task({ name: "format", active: request.active }, request)),
    export: (request) => queue.add(task({ name: "export", active: request.active, dynamic: request.dynamic }, request)),
    fixAll: (request) =>
      queue.add(task({ name: "fixAll", active: request.active, unsafe: request.unsafe ?? false }, request)),
  };
}
