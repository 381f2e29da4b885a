/** The library's size limit for a prototxt. */
export const LARGEST_TEXT = 64 * 2 ** 20;

/** Decodes the bytes as text only if saving that text gives the same bytes again. A BOM is therefore kept. */
export function textOrBytes(bytes: Uint8Array): string | Uint8Array {
  if (bytes.length > LARGEST_TEXT || bytes.includes(0)) return bytes;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return bytes;
  }
}

/** Returns a file's text for display, in whatever encoding it has. Returns null for a binary file. */
export function readable(content: string | Uint8Array | undefined): string | null {
  if (typeof content === "string") return content;
  if (!content || content.length > LARGEST_TEXT) return null;
  if (content[0] === 0xff && content[1] === 0xfe) return new TextDecoder("utf-16le").decode(content);
  if (content[0] === 0xfe && content[1] === 0xff) return new TextDecoder("utf-16be").decode(content);
  return content.includes(0) ? null : new TextDecoder("utf-8", { ignoreBOM: true }).decode(content);
}
