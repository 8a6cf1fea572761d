import { PinionError } from "../../../base/errors.ts";
import type { App, PanelHost } from "../app.ts";
import { type Choice, Picker, type PickerSpec } from "./picker.ts";

export function createPicker<Item>(app: PanelHost, spec: PickerSpec<Item>): Picker<Item> {
  return new Picker(spec, app.tui.terminal);
}

/** Resolves to nothing when the user cancels. */
export function showPicker<Item>(app: PanelHost, picker: Picker<Item>): Promise<Choice<Item> | undefined> {
  return app.show<Choice<Item> | undefined>(
    (done) => {
      picker.onDone = done;
      return picker;
    },
    { restoresScroll: true },
  );
}

export function pick<Item>(app: PanelHost, spec: PickerSpec<Item>): Promise<Choice<Item> | undefined> {
  return showPicker(app, createPicker(app, spec));
}

export interface Option<Value> {
  value: Value;
  label: string;
  detail?: string;
}

/** A few fixed answers. The first is selected, so it must be harmless. */
export async function ask<Value>(
  app: PanelHost,
  title: string,
  intro: string,
  options: Option<Value>[],
): Promise<Value | undefined> {
  const choice = await pick(app, { title, intro, searchable: false, items: () => options, row: (option) => option });
  return choice?.item.value;
}

/** Settings are written in the background, so a failure has to be asked for. */
export async function saved({ session: { settingsManager } }: App): Promise<void> {
  settingsManager.drainErrors();
  await settingsManager.flush();
  const [failure] = settingsManager.drainErrors();
  if (failure) throw new PinionError(`The change holds for now, but was not saved. ${failure.error.message}`);
}

/** Matches every word literally: in long texts nearly any letters can be found in order. */
export function wordMatcher(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => {
    const within = text.toLowerCase();
    return words.every((word) => within.includes(word));
  };
}
