import { stripControls } from "../../base/text/terminal-text.ts";
import type { ExtensionUIDialogOptions as DialogOptions } from "../../extensions/types/ui.ts";
import type { Component, Focusable } from "../../tui/component.ts";
import { Input } from "../../tui/components/input.ts";
import { BorderedLoader } from "../../tui/components/loader.ts";
import { Editor } from "../../tui/editor/editor.ts";
import { mainKey, rawKeyHint } from "../../tui/keys/hints.ts";
import { getKeybindings } from "../../tui/keys/keybindings.ts";
import { wrapTextWithAnsi } from "../../tui/text/wrap.ts";
import { getEditorTheme } from "../../tui/theme/component-themes.ts";
import { theme } from "../../tui/theme/current.ts";
import type { InputOptions, Panel, PanelHost } from "./app.ts";
import { Picker } from "./commands/picker.ts";
import { editExternally } from "./external-editor.ts";

type Done = (answer: string | undefined) => void;

/** A longer list can be searched. */
const FEW_CHOICES = 10;

export function select(
  host: PanelHost,
  title: string,
  choices: string[],
  options?: DialogOptions,
): Promise<string | undefined> {
  const [first = "", ...more] = title.split("\n");
  // A heading is cut to one line, and nobody should agree to what they could not read.
  const fits = first.length < host.tui.terminal.columns - 10;
  return ask(host, options, (done, timeLeft) => {
    const picker = new Picker<string>(
      {
        title: () => (fits ? first : "Choose") + timeLeft(),
        intro: fits ? more.join("\n").trim() : title,
        searchable: choices.length > FEW_CHOICES,
        items: (query) => choices.filter((choice) => String(choice).toLowerCase().includes(query.toLowerCase())),
        row: (choice) => ({ label: String(choice) }),
      },
      host.tui.terminal,
    );
    picker.onDone = (choice) => done(choice?.item);
    return picker;
  });
}

export async function confirm(
  host: PanelHost,
  title: string,
  message: string,
  options?: DialogOptions,
): Promise<boolean> {
  return (await select(host, `${title}\n${message ?? ""}`, ["Yes", "No"], options)) === "Yes";
}

export function input(
  host: PanelHost,
  title: string,
  placeholder?: string,
  options?: InputOptions,
): Promise<string | undefined> {
  return ask(host, options, (done, timeLeft) => {
    const field = new Input({
      placeholder,
      placeholderStyle: (text) => theme.fg("dim", text),
      masked: options?.masked,
    });
    field.onSubmit = done;
    return form(field, () => title + timeLeft(), done);
  });
}

export function editor(
  host: PanelHost,
  title: string,
  { prefill = "", command, ...options }: DialogOptions & { prefill?: string; command: string },
): Promise<string | undefined> {
  return ask(host, options, (done, timeLeft) => {
    const field = new Editor(host.tui, getEditorTheme());
    field.setText(prefill);
    field.onSubmit = done;
    const panel = form(field, () => title + timeLeft(), done);
    const { handleInput } = panel;
    panel.handleInput = (data) =>
      getKeybindings().matches(data, "app.editor.external")
        ? editExternally(host.tui, command, field.getExpandedText()).then((text) => field.setText(text))
        : handleInput?.(data);
    return panel;
  });
}

export async function withLoader<T>(
  host: PanelHost,
  label: string,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const loader = new BorderedLoader(host.tui, theme, label);
  const finished = new AbortController();
  void host.show(() => loader, { signal: finished.signal });
  try {
    const result = await work(loader.signal);
    return loader.signal.aborted ? undefined : result;
  } catch (thrown) {
    if (loader.signal.aborted) return undefined;
    throw thrown;
  } finally {
    finished.abort();
  }
}

function ask(
  host: PanelHost,
  { signal, timeout }: DialogOptions = {},
  build: (done: Done, timeLeft: () => string) => Panel,
): Promise<string | undefined> {
  if (!timeout) return host.show((done: Done) => build(done, () => ""), { signal });
  const deadline = Date.now() + timeout;
  const timeLeft = (): string => ` (${Math.ceil((deadline - Date.now()) / 1000)}s)`;
  let clock: NodeJS.Timeout | undefined;
  const open = (done: Done): Panel => {
    const tick = (): void => {
      const left = deadline - Date.now();
      if (left > 0) clock = setTimeout(tick, left % 1000 || 1000);
      else done(undefined);
      host.tui.requestRender();
    };
    tick();
    return build(done, timeLeft);
  };
  return host.show(open, { signal }).finally(() => clearTimeout(clock));
}

function form(field: Component & Focusable, title: () => string, done: Done): Panel & Focusable {
  return {
    focused: false,
    handleInput: (data) =>
      getKeybindings().matches(data, "tui.select.cancel") ? done(undefined) : field.handleInput?.(data),
    invalidate: () => field.invalidate(),
    render(width: number): string[] {
      field.focused = this.focused;
      const room = Math.max(1, width - 2);
      const rule = theme.fg("border", "─".repeat(width));
      const heading = wrapTextWithAnsi(theme.bold(theme.fg("accent", stripControls(title()))), room);
      const hints = `${rawKeyHint(mainKey("tui.input.submit"), "submit")}  ${rawKeyHint(mainKey("tui.select.cancel"), "close")}`;
      return [rule, ...[...heading, ...field.render(room), "", hints].map((line) => ` ${line}`), rule];
    },
  };
}
