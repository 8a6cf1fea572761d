const LINE_FEED = 0x0a;

export interface LineHandlers {
  /** One line, without its LF. */
  onLine(line: Buffer): void;
  /** A longer line is dropped. `onExceeded` is called as soon as that is known. */
  limit?: { bytes: number; onExceeded(): void };
}

/** Splits bytes on LF and on nothing else, however they are cut into chunks. */
export class LineSplitter {
  readonly #handlers: LineHandlers;
  #parts: Buffer[] = [];
  #length = 0;
  #dropping = false;

  constructor(handlers: LineHandlers) {
    this.#handlers = handlers;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      this.#keep(chunk.subarray(start, end));
      this.#finishLine();
      start = end + 1;
    }
    if (start < chunk.length) this.#keep(chunk.subarray(start));
  }

  /** Delivers a last line that has no LF. */
  end(): void {
    if (this.#length > 0) this.#finishLine();
  }

  #keep(part: Buffer): void {
    if (this.#dropping) return;
    this.#parts.push(part);
    this.#length += part.length;
    const { limit } = this.#handlers;
    if (!limit || this.#length <= limit.bytes) return;
    this.#dropping = true;
    this.#parts = [];
    limit.onExceeded();
  }

  #finishLine(): void {
    const parts = this.#parts;
    const dropped = this.#dropping;
    this.#parts = [];
    this.#length = 0;
    this.#dropping = false;
    if (!dropped) this.#handlers.onLine(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts));
  }
}
