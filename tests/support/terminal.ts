import { PassThrough, Writable } from "node:stream";
import xterm from "@xterm/headless";
import { ProcessTerminal } from "../../src/tui/screen/terminal.ts";

/** The real ProcessTerminal, with a terminal emulator at the other end of its streams. */
export class VirtualTerminal extends ProcessTerminal {
  readonly emulator;
  /** Every write so far. */
  readonly written: string[];
  readonly #keyboard;
  readonly #display;

  constructor(columns = 80, rows = 24) {
    const emulator = new xterm.Terminal({ cols: columns, rows, scrollback: 20_000, allowProposedApi: true });
    const written: string[] = [];
    const keyboard = Object.assign(new PassThrough(), {
      isRaw: false,
      setRawMode: (raw: boolean) => Object.assign(keyboard, { isRaw: raw }),
    });
    const write = (data, _encoding, done) => {
      written.push(data);
      emulator.write(data);
      done();
    };
    const display = Object.assign(new Writable({ write, decodeStrings: false }), { columns, rows });
    super(keyboard, display);
    emulator.onData((answer) => keyboard.write(answer));
    this.emulator = emulator;
    this.written = written;
    this.#keyboard = keyboard;
    this.#display = display;
  }

  get isRaw() {
    return this.#keyboard.isRaw;
  }

  type(data: string | Uint8Array) {
    this.#keyboard.write(data);
  }

  resize(columns: number, rows: number) {
    this.emulator.resize(columns, rows);
    Object.assign(this.#display, { columns, rows }).emit("resize");
  }

  /** The scrollback and the screen, once all that was written has been shown, without blank rows at the end. */
  async lines() {
    await new Promise<void>((resolve) => this.emulator.write("", resolve));
    const buffer = this.emulator.buffer.active;
    const lines = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row).translateToString().trimEnd());
    return lines.slice(0, lines.findLastIndex(Boolean) + 1);
  }

  /** The screen alone. */
  async screen() {
    return (await this.lines()).slice(this.emulator.buffer.active.baseY);
  }

  async cursor() {
    await this.lines();
    const { cursorX, cursorY } = this.emulator.buffer.active;
    return { row: cursorY, column: cursorX };
  }
}
