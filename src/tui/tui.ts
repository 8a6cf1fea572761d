import { messageOf } from "../base/errors.ts";
import { type Component, Container, invalidateGuarded } from "./component.ts";
import { isKeyRelease } from "./keys/match.ts";
import { FrameClock } from "./screen/frame-clock.ts";
import { Layers, type OverlayHandle } from "./screen/layers.ts";
import type { OverlayOptions } from "./screen/overlay-layout.ts";
import { Renderer, type Size } from "./screen/renderer.ts";
import type { Terminal } from "./screen/terminal.ts";
import { ColorQueries, type ColorQueryOptions, type TerminalColors } from "./screen/terminal-colors.ts";
import { replaceControlCharacters } from "./text/escapes.ts";

/** `consume` keeps the key from everyone after; `data` gives them another in its place. */
export type TuiInputListenerResult = { consume?: boolean; data?: string } | undefined;
export type TuiInputListener = (data: string) => TuiInputListenerResult;

/** Dragging a window's edge sends many sizes, and only the last is worth printing everything for. */
const RESIZE_SETTLES_MS = 50;

/**
 * Draws inline. Its children are the live region, which is redrawn where it changes; of one taller than the screen,
 * the end is shown. Lines given to `commit` are printed above it, once, and go on into the terminal's scrollback.
 */
export class TUI extends Container {
  readonly mode = "regular";
  readonly terminal: Terminal;
  /** Gives all that was committed, drawn for this width. Without it, committed lines stay as they were printed. */
  onReprint?: (width: number) => readonly string[];
  /** Told when a key handler or `onReprint` fails. */
  onError = (thrown: unknown): void => this.commit([replaceControlCharacters(`[Failed: ${messageOf(thrown)}]`)]);

  readonly #renderer = new Renderer();
  readonly #clock = new FrameClock(() => this.renderNow());
  readonly #layers = new Layers({ size: () => this.#size(), changed: () => this.requestRender() });
  readonly #colors = new ColorQueries();
  readonly #listeners = new Set<TuiInputListener>();
  #committed: string[] = [];
  #showCursor: boolean;
  #running = false;
  #reprintOwed = false;
  #drawnAt?: Size;
  #fullRedraws = 0;

  constructor(terminal: Terminal, showHardwareCursor = true) {
    super();
    this.terminal = terminal;
    this.#showCursor = showHardwareCursor;
  }

  get fullRedraws(): number {
    return this.#fullRedraws;
  }

