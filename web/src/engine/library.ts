// One instance of the WebAssembly module, whose functions are defined in `src/browser/exports.rs`.

interface Exports {
  memory: WebAssembly.Memory;
  caffelint_start(): void;
  caffelint_input(length: number): number;
  caffelint_output(): number;
  caffelint_output_length(): number;
  caffelint_answer(): void;
  caffelint_made_file(): number;
  caffelint_made_file_length(): number;
  caffelint_keep_binary(fileLength: number): void;
}

const encoder = new TextEncoder();

/** Converts an address to an unsigned number, because WebAssembly returns addresses above 2 GiB as negative numbers. */
const unsigned = (address: number): number => address >>> 0;

export class Library {
  private constructor(private readonly exports: Exports) {
    exports.caffelint_start();
  }

  static async load(module: BufferSource): Promise<Library> {
    const { instance } = await WebAssembly.instantiate(module);
    return new Library(instance.exports as unknown as Exports);
  }

  /** Takes a JSON request and returns the JSON answer. If this throws, only `explain` may be called afterwards. */
  answer(request: string): string {
    this.fillInput(encoder.encode(request));
    this.exports.caffelint_answer();
    return this.output();
  }

  /** A copy of the file that the last request made, if it made one. */
  madeFile(): Uint8Array<ArrayBuffer> | undefined {
    const at = unsigned(this.exports.caffelint_made_file());
    const length = this.exports.caffelint_made_file_length();
    return length > 0 ? new Uint8Array(this.exports.memory.buffer, at, length).slice() : undefined;
  }

  keepBinary(path: string, content: Uint8Array): void {
    this.fillInput(content, encoder.encode(path));
    this.exports.caffelint_keep_binary(content.length);
  }

  /** Returns a message for the user that explains why a call threw. */
  explain(trap: unknown): string {
    const bug = (reason: string) => `caffelint has a bug (${reason}). Please report it, with the file`;
    if (!(trap instanceof WebAssembly.RuntimeError && /unreachable/i.test(trap.message))) {
      return /stack|recursion|out of bounds/i.test(String(trap))
        ? "the browser's stack is too small for these files. Try the command-line version"
        : bug(String(trap));
    }
    // Rust aborts on a panic and when it runs out of memory. Only a panic leaves a message in the output.
    const panic = this.output().replaceAll("\n", " ");
    return panic ? bug(panic) : "the browser has too little memory for these files. Try the command-line version";
  }

  private fillInput(...parts: Uint8Array[]): void {
    let at = unsigned(this.exports.caffelint_input(parts.reduce((length, part) => length + part.length, 0)));
    for (const part of parts) {
      new Uint8Array(this.exports.memory.buffer).set(part, at);
      at += part.length;
    }
  }

  private output(): string {
    const at = unsigned(this.exports.caffelint_output());
    const length = this.exports.caffelint_output_length();
    return new TextDecoder().decode(new Uint8Array(this.exports.memory.buffer, at, length));
  }
}
