import type { Diagnostic } from "../base/diagnostic.ts";
import { codeOf, PinionError } from "../base/errors.ts";
import { stripControls } from "../base/text/terminal-text.ts";

const FLUSH_AT_CHARACTERS = 256 * 1024;

const DIRECT_WRITE = Symbol.for("pinion.directWrite");
type Stream = NodeJS.WriteStream & { [DIRECT_WRITE]?: NodeJS.WriteStream["write"] };

/** From now on only an `Output` reaches stdout. All else that is written there, as by `console.log`, goes to stderr. */
export function divertStdout(): void {
  const stdout: Stream = process.stdout;
  stdout[DIRECT_WRITE] ??= stdout.write;
  stdout.write = (...args: unknown[]): boolean => {
    Reflect.apply(quietStderr().write, process.stderr, args);
    // A writer that waited for stdout to drain would wait for ever.
    return true;
  };
}

/** A function that writes to the real stdout at once, whatever diverts it now or later. */
export function realStdoutWriter(): (text: string) => void {
  const stdout: Stream = process.stdout;
  const write = stdout[DIRECT_WRITE] ?? stdout.write;
  return (text) => void write.call(stdout, text);
}

/** With stderr closed, the error cannot be reported. */
function quietStderr(): NodeJS.WriteStream {
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  return process.stderr;
}

/** A mode's stdout. It joins what one tick writes into one system call, and tells a producer when to wait. */
export class Output {
  /** Aborts when nothing more can be written, as when the reader has gone. */
  readonly closed: AbortSignal;
  readonly #stream: Stream;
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

  /** Waits until the reader has everything. A reader that left early is not an error, but a full disk is. */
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
    const write = this.#stream[DIRECT_WRITE] ?? this.#stream.write;
    const safe = this.#stream.isTTY ? escapeHighControls(text) : text;
    this.#written = new Promise((resolve) => write.call(this.#stream, safe, "utf8", () => resolve()));
  }
}

/** JSON leaves these in its strings as they are, and a terminal obeys them. */
function escapeHighControls(json: string): string {
  return json.replace(/[\x7f-\x9f]/g, (found) => `\\u00${found.charCodeAt(0).toString(16)}`);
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
  lastNote = new Promise((resolve) => quietStderr().write(`${line}\n`, resolve));
}

export function report({ type, message }: Diagnostic): void {
  note(`${{ error: "Error: ", warning: "Warning: ", info: "" }[type]}${stripControls(message)}`);
}

export async function drainNotes(): Promise<void> {
  await lastNote;
}
