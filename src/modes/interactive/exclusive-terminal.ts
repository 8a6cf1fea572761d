// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of them
import { ProcessTerminal } from "../../tui/screen/terminal.ts";
import { writePastDiversion } from "../output.ts";

/** Bells, titles and desktop notifications, which leave the screen as it is. */
const DRAWS_NOTHING = /^(?:\x07|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\))+$/;

/** The process's terminal. While it is started, what other code prints goes to `onStray`, and cannot tear the screen. */
export class ExclusiveTerminal extends ProcessTerminal {
  readonly #onStray: (text: string) => void;
  readonly #write = writePastDiversion();
  #release: (() => void)[] = [];

  constructor(onStray: (text: string) => void) {
    super();
    this.#onStray = onStray;
  }

  override write(data: string): void {
    this.#write(data);
  }

  override start(onInput: (data: string) => void, onResize: () => void): void {
    super.start(onInput, onResize);
    const streams = [process.stdout, process.stderr].filter(({ isTTY }) => isTTY);
    this.#release = streams.map((stream) => this.#capture(stream));
  }

  override stop(): void {
    for (const release of this.#release.splice(0)) release();
    super.stop();
  }

  #capture(stream: NodeJS.WriteStream): () => void {
    const { write } = stream;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const text = Buffer.from(chunk).toString();
      if (DRAWS_NOTHING.test(text)) this.write(text);
      else this.#onStray(text);
      const written = rest.at(-1);
      if (typeof written === "function") process.nextTick(written);
      return true;
    };
    return () => {
      stream.write = write;
    };
  }
}
