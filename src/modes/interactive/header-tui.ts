import { type Component, renderGuarded } from "../../tui/component.ts";
import { TUI } from "../../tui/tui.ts";

/**
 * A TUI with a header above all that is committed. The header stays live until something follows it, so that a theme
 * or an extension can change it at the start without a reprint.
 */
export class HeaderTUI extends TUI {
  #header: Component | undefined;
  #hasPrinted = false;

  setHeader(header: Component, reprintBody: (width: number) => readonly string[]): void {
    this.#header = header;
    this.onReprint = (width) => {
      const body = reprintBody(width);
      this.#hasPrinted = body.length > 0;
      return this.#hasPrinted ? [...this.#headerLines(width), ...body] : [];
    };
  }

  /** Shows a change to what may be printed already. */
  refresh(): void {
    this.requestRender(this.#hasPrinted);
  }

  override commit(lines: readonly string[]): void {
    if (lines.length === 0) return;
    if (!this.#hasPrinted) super.commit(this.#headerLines(this.terminal.columns));
    this.#hasPrinted = true;
    super.commit(lines);
  }

  override render(width: number): readonly string[] {
    // The children come first, since they may commit as they draw.
    const live = super.render(width);
    return this.#hasPrinted ? live : [...this.#headerLines(width), ...live];
  }

  override stop(): void {
    // The live region is about to be committed, which puts the header before it.
    if (!this.#hasPrinted) this.commit([""]);
    super.stop();
  }

  #headerLines(width: number): readonly string[] {
    return this.#header ? renderGuarded(this.#header, width) : [];
  }
}
