import { type Component, Container } from "../../tui/component.ts";
import type { TUI } from "../../tui/tui.ts";
import type { Panel } from "./app.ts";
import { disposeGuarded } from "./panels.ts";

/** A place on the screen that extensions may fill, each under a key. While it is empty, it shows `usual`. */
export class Slot extends Container {
  readonly #tui: TUI;
  readonly #usual: Component[];
  readonly #filled = new Map<string, Panel>();

  constructor(tui: TUI, ...usual: Component[]) {
    super();
    this.#tui = tui;
    this.#usual = usual;
    this.children = usual;
  }

  set(key: string, panel: Panel | undefined): void {
    const old = this.#filled.get(key);
    if (panel) this.#filled.set(key, panel);
    else this.#filled.delete(key);
    if (old !== panel) disposeGuarded(this.#tui, old);
    this.children = this.#filled.size > 0 ? [...this.#filled.values()] : this.#usual;
    this.#tui.requestRender();
  }

  override clear(): void {
    for (const key of [...this.#filled.keys()]) this.set(key, undefined);
  }
}
