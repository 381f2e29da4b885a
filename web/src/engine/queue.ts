// Runs tasks one at a time, in the order in which they were added.

export class Queue {
  private last: Promise<unknown> = Promise.resolve();
  private readonly newest = new Map<string, symbol>();

  add<T>(task: () => Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result.catch(() => undefined);
    return result;
  }

  /** Cancels the replaceable tasks that have not started. They resolve to null. */
  dropWaiting(): void {
    this.newest.clear();
  }

  /**
   * Adds a task. If a newer task of the same kind is added before this one starts, this one is skipped and resolves to
   * null.
   */
  addReplaceable<T>(kind: string, task: () => Promise<T>): Promise<T | null> {
    const ticket = Symbol();
    this.newest.set(kind, ticket);
    return this.add(async () => (this.newest.get(kind) === ticket ? task() : null));
  }
}
