/** Thirty frames a second look smooth, and leave most of the time for the work that is being shown. */
const FRAME_MS = 33;

/** Gathers requests into frames. No timer runs unless a frame is pending. */
export class FrameScheduler {
  readonly #draw: () => void;
  #cancel?: () => void;
  #lastFrameAt = -Infinity;

  constructor(draw: () => void) {
    this.#draw = draw;
  }

  /** A frame as soon as the rate allows. */
  request(): void {
    if (!this.#cancel) this.after(this.#lastFrameAt + FRAME_MS - performance.now());
  }

  /** A frame after this long, in place of any that was pending. With no delay, it comes once this turn's input is read. */
  after(delayMs: number): void {
    this.cancel();
    const frame = (): void => {
      this.#cancel = undefined;
      this.#lastFrameAt = performance.now();
      this.#draw();
    };
    if (delayMs > 0) {
      const timer = setTimeout(frame, delayMs);
      this.#cancel = () => clearTimeout(timer);
    } else {
      const immediate = setImmediate(frame);
      this.#cancel = () => clearImmediate(immediate);
    }
  }

  cancel(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
