import type { ProjectFile, Project } from "../../engine/api";

/** All that the user has given. It is never changed in place, so an answer is fresh if its parts are the same objects. */
export interface Work extends Project {
  /** The path of the file in the editor. */
  active: string;
  /** The fragment of the example that it began as, until the user adds a file. */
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

/** Whether it stays inside the folder that an archive is unpacked in. */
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

/** The file to show first. A training net has most to say, and a template has least. */
export function mainFile(files: ProjectFile[]): string {
  const likely = [/^(?!.*solver).*train.*\.prototxt$/i, /^(?!.*solver).*\.(prototxt|pt)$/i, /\.prototxt$/i, /\.log$/i];
  const depth = ({ path }: ProjectFile) => path.split("/").length;
  const nearestFirst = files.toSorted((one, other) => depth(one) - depth(other));
  const likeliest = (some: ProjectFile[]) =>
    likely.map((name) => some.find((file) => name.test(baseName(file.path)))).find(Boolean);
  const found = likeliest(nearestFirst.filter(({ path }) => !/template/i.test(path))) ?? likeliest(nearestFirst);
  return (found ?? files.find((file) => typeof file.content === "string") ?? files[0])?.path ?? "";
}
