import { readFileSync } from "node:fs";
import { type IPty, spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import type { Agent } from "./agents.ts";
import type { Home } from "./home.ts";

const SIZE = { cols: 120, rows: 40 };
const PATIENCE_MS = 120_000;
const MS_PER_TICK = 10;

/** An agent in a pseudo-terminal, and what a terminal would show of it. */
export class Screen {
  readonly #terminal = new xterm.Terminal({ ...SIZE, allowProposedApi: true });
  readonly #child: IPty;
  readonly #exited: Promise<unknown>;

  constructor({ node, script }: Agent, { cwd, env }: Home, args: string[] = []) {
    this.#child = spawn(node, [script, ...args], { ...SIZE, cwd, env, name: "xterm-256color" });
    this.#child.onData((data) => this.#terminal.write(data));
    this.#terminal.onData((answer) => this.type(answer));
    this.#exited = new Promise((resolve) => this.#child.onExit(resolve));
  }

  type(text: string): void {
    this.#child.write(text);
  }

  /** Until then, it is the kernel that would echo a key. */
  takesKeys(): Promise<void> {
    return this.#until(() => this.#terminal.modes.bracketedPasteMode, "The terminal was never taken");
  }

  shows(text: string): Promise<void> {
    return this.#until(() => this.#text().includes(text), `"${text}" never showed`);
  }

  /** User and system time so far, of all threads. Linux only. */
  cpuMs(): number {
    const fields = readFileSync(`/proc/${this.#child.pid}/stat`, "utf8")
      .replace(/^.*\) /, "")
      .split(" ");
    return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
  }

  /** An orderly exit, since that is when Node saves the code that it compiled. */
  async close(): Promise<void> {
    this.#child.kill("SIGTERM");
    await this.#exited;
    this.#terminal.dispose();
  }

  #text(): string {
    const { active } = this.#terminal.buffer;
    return Array.from({ length: SIZE.rows }, (_, row) =>
      active.getLine(active.baseY + row)?.translateToString(true),
    ).join("\n");
  }

  #until(holds: () => boolean, failure: string): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`${failure}. The screen:\n${this.#text()}`)), PATIENCE_MS);
      const check = (): void => {
        if (!holds()) return;
        clearTimeout(timer);
        watch.dispose();
        resolve();
      };
      const watch = this.#terminal.onWriteParsed(check);
      check();
    });
  }
}
