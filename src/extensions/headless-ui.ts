import { onAbort } from "../base/async/abort.ts";
import { isRecord } from "../base/json/json.ts";
import { lazyModule } from "../base/lazy-module.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import type { ApprovalAnswer } from "../session/permissions/types.ts";
import type * as Themes from "../tui/theme/current.ts";
import { ensure } from "./checks.ts";
import type {
  DialogHandlers,
  ExtensionDialog,
  ExtensionNotice,
  ExtensionUIContext,
  ExtensionUIDialogOptions,
} from "./types.ts";

const themes = lazyModule<typeof Themes>("lazy/theme");
const ignore = (): undefined => undefined;

/** The user interface where there is no terminal. With no `onDialog`, every dialog is cancelled at once. */
export function createHeadlessUI(handlers: DialogHandlers): ExtensionUIContext {
  const show = (notice: ExtensionNotice): void => handlers.onNotice?.(notice);
  const askText = async (dialog: ExtensionDialog, opts?: ExtensionUIDialogOptions): Promise<string | undefined> => {
    const answer = await ask(handlers, dialog, opts);
    const fits = typeof answer === "string" && (dialog.method !== "select" || dialog.options.includes(answer));
    return fits ? answer : undefined;
  };
  const setEditorText = (text: string): void => show({ method: "set_editor_text", text: String(text) });
  return {
    async select(title, options, opts) {
      ensure(Array.isArray(options), "ui.select() needs a list of options.");
      return askText({ method: "select", title, options: options.map(String) }, opts);
    },
    confirm: async (title, message, opts) =>
      answerOf(await ask(handlers, { method: "confirm", title, message: textOf(message) ?? "" }, opts)).confirmed,
    approve: async (dialog, opts) => answerOf(await ask(handlers, { method: "confirm", ...dialog }, opts)),
    input: (title, placeholder, opts) => askText({ method: "input", title, placeholder: textOf(placeholder) }, opts),
    editor: (title, prefill, opts) => askText({ method: "editor", title, prefill: textOf(prefill) }, opts),
    notify: (message, level) =>
      show({
        method: "notify",
        message: String(message),
        notifyType: (["info", "warning", "error"] as const).find((known) => known === level),
      }),
    setStatus: (key, text) => show({ method: "setStatus", statusKey: String(key), statusText: textOf(text) }),
    setWidget(key, content, options) {
      if (typeof content === "function") return;
      show({
        method: "setWidget",
        widgetKey: String(key),
        widgetLines: content?.map(String),
        widgetPlacement: options?.placement,
      });
    },
    setTitle: (title) => show({ method: "setTitle", title: String(title) }),
    setEditorText,
    pasteToEditor: setEditorText,

    custom: async () => undefined as never,
    onTerminalInput: () => ignore,
    setWorkingMessage: ignore,
    setWorkingVisible: ignore,
    setWorkingIndicator: ignore,
    setHiddenThinkingLabel: ignore,
    setFooter: ignore,
    setHeader: ignore,
    getEditorText: () => "",
    addAutocompleteProvider: ignore,
    setEditorComponent: ignore,
    getEditorComponent: ignore,
    get theme() {
      return themes().theme;
    },
    getAllThemes: () => themes().getAvailableThemesWithPaths(),
    getTheme: (name) => themes().getThemeByName(name),
    setTheme: () => ({ success: false, error: "Only a terminal has a theme to set." }),
    getToolsExpanded: () => false,
    setToolsExpanded: ignore,
  };
}

/** Anything but a plain yes is a no. */
function answerOf(answer: unknown): ApprovalAnswer {
  const { confirmed, scope, reason } = isRecord(answer) ? answer : ({ confirmed: answer } as Record<string, unknown>);
  return { confirmed: confirmed === true, scope: scope === "session" ? scope : "once", reason: textOf(reason) };
}

function textOf(value: unknown): string | undefined {
  return value === undefined || value === null ? undefined : String(value);
}

/** The dialog ends at its timeout or abort, whether or not the handler heeds its signal. */
function ask(
  { onDialog }: DialogHandlers,
  question: ExtensionDialog,
  { signal, timeout = 0 }: ExtensionUIDialogOptions = {},
): Promise<unknown> {
  if (!onDialog || signal?.aborted) return Promise.resolve();
  const closing = new AbortController();
  const close = (): void => closing.abort();
  const timer = timeout > 0 ? setTimeout(close, Math.min(timeout, MAX_TIMER_MS)) : undefined;
  const stopListening = onAbort(signal, close);
  const dialog = { ...question, title: String(question.title), ...(timer && { timeout }) };
  return new Promise((resolve, reject) => {
    onAbort(closing.signal, () => resolve(undefined));
    Promise.resolve(onDialog(dialog, closing.signal)).then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    stopListening();
  });
}
