// Runs tasks one at a time, in the order of their coming.

export class Queue {
  private last: Promise<unknown> = Promise.resolve();
  private readonly newest = new Map<string, symbol>();

  add<T>(task: () => Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result.catch(() => undefined);
    return result;
  }

  /** The replaceable tasks that have not started give null. */
  dropWaiting(): void {
    this.newest.clear();
  }

  /** Gives null, without running the task, if another of its kind comes before its turn. */
  addReplaceable<T>(kind: string, task: () => Promise<T>): Promise<T | null> {
    const ticket = Symbol();
    this.newest.set(kind, ticket);
    return this.add(async () => (this.newest.get(kind) === ticket ? task() : null));
  }
}
