import type { ProjectFile, Project } from "../../engine/api";

/**
 * Everything that the user has provided: files and settings. It is immutable, so changes are detected by comparing
 * object identity.
 */
export interface Work extends Project {
  /** The path of the file in the editor. */
  active: string;
  /** The URL fragment of the built-in example that these files came from. It is cleared when the user adds a file. */
  example?: string;
}

export function contentOf(work: Project, path: string): string | Uint8Array | undefined {
  return work.files.find((file) => file.path === path)?.content;
}

export function withContents(files: ProjectFile[], contents: Map<string, string>): ProjectFile[] {
  return files.map(({ path, content }) => ({ path, content: contents.get(path) ?? content }));
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Returns true if the path is relative and has no `.` or `..` parts, so that it cannot escape the folder of an unpacked
 * archive.
 */
export function isPlainPath(path: string): boolean {
  return path.split(/[/\\]/).every((name) => name !== "" && name !== "." && name !== "..");
}

export function unusedName(work: Project, stem: string, extension: string): string {
  let name = `${stem}.${extension}`;
  for (let number = 2; contentOf(work, name) !== undefined; number++) name = `${stem}-${number}.${extension}`;
  return name;
}

export function isWeights(path: string): boolean {
  return /\.caffemodel(\.h5)?$/i.test(path);
}

export function isPrototxt(path: string): boolean {
  return /\.(prototxt|pt)$/i.test(path);
}

/** Returns the path of the file to show first. A training net is preferred, and templates come last. */
export function mainFile(files: ProjectFile[]): string {
  const likely = [/^(?!.*solver).*train.*\.prototxt$/i, /^(?!.*solver).*\.(prototxt|pt)$/i, /\.prototxt$/i, /\.log$/i];
  const depth = ({ path }: ProjectFile) => path.split("/").length;
  const nearestFirst = files.toSorted((one, other) => depth(one) - depth(other));
  const likeliest = (some: ProjectFile[]) =>
    likely.map((name) => some.find((file) => name.test(baseName(file.path)))).find(Boolean);
  const found = likeliest(nearestFirst.filter(({ path }) => !/template/i.test(path))) ?? likeliest(nearestFirst);
  return (found ?? files.find((file) => typeof file.content === "string") ?? files[0])?.path ?? "";
}
