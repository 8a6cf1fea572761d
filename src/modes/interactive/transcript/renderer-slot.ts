import type { Component } from "../../../tui/component.ts";

/** Holds what an extension's renderer made. When that is nothing, or it fails at any point, the usual look is drawn. */
export class RendererSlot {
  #component: Component | undefined;
  #fallback: () => Component | undefined = () => undefined;
  #usual: Component | undefined;

  get hasComponent(): boolean {
    return Boolean(this.#component);
  }

  /** `make` is given what it made last time. */
  fill(make: (last: Component | undefined) => Component | undefined, fallback: () => Component | undefined): void {
    this.#fallback = fallback;
    this.#usual = undefined;
    try {
      this.#component = make(this.#component);
    } catch {
      this.#component = undefined;
    }
  }

  render(width: number): readonly string[] {
    try {
      const lines = this.#component?.render(width);
      if (Array.isArray(lines) && lines.every((line) => typeof line === "string")) return lines;
    } catch {
      this.#component = undefined;
    }
    this.#usual ??= this.#fallback();
    return this.#usual?.render(width) ?? [];
  }
}
