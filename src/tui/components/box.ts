import { Container } from "../component.ts";
import { drawFramed, type Frame, roomInside } from "./frame.ts";

/** Its children, with padding and a background. */
export class Box extends Container {
  readonly #frame: Frame;
  #drawn?: { cacheKey: string; content: readonly string[]; lines: readonly string[] };

  constructor(paddingX = 1, paddingY = 1, bgFn?: (text: string) => string) {
    super();
    this.#frame = { paddingX, paddingY, background: bgFn };
  }

  setBgFn(bgFn?: (text: string) => string): void {
    this.#frame.background = bgFn;
  }

  setPaddingX(paddingX: number): void {
    this.#frame.paddingX = paddingX;
  }

  override render(width: number): readonly string[] {
    const content = super.render(roomInside(this.#frame, width));
    // A sample of the paint, since the same function gives other colours once the theme changes.
    const cacheKey = `${width} ${this.#frame.paddingX} ${this.#frame.background?.(" ")}`;
    const last = this.#drawn;
    if (
      last?.cacheKey === cacheKey &&
      last.content.length === content.length &&
      content.every((line, at) => line === last.content[at])
    ) {
      return last.lines;
    }
    this.#drawn = { cacheKey, content, lines: drawFramed(this.#frame, width, content) };
    return this.#drawn.lines;
  }
}
