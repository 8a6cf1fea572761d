import { Container } from "../component.ts";
import { drawFramed, type Frame, roomInside } from "./frame.ts";

/** Its children, with padding and a background. */
export class Box extends Container {
  readonly #frame: Frame;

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
    return drawFramed(this.#frame, width, super.render(roomInside(this.#frame, width)));
  }
}
