// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of them
import type { RgbColor } from "../theme/color.ts";
import type { Terminal } from "./terminal.ts";

export interface TerminalColors {
  foreground?: RgbColor;
  background?: RgbColor;
}

export interface ColorQueryOptions {
  timeoutMs: number;
  /** Gets an answer that came after the time was up. */
  onLateReply?: (colors: TerminalColors) => void;
}

const QUESTION = "\x1b]10;?\x07\x1b]11;?\x07";
const ANSWER = /^\x1b\](10|11);rgba?:([\da-f]+)\/([\da-f]+)\/([\da-f]+)/i;

/** Asks a terminal for its default colours, and picks the answers out of the input. */
export class ColorQueries {
  #colors: TerminalColors = {};
  #waiting: ((colors: TerminalColors) => void)[] = [];

  ask(terminal: Terminal, { timeoutMs, onLateReply }: ColorQueryOptions): Promise<TerminalColors> {
    return new Promise((resolve) => {
      let deliver: ColorQueryOptions["onLateReply"] = resolve;
      const timer = setTimeout(() => {
        deliver = onLateReply;
        resolve({});
      }, timeoutMs);
      this.#waiting.push((colors) => {
        clearTimeout(timer);
        deliver?.(colors);
      });
      terminal.write(QUESTION);
    });
  }

  /** True when `data` was an answer, and so is not a key. */
  take(data: string): boolean {
    const [, which, ...channels] = ANSWER.exec(data) ?? [];
    if (!which) return false;
    const [r = 0, g = 0, b = 0] = channels.map((hex) =>
      Math.round((Number.parseInt(hex, 16) * 255) / (16 ** hex.length - 1)),
    );
    this.#colors = { ...this.#colors, [which === "10" ? "foreground" : "background"]: { r, g, b } };
    if (which === "11") for (const deliver of this.#waiting.splice(0)) deliver(this.#colors);
    return true;
  }
}
