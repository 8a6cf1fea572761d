import { messageOf, orElse } from "../base/errors.ts";
import { replaceControlCharacters } from "./text/escapes.ts";
import { truncateToWidth } from "./text/slice.ts";

export interface Component {
  /** One string for each row, none wider than `width`. The caller must not change the array: it may be a cache. */
  render(width: number): readonly string[];
  /** Called with one key, or one whole paste, while the component has the focus. */
  handleInput?(data: string): void;
  /** Key releases are held back unless this is set. */
  wantsKeyRelease?: boolean;
  /** Forgets anything cached, as after a change of theme. */
  invalidate(): void;
}

/** A component with an insertion point. While `focused`, it draws CURSOR_MARKER there. */
export interface Focusable {
  focused: boolean;
}

export function isFocusable(component: Component | null): component is Component & Focusable {
  return component !== null && "focused" in component;
}

/** Takes no room. The terminal's own cursor goes here, which is where an input method opens its window. */
export const CURSOR_MARKER = "\x1b_pi:c\x07";
export const FAKE_CURSOR_START = "\x1b_pi:fc\x07";
export const FAKE_CURSOR_END = "\x1b_pi:/fc\x07";

/** Marks the text under a cursor. It is drawn inverted, unless the terminal's own cursor is showing on it. */
export function renderFakeCursor(text: string): string {
  return FAKE_CURSOR_START + text + FAKE_CURSOR_END;
}

/** A component's lines or, when it fails to give any, one line that says why. */
export function renderGuarded(component: Component, width: number): readonly string[] {
  try {
    const lines = component.render(width);
    if (Array.isArray(lines) && lines.every((line) => typeof line === "string")) return lines;
    throw new TypeError("render() must return an array of strings");
  } catch (thrown) {
    return [truncateToWidth(replaceControlCharacters(`[Could not draw: ${messageOf(thrown)}]`), width)];
  }
}

export function invalidateGuarded(component: Component): void {
  // One that throws keeps its old style, and the others still get their new one.
  orElse(() => component.invalidate(), undefined);
}

/** Draws its children one below the other. */
export class Container implements Component {
  children: Component[] = [];

  addChild(component: Component): void {
    this.children.push(component);
  }

  removeChild(component: Component): void {
    const at = this.children.indexOf(component);
    if (at >= 0) this.children.splice(at, 1);
  }

  clear(): void {
    this.children = [];
  }

  invalidate(): void {
    for (const child of this.children) invalidateGuarded(child);
  }

  render(width: number): readonly string[] {
    const lines: string[] = [];
    for (const child of this.children) for (const line of renderGuarded(child, width)) lines.push(line);
    return lines;
  }
}
