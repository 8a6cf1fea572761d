import { type Frame, Renderer, type Size } from "./renderer.ts";

interface Source {
  /** The live lines. It may commit others meanwhile. */
  render(width: number): readonly string[];
  onReprint?: (width: number) => readonly string[];
  onError(thrown: unknown): void;
}

/** Decides which committed lines a frame prints: the new ones, and those that a resize or a request has made wrong. */
export class CommitBuffer {
  /** Set for every committed line to be printed again. */
  needsFullReprint = false;
  /** Set for those that are still on the screen. */
  needsVisibleReprint = false;
  /** How many more lines those have become. */
  grownBy = 0;
  fullRedraws = 0;
  readonly #source: Source;
  readonly #renderer = new Renderer();
  #committed: string[] = [];
  #drawnAt?: Size;

  constructor(source: Source) {
    this.#source = source;
  }

  commit(lines: readonly string[]): void {
    for (const line of lines) this.#committed.push(String(line));
  }

  draw(size: Size, options: Pick<Frame, "cover" | "showCursor" | "holdsScroll">): string {
    const live = this.#compose(size);
    return this.#renderer.draw({ ...size, ...options, finished: this.#committed.splice(0), live });
  }

  /** The last frame before another program has the terminal. */
  finish(size: Size, keepLive: boolean): string {
    const live = this.#compose(size);
    if (keepLive) this.commit(live);
    const bytes = this.#renderer.draw({ ...size, finished: this.#committed.splice(0), live: [], showCursor: false });
    this.#renderer.release();
    return bytes;
  }

  /** Leaves the lines to print in `#committed`, and returns the live ones. */
  #compose(size: Size): readonly string[] {
    const before = this.#drawnAt ?? size;
    const { needsFullReprint, needsVisibleReprint, grownBy } = this;
    this.#drawnAt = size;
    this.needsFullReprint = false;
    this.needsVisibleReprint = false;
    this.grownBy = 0;
    const needsReprint =
      needsFullReprint || needsVisibleReprint || size.width !== before.width || size.height !== before.height;
    if (!needsReprint) return this.#source.render(size.width);

    this.fullRedraws++;
    // What was never printed must be, however far back it begins, so it is counted first.
    if (!needsFullReprint && this.#source.onReprint) this.#source.render(size.width);
    const unprinted = this.#committed.length;
    let wanted = Infinity;
    if (!this.#recommit(size.width)) this.#renderer.eraseLive(size.width);
    else if (needsFullReprint) this.#renderer.startOver(size);
    else wanted = this.#renderer.eraseRecent(before, size) + grownBy + unprinted;
    const live = this.#source.render(size.width);
    this.#committed.splice(0, Math.max(0, this.#committed.length - wanted));
    return live;
  }

  #recommit(width: number): boolean {
    try {
      const lines = this.#source.onReprint?.(width);
      if (lines) this.#committed = Array.from(lines, String);
      return lines !== undefined;
    } catch (thrown) {
      this.#source.onError(thrown);
      return false;
    }
  }
}