  /** Takes the terminal, also after `stop` or `suspend`. */
  start(): void {
    if (this.#running) return;
    this.#running = true;
    this.terminal.start(
      (data) => this.#receive(data),
      () => this.#clock.after(RESIZE_SETTLES_MS),
    );
    this.#clock.after(0);
  }

  /** Gives the terminal back, with the whole live region left printed and the cursor below it. */
  stop(): void {
    this.#leave(true);
  }

  /** Gives the terminal back with the live region erased, for Ctrl+Z, an external editor or a tidy exit. */
  suspend(): void {
    this.#leave(false);
  }

  /** Prints lines above the live region in the next frame. It may be called from a child's `render`. */
  commit(lines: readonly string[]): void {
    for (const line of lines) this.#committed.push(String(line));
    if (lines.length) this.requestRender();
  }

  /** Empties the screen and the scrollback in the next frame, and prints what `onReprint` gives. */
  reprint(): void {
    this.requestRender(true);
  }

  requestRender(force = false): void {
    this.#reprintOwed ||= force;
    if (this.#running) this.#clock.request();
  }

  renderNow(force = false): void {
    this.#reprintOwed ||= force;
    if (!this.#running) return;
    this.#clock.cancel();
    const size = this.#prepare();
    this.#layers.settle();
    const live = this.render(size.width);
    const cover = this.#layers.anyShowing ? (screen: string[]): void => this.#layers.drawOver(screen) : undefined;
    const bytes = this.#renderer.draw({
      ...size,
      finished: this.#committed.splice(0),
      live,
      cover,
      showCursor: this.#showCursor,
    });
    if (bytes) this.terminal.write(bytes);
  }

  override invalidate(): void {
    super.invalidate();
    for (const component of this.#layers.components()) invalidateGuarded(component);
  }

  getShowHardwareCursor(): boolean {
    return this.#showCursor;
  }

  setShowHardwareCursor(enabled: boolean): void {
    this.#showCursor = enabled;
    this.requestRender();
  }

  getFocusedComponent(): Component | null {
    return this.#layers.focused;
  }

  setFocus(component: Component | null): void {
    this.#layers.setFocus(component);
  }

  showOverlay(component: Component, options: OverlayOptions = {}): OverlayHandle {
    return this.#layers.show(component, options);
  }

  hideOverlay(): void {
    this.#layers.removeFrontmost();
  }

  hasOverlay(): boolean {
    return this.#layers.anyShowing;
  }

  /** Listeners see each key before the focused component does, in the order that they were added. */
  addInputListener(listener: TuiInputListener): () => void {
    this.#listeners.add(listener);
    return () => this.removeInputListener(listener);
  }

  removeInputListener(listener: TuiInputListener): void {
    this.#listeners.delete(listener);
  }

  /** Call it after `start`. The result is empty when the terminal does not answer in time. */
  queryTerminalColors(options: ColorQueryOptions): Promise<TerminalColors> {
    return this.#colors.ask(this.terminal, options);
  }

  #size(): Size {
    return { width: Math.max(1, this.terminal.columns), height: Math.max(1, this.terminal.rows) };
  }

  /** Erases whatever a resize or a request to reprint has made wrong. */
  #prepare(): Size {
    const size = this.#size();
    const last = this.#drawnAt ?? size;
    const rowsInUse = this.#layers.anyShowing ? last.height : this.#renderer.liveRows;
    const spoilt = this.#reprintOwed || size.width !== last.width || size.height < rowsInUse;
    this.#drawnAt = size;
    this.#reprintOwed = false;
    if (spoilt) this.#fullRedraws++;
    if (spoilt && this.onReprint) this.#guard(() => this.#replaceCommitted(this.onReprint?.(size.width) ?? []));
    if (spoilt || size.height !== last.height) this.#renderer.eraseLive(size.width);
    return size;
  }

  #replaceCommitted(lines: readonly string[]): void {
    this.#committed = Array.from(lines, String);
    this.#renderer.eraseAll();
  }

  #leave(keepLive: boolean): void {
    if (!this.#running) return;
    this.#running = false;
    this.#clock.cancel();
    try {
      const size = this.#prepare();
      if (keepLive) this.commit(this.render(size.width));
      this.terminal.write(
        this.#renderer.draw({ ...size, finished: this.#committed.splice(0), live: [], showCursor: false }),
      );
      this.#renderer.release();
    } finally {
      this.terminal.showCursor();
      this.terminal.stop();
    }
  }

  #receive(input: string): void {
    if (this.#colors.take(input)) return;
    // A listener that matches a key would act on its release too, so releases go only to a component that asks.
    const isRelease = isKeyRelease(input);
    if (isRelease && !this.#layers.focused?.wantsKeyRelease) return;
    this.#clock.after(0);
    let data = input;
    for (const listener of isRelease ? [] : [...this.#listeners]) {
      const result = this.#guard(() => listener(data));
      data = result?.data ?? data;
      if (result?.consume || !data) return;
    }
    this.#guard(() => this.#layers.focused?.handleInput?.(data));
  }

  #guard<Result>(action: () => Result): Result | undefined {
    try {
      const result = action();
      if (result instanceof Promise) result.catch((thrown) => this.onError(thrown));
      return result;
    } catch (thrown) {
      this.onError(thrown);
      return undefined;
    }
  }
}
