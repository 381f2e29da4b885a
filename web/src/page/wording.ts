export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;
}

/** In the units that `caffelint memory` prints. */
export function size(bytes: number): string {
  const mebibytes = bytes / 2 ** 20;
  if (mebibytes >= 2048) return `${(mebibytes / 1024).toFixed(2)} GiB`;
  if (mebibytes >= 100) return `${Math.round(mebibytes).toLocaleString("en")} MiB`;
  if (mebibytes >= 1) return `${mebibytes.toFixed(1)} MiB`;
  return bytes >= 1024 ? `${(bytes / 1024).toFixed(1)} KiB` : `${bytes} B`;
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
