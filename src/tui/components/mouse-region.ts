import type { Component } from "../component.ts";

export interface TuiMouseEvent {
  type: string;
  button: string;
  /** Measured from the component's top left corner. */
  x: number;
  y: number;
}

export interface TuiMouseEventResult {
  handled?: boolean;
}

export type MouseRegionHandler = (event: TuiMouseEvent) => TuiMouseEventResult | undefined;

/** Gives a component a mouse handler. Pinion's screen leaves the mouse to the terminal, so only a parent calls it. */
export class MouseRegion implements Component {
  readonly #child: Component & { handleMouse?: MouseRegionHandler };
  readonly #onMouse: MouseRegionHandler;

  constructor(child: Component, onMouse: MouseRegionHandler) {
    this.#child = child;
    this.#onMouse = onMouse;
  }

  /** The child is asked first. */
  handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    const result = this.#child.handleMouse?.(event);
    return result?.handled ? result : this.#onMouse(event);
  }

  render(width: number): readonly string[] {
    return this.#child.render(width);
  }

  invalidate(): void {
    this.#child.invalidate();
  }
}
