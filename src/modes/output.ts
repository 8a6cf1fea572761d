import type { Diagnostic } from "../base/diagnostic.ts";
import { codeOf, PinionError } from "../base/errors.ts";
import { stripControls } from "../base/terminal-text.ts";

const FLUSH_AT_CHARACTERS = 256 * 1024;

/** A mode's stdout. It joins what one tick writes into one system call, and tells a producer when to wait. */
export class Output {
  /** Aborts when nothing more can be written, as when the reader has gone. */
  readonly closed: AbortSignal;
  readonly #stream: NodeJS.WriteStream;
  #buffer = "";
  #written: Promise<void> = Promise.resolve();

  constructor(stream: NodeJS.WriteStream = process.stdout) {
    const closing = new AbortController();
    this.closed = closing.signal;
    this.#stream = stream.on("error", (error) => closing.abort(error));
  }

  write(text: string): void {
    if (this.#buffer === "") setImmediate(() => this.#flush());
    this.#buffer += text;
    if (this.#buffer.length >= FLUSH_AT_CHARACTERS) this.#flush();
  }

  /** Writes text of a model's or a file's, which a terminal must show and not obey. */
  writeText(text: string): void {
    this.write(this.#stream.isTTY ? stripControls(text) : text);
  }

  /** A promise to wait on while the reader is behind. */
  backlog(): Promise<void> | undefined {
    return this.#stream.writableLength > FLUSH_AT_CHARACTERS ? this.#written : undefined;
  }

  /** Waits until the reader has everything. A reader that left early is no fault, but a full disk is. */
  async finish(): Promise<void> {
    this.#flush();
    await this.#written;
    const error = this.#stream.errored ?? this.closed.reason;
    if (error && !isReaderGone(error)) throw new PinionError(`Cannot write the output: ${error.message}`);
  }

  #flush(): void {
    const text = this.#buffer;
    this.#buffer = "";
    if (text === "" || this.closed.aborted) return;
    this.#written = new Promise((resolve) => this.#stream.write(text, () => resolve()));
  }
}

function isReaderGone(error: unknown): boolean {
  return codeOf(error) === "EPIPE" || codeOf(error) === "ECONNRESET";
}

/** Prints one whole text to stdout. */
export async function print(text: string): Promise<void> {
  const output = new Output();
  output.writeText(text);
  await output.finish();
}

let lastNote: Promise<unknown> | undefined;

/** Writes a line to stderr. */
export function note(line: string): void {
  // With stderr closed there is nobody left to tell.
  if (!lastNote) process.stderr.on("error", () => {});
  lastNote = new Promise((resolve) => process.stderr.write(`${line}\n`, resolve));
}

export function report({ type, message }: Diagnostic): void {
  note(`${{ error: "Error: ", warning: "Warning: ", info: "" }[type]}${stripControls(message)}`);
}

export async function drainNotes(): Promise<void> {
  await lastNote;
}
