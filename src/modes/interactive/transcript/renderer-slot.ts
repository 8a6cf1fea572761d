import type { Component } from "../../../tui/component.ts";

/** Holds what an extension's renderer made. When that is nothing, or it fails at any point, the default is drawn. */
export class RendererSlot {
  #component: Component | undefined;
  #fallback: () => Component | undefined = () => undefined;
  #fallbackComponent: Component | undefined;

  get hasComponent(): boolean {
    return Boolean(this.#component);
  }

  /** `make` is given what it made last time. */
  fill(make: (last: Component | undefined) => Component | undefined, fallback: () => Component | undefined): void {
    this.#fallback = fallback;
    this.#fallbackComponent = undefined;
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
    this.#fallbackComponent ??= this.#fallback();
    return this.#fallbackComponent?.render(width) ?? [];
  }
}
