import { orElse } from "../../base/errors.ts";
import { type Component, isFocusable } from "../component.ts";
import { drawOverlay, type OverlayBounds, type OverlayOptions } from "./overlay-layout.ts";
import type { Size } from "./renderer.ts";

export interface OverlayUnfocusOptions {
  target: Component | null;
}

export interface OverlayHandle {
  /** Removes the overlay permanently. */
  hide(): void;
  setHidden(hidden: boolean): void;
  isHidden(): boolean;
  /** Also brings it to the front. */
  focus(): void;
  unfocus(options?: OverlayUnfocusOptions): void;
  isFocused(): boolean;
  /** Where it was last drawn, while it is showing. */
  getBounds(): OverlayBounds | undefined;
}

interface Overlay {
  component: Component;
  options: OverlayOptions;
  /** What had the focus, outside any overlay, when this one came. */
  beneath: Component | null;
  wantsFocus: boolean;
  hidden: boolean;
  showing: boolean;
  bounds?: OverlayBounds;
}

interface Host {
  size(): Size;
  changed(): void;
}

function contains(parent: Component, component: Component | null): boolean {
  if (parent === component) return true;
  return (
    "children" in parent &&
    Array.isArray(parent.children) &&
    parent.children.some((child) => contains(child, component))
  );
}

/** The overlays, from back to front, and which component has the keyboard. */
export class OverlayStack {
  readonly #host: Host;
  #overlays: Overlay[] = [];
  #focused: Component | null = null;
  /** The last component outside any overlay to have had the focus. */
  #base: Component | null = null;

  constructor(host: Host) {
    this.#host = host;
  }

  get focused(): Component | null {
    return this.#focused;
  }

  get anyShowing(): boolean {
    return this.#overlays.some(({ showing }) => showing);
  }

  setFocus(component: Component | null): void {
    // A dialog that interrupted an overlay hands the focus back to the editor, but the overlay is still waiting for it.
    const waiting = this.#frontmostWantingFocus();
    const endsInterruption = waiting?.beneath === component && !this.#ownerOf(this.#focused);
    if (!this.#ownerOf(component)) this.#base = component;
    this.#moveFocus(waiting && endsInterruption ? waiting.component : component);
  }

  show(component: Component, options: OverlayOptions): OverlayHandle {
    const overlay: Overlay = {
      component,
      options,
      beneath: this.#base,
      wantsFocus: !options.nonCapturing,
      hidden: false,
      showing: false,
    };
    this.#overlays.push(overlay);
    this.#update();
    return {
      hide: () => this.#remove(overlay),
      setHidden: (hidden) => {
        overlay.hidden = hidden;
        this.#update();
      },
      isHidden: () => overlay.hidden,
      focus: () => {
        if (!overlay.showing) return;
        overlay.wantsFocus = !options.nonCapturing;
        this.#raise(overlay);
      },
      unfocus: (chosen) => {
        overlay.wantsFocus = false;
        if (chosen) this.setFocus(chosen.target);
        else this.#passFocusFrom(overlay);
      },
      isFocused: () => contains(component, this.#focused),
      getBounds: () => (overlay.showing ? overlay.bounds : undefined),
    };
  }

  removeFrontmost(): void {
    const overlay = this.#overlays.at(-1);
    if (overlay) this.#remove(overlay);
  }

  components(): Component[] {
    return this.#overlays.map(({ component }) => component);
  }

  /** Lets the focus follow the overlays that have appeared or gone, as by a resize. */
  settle(): void {
    for (const overlay of this.#overlays) {
      const showing = !overlay.hidden && fits(overlay.options, this.#host.size());
      if (showing === overlay.showing) continue;
      overlay.showing = showing;
      if (!showing) this.#passFocusFrom(overlay);
      else if (overlay.wantsFocus) this.#raise(overlay);
    }
  }

  drawOver(screen: string[]): void {
    for (const overlay of this.#overlays) {
      if (overlay.showing) overlay.bounds = drawOverlay(screen, this.#host.size(), overlay.component, overlay.options);
    }
  }

  #update(): void {
    this.settle();
    this.#host.changed();
  }

  #raise(overlay: Overlay): void {
    this.#overlays = [...this.#overlays.filter((other) => other !== overlay), overlay];
    this.#moveFocus(overlay.component);
  }

  #remove(overlay: Overlay): void {
    if (!this.#overlays.includes(overlay)) return;
    this.#overlays = this.#overlays.filter((other) => other !== overlay);
    overlay.showing = false;
    this.#passFocusFrom(overlay);
    this.#host.changed();
  }

  #passFocusFrom(overlay: Overlay): void {
    if (contains(overlay.component, this.#focused))
      this.#moveFocus(this.#frontmostWantingFocus()?.component ?? this.#base);
  }

  #frontmostWantingFocus(): Overlay | undefined {
    return this.#overlays.findLast(({ showing, wantsFocus }) => showing && wantsFocus);
  }

  #ownerOf(component: Component | null): Overlay | undefined {
    return this.#overlays.find((overlay) => contains(overlay.component, component));
  }

  #moveFocus(component: Component | null): void {
    if (isFocusable(this.#focused)) this.#focused.focused = false;
    this.#focused = component;
    if (isFocusable(component)) component.focused = true;
    this.#host.changed();
  }
}

function fits({ visible }: OverlayOptions, { width, height }: Size): boolean {
  // One whose test throws is shown, so that it can at least be closed.
  return !visible || orElse(() => Boolean(visible(width, height)), true);
}
