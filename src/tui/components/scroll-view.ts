import { type Component, Container } from "../component.ts";

export interface ScrollViewOptions {
  /** With "end", a view that is at the end stays there as the content grows. */
  follow?: "none" | "end";
}

/**
 * A scroll position in a component's lines. `render` gives all of them: its owner reports the heights with
 * `updateLayout`, and shows `viewportHeight` lines from `scrollTop`.
 */
export class ScrollView extends Container {
  readonly followEnd: boolean;
  #top = 0;
  #lastTop = 0;
  #height = 0;
  #following: boolean;
  /** It was put at the end and told not to follow. */
  #held = false;
  #requestRender: (() => void) | undefined;

  constructor(component: Component, { follow }: ScrollViewOptions = {}) {
    super();
    this.addChild(component);
    this.followEnd = follow === "end";
    this.#following = this.followEnd;
  }

  get scrollTop(): number {
    return this.#top;
  }

  get viewportHeight(): number {
    return this.#height;
  }

  get isFollowingEnd(): boolean {
    return this.#following;
  }

  updateLayout(contentHeight: number, viewportHeight: number, requestRender: () => void): void {
    this.#height = Math.max(0, viewportHeight);
    this.#lastTop = Math.max(0, contentHeight - this.#height);
    this.#requestRender = requestRender;
    this.#place(this.#following ? Infinity : this.#top, this.#held);
  }

  scrollTo(scrollTop: number, { disableFollow = false }: { disableFollow?: boolean } = {}): void {
    const [top, following] = [this.#top, this.#following];
    this.#place(scrollTop, disableFollow);
    if (this.#top !== top || this.#following !== following) this.#requestRender?.();
  }

  /** Returns the lines that were left over at an end. */
  scrollBy(lines: number): number {
    const target = this.#top + Math.trunc(lines);
    this.scrollTo(target);
    return target - this.#top;
  }

  scrollToStart(): void {
    this.scrollTo(0);
  }

  scrollToEnd(): void {
    this.scrollTo(Infinity);
  }

  #place(top: number, hold: boolean): void {
    this.#top = Math.max(0, Math.min(Math.trunc(top), this.#lastTop));
    const atEnd = this.#top === this.#lastTop;
    this.#held = atEnd && hold;
    this.#following = this.followEnd && atEnd && !hold;
  }
}
