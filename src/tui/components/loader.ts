import { Container } from "../component.ts";
import { keyHint } from "../keys/hints.ts";
import { getKeybindings } from "../keys/keybindings.ts";
import type { Theme } from "../theme/theme.ts";
import { DynamicBorder } from "./dynamic-border.ts";
import { Spacer } from "./spacer.ts";
import { Text } from "./text.ts";

export interface LoaderIndicatorOptions {
  /** Drawn as they are, with their own colours. One frame stands still, and none hides the indicator. */
  frames?: string[];
  intervalMs?: number;
}

type Paint = (text: string) => string;
interface Screen {
  requestRender(): void;
}

const SPINNER = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];
const INTERVAL_MS = 80;

/** A spinner and a message. It turns from the moment it is made until `stop`. */
export class Loader extends Text {
  readonly #screen: Screen;
  readonly #paintSpinner: Paint;
  readonly #paintMessage: Paint;
  #message: string;
  #indicator?: LoaderIndicatorOptions;
  #tick = 0;
  #timer?: NodeJS.Timeout;

  constructor(
    ui: Screen,
    spinnerColorFn: Paint,
    messageColorFn: Paint,
    message = "Loading...",
    indicator?: LoaderIndicatorOptions,
  ) {
    super("", 1, 0);
    this.#screen = ui;
    this.#paintSpinner = spinnerColorFn;
    this.#paintMessage = messageColorFn;
    this.#message = message;
    this.setIndicator(indicator);
  }

  start(): void {
    this.stop();
    this.#screen.requestRender();
    const { frames = SPINNER, intervalMs = INTERVAL_MS } = this.#indicator ?? {};
    if (frames.length < 2) return;
    const turn = (): void => {
      this.#tick++;
      this.#screen.requestRender();
    };
    // One that nobody stopped must not keep the process alive.
    this.#timer = setInterval(turn, intervalMs > 0 ? intervalMs : INTERVAL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  dispose(): void {
    this.stop();
  }

  setMessage(message: string): void {
    this.#message = message;
    this.#screen.requestRender();
  }

  setIndicator(indicator?: LoaderIndicatorOptions): void {
    this.#indicator = indicator;
    this.#tick = 0;
    this.start();
  }

  override render(width: number): string[] {
    const indicator = this.getRenderedIndicator();
    this.setText((indicator && `${indicator} `) + this.#paintMessage(this.#message));
    return ["", ...super.render(width)];
  }

  protected getRenderedIndicator(): string {
    const frames = this.#indicator?.frames ?? SPINNER;
    const frame = frames[this.#tick % frames.length] ?? "";
    return frames === SPINNER ? this.#paintSpinner(frame) : frame;
  }
}

/** A loader whose signal aborts when the user presses the cancel key. */
export class CancellableLoader extends Loader {
  onAbort?: () => void;
  readonly #controller = new AbortController();

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get aborted(): boolean {
    return this.signal.aborted;
  }

  handleInput(data: string): void {
    if (this.aborted || !getKeybindings().matches(data, "tui.select.cancel")) return;
    this.#controller.abort();
    this.onAbort?.();
  }
}

/** A loader between two rules, to stand in for the editor while an extension works. */
export class BorderedLoader extends Container {
  readonly #loader: CancellableLoader;
  readonly #cancellable: boolean;

  constructor(tui: Screen, theme: Theme, message: string, { cancellable = true }: { cancellable?: boolean } = {}) {
    super();
    this.#cancellable = cancellable;
    this.#loader = new CancellableLoader(
      tui,
      (text) => theme.fg("accent", text),
      (text) => theme.fg("muted", text),
      message,
    );
    const rule = new DynamicBorder((text) => theme.fg("border", text));
    const foot = cancellable ? new Text(keyHint("tui.select.cancel", "cancel")) : new Spacer();
    this.children.push(rule, this.#loader, foot, rule);
  }

  get signal(): AbortSignal {
    return this.#loader.signal;
  }

  set onAbort(action: (() => void) | undefined) {
    this.#loader.onAbort = action;
  }

  handleInput(data: string): void {
    if (this.#cancellable) this.#loader.handleInput(data);
  }

  dispose(): void {
    this.#loader.dispose();
  }
}
