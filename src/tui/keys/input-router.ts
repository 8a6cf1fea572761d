import type { Component } from "../component.ts";
import { isKeyRelease } from "./decode.ts";

/** `consume` keeps the key from everyone after; `data` gives them another in its place. */
export type TuiInputListenerResult = { consume?: boolean; data?: string } | undefined;
export type TuiInputListener = (data: string) => TuiInputListenerResult;

/** Takes each key past the listeners to the focused component. One that fails affects nothing else. */
export class InputRouter {
  readonly listeners = new Set<TuiInputListener>();
  readonly #focused: () => Component | null;
  readonly #onError: (thrown: unknown) => void;

  constructor(focused: () => Component | null, onError: (thrown: unknown) => void) {
    this.#focused = focused;
    this.#onError = onError;
  }

  wants(input: string): boolean {
    return !isKeyRelease(input) || this.#focused()?.wantsKeyRelease === true;
  }

  deliver(input: string): void {
    let data = input;
    // A listener that matches a key would act on its release too.
    for (const listener of isKeyRelease(input) ? [] : [...this.listeners]) {
      const result = this.#guard(() => listener(data));
      data = result?.data ?? data;
      if (result?.consume || !data) return;
    }
    this.#guard(() => this.#focused()?.handleInput?.(data));
  }

  #guard<Result>(action: () => Result): Result | undefined {
    try {
      const result = action();
      if (result instanceof Promise) result.catch(this.#onError);
      return result;
    } catch (thrown) {
      this.#onError(thrown);
      return undefined;
    }
  }
}
