import { effect, type Signal, signal } from "@preact/signals";

/** Servers that are mounted under one origin keep their tokens and drafts apart. */
const keyOf = (name: string): string => `pinion:${location.pathname}:${name}`;

export function readStored(name: string): string | undefined {
  try {
    return sessionStorage.getItem(keyOf(name)) ?? undefined;
  } catch {
    return undefined;
  }
}

export function writeStored(name: string, text: string | undefined): void {
  try {
    if (text === undefined) sessionStorage.removeItem(keyOf(name));
    else sessionStorage.setItem(keyOf(name), text);
  } catch {
    // Storage that is full or forbidden costs only what a reload would have kept.
  }
}

/** A text that outlives a reload of this tab. */
export function storedText(name: string, initial = ""): Signal<string> {
  const text = signal(readStored(name) ?? initial);
  effect(() => writeStored(name, text.value === initial ? undefined : text.value));
  return text;
}
