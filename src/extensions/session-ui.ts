import { onAbort, whenAborted } from "../base/async/abort.ts";
import { createHeadlessUI } from "./headless-ui.ts";
import type { Scope } from "./scope.ts";
import type { ExtensionUIContext, ExtensionUIDialogOptions, UIPromptEndEvent, UIPromptKind } from "./types.ts";

export function hasUI({ bindings }: Scope): boolean {
  return bindings.uiContext !== undefined || bindings.onDialog !== undefined;
}

/** The host's interface, with dialogs that close when the session aborts or ends, and that extensions hear of. */
export function createSessionUI(scope: Scope): ExtensionUIContext {
  const { bindings, dispatch, port, runtime } = scope;
  const headless = createHeadlessUI(bindings);
  const host = (): ExtensionUIContext => bindings.uiContext ?? headless;
  let open = 0;
  let span: Omit<UIPromptEndEvent, "type">;

  const prompt = async <T>(
    kind: UIPromptKind,
    title: string | undefined,
    options: ExtensionUIDialogOptions | undefined,
    show: (options: ExtensionUIDialogOptions) => Promise<T>,
  ): Promise<T | undefined> => {
    if (!hasUI(scope)) return undefined;
    const closing = new AbortController();
    const closed = whenAborted(closing.signal);
    const listening = [options?.signal, dispatch.interruption, port.runSignal, runtime.lifetime.signal].map((signal) =>
      onAbort(signal, () => closing.abort()),
    );
    if (open++ === 0) {
      span = { reason: "ui_prompt", kind, title };
      void dispatch.notify({ type: "ui_prompt_start", ...span });
    }
    try {
      return closing.signal.aborted
        ? undefined
        : await Promise.race([closed, show({ ...options, signal: closing.signal })]);
    } finally {
      for (const stopListening of listening) stopListening();
      if (--open === 0 && !runtime.lifetime.signal.aborted) void dispatch.notify({ type: "ui_prompt_end", ...span });
    }
  };

  const dialogs: Pick<ExtensionUIContext, UIPromptKind> = {
    select: (title, choices, opts) => prompt("select", title, opts, (all) => host().select(title, choices, all)),
    confirm: async (title, message, opts) =>
      (await prompt("confirm", title, opts, (all) => host().confirm(title, message, all))) === true,
    input: (title, placeholder, opts) => prompt("input", title, opts, (all) => host().input(title, placeholder, all)),
    editor: (title, prefill, opts) => prompt("editor", title, opts, (all) => host().editor(title, prefill, all)),
    custom: (factory, options) =>
      prompt("custom", undefined, options, (all) => host().custom(factory, all)) as Promise<never>,
  };
  return new Proxy(headless, {
    get(_, key: keyof ExtensionUIContext) {
      const member = (dialogs as Partial<ExtensionUIContext>)[key] ?? host()[key] ?? headless[key];
      return typeof member === "function" ? member.bind(host()) : member;
    },
  });
}
