// Parses the shapes field leniently, because users paste a whole flag, use commas, or omit the blob name or batch size.

import type { Checked } from "../engine/api";

const SEPARATOR = /\s*[,×*]\s*|(?<=\d)\s*x\s*(?=\d)|(?<=\d)\s+(?=\d+(?:\s|$))/g;

/** Returns the shapes in the engine's format, such as `data=Nx3x224x224`. */
export function readShapes(text: string, checked: Checked | null): string[] {
  const wanted = checked?.notChecked.flatMap(({ remedy }) => (remedy.kind === "give-shape" ? [remedy] : [])) ?? [];
  const plain = text
    .replace(/--shape[= ]*|["'()[\]]/g, " ")
    .replace(/\s*=\s*/g, "=")
    .replace(/,\s*(?=[^\s=,]+=)/g, " ")
    .replace(SEPARATOR, "x");
  return plain.split(/\s+/).filter(Boolean).map((shape) => {
    const at = shape.lastIndexOf("=");
    const sizes = shape.slice(at + 1);
    if (at < 0 && !/^[N\d]+(x\d+)+$/.test(sizes)) return shape;
    const blob = at < 0 ? (wanted[0]?.blob ?? "data") : shape.slice(0, at);
    const axes = wanted.find((one) => one.blob === blob)?.sizes.split("x").length;
    // Three numbers are an image's channels, height and width, unless the blob is known to have three axes.
    const isImage = /^\d+x\d+x\d+$/.test(sizes) && (axes === undefined ? /^[134]x/.test(sizes) : axes === 4);
    return `${blob}=${isImage ? "Nx" : ""}${sizes}`;
  });
}
