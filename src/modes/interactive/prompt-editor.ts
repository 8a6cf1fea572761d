import { contentText } from "../../ai/types/messages.ts";
import type { AutocompleteProviderFactory, EditorFactory } from "../../extensions/types/ui.ts";
import type { Component } from "../../tui/component.ts";
import type { AutocompleteProvider, SlashCommand } from "../../tui/editor/autocomplete.ts";
import { CombinedAutocompleteProvider } from "../../tui/editor/combined-provider.ts";
import { CustomEditor } from "../../tui/editor/custom-editor.ts";
import type { EditorComponent } from "../../tui/editor/editor.ts";
import { PASTE_END, PASTE_START } from "../../tui/text/escapes.ts";
import { getEditorTheme } from "../../tui/theme/component-themes.ts";
import { theme } from "../../tui/theme/current.ts";
import { bindActions, type EditorHost } from "./actions.ts";
import { disposeGuarded } from "./panels.ts";

const HISTORY_LENGTH = 100;
/** Longer text comes back to the editor folded, as a paste is. */
const LONGEST_UNFOLDED = 10_000;

/** The editor in use, Pinion's or an extension's, connected to the session. */
export class PromptEditor {
  readonly #screen: EditorHost;
  #current: EditorComponent;
  #factory: EditorFactory | undefined;
  #wrappers: AutocompleteProviderFactory[] = [];
  #history: string[] = [];

  constructor(screen: EditorHost) {
    this.#screen = screen;
    this.#current = this.#create(undefined);
  }

  get component(): Component {
    return this.#current;
  }

  get factory(): EditorFactory | undefined {
    return this.#factory;
  }

  getText(): string {
    return this.#current.getExpandedText?.() ?? this.#current.getText();
  }

  setText(text: string): void {
    const isLong = text.length > LONGEST_UNFOLDED;
    this.#current.setText(isLong ? "" : text);
    if (isLong) this.paste(text);
    this.#screen.tui.requestRender();
  }

  paste(text: string): void {
    this.#current.handleInput(PASTE_START + text.replaceAll("\x1b", "") + PASTE_END);
    this.#screen.tui.requestRender();
  }

  prepend(texts: string[]): void {
    if (texts.length > 0) this.setText([...texts, this.getText()].filter(Boolean).join("\n\n"));
  }

  addToHistory(text: string): void {
    this.#history = [...this.#history.slice(1 - HISTORY_LENGTH), text];
    this.#current.addToHistory?.(text);
  }

  /** Makes the session's earlier prompts reachable with the Up key. */
  loadHistory(): void {
    const prompts = this.#screen.session.messages.filter((message) => message.role === "user");
    for (const { content } of prompts.slice(-HISTORY_LENGTH)) this.addToHistory(contentText(content));
  }

  /** Changes the editor, and keeps the draft and the history. */
  replace(factory: EditorFactory | undefined): void {
    const draft = this.getText();
    const old = this.#current;
    this.#current = this.#create(factory);
    this.#factory = factory;
    if (old !== this.#current) disposeGuarded(this.#screen.tui, old);
    this.setText(draft);
    for (const text of this.#history) this.#current.addToHistory?.(text);
    this.configure();
    this.#screen.panels.setBase(this.#current);
  }

  addCompletion(wrapper: AutocompleteProviderFactory): void {
    this.#wrappers.push(wrapper);
    this.configure();
  }

  resetExtensions(): void {
    this.#wrappers = [];
    if (this.#factory) this.replace(undefined);
  }

  /** Applies the settings, the folder and the commands as they are now. */
  configure(): void {
    const { session, runtime } = this.#screen;
    const { editorPaddingX, autocompleteMaxVisible } = session.settingsManager.current;
    const own: AutocompleteProvider = new CombinedAutocompleteProvider(this.#commands(), runtime.cwd);
    this.#current.setPaddingX?.(editorPaddingX);
    this.#current.setAutocompleteMaxVisible?.(autocompleteMaxVisible);
    this.#current.setAutocompleteProvider?.(this.#wrappers.reduce((inner, wrap) => wrap(inner), own));
  }

  #create(factory: EditorFactory | undefined): EditorComponent {
    const screen = this.#screen;
    const parts = [screen.tui, getEditorTheme(), screen.keybindings] as const;
    const editor: EditorComponent = factory ? factory(...parts) : new CustomEditor(...parts);
    editor.onSubmit = (text) => screen.attempt(() => screen.submitter.submit(text));
    editor.borderColor = (text) =>
      editor.getText().startsWith("!")
        ? theme.getBashModeBorderColor()(text)
        : theme.getThinkingBorderColor(screen.session.thinkingLevel)(text);
    if (editor instanceof CustomEditor) bindActions(screen, editor);
    return editor;
  }

  #commands(): SlashCommand[] {
    const screen = this.#screen;
    const builtIn = screen.submitter.commands().map(
      (command): SlashCommand => ({
        ...command,
        getArgumentCompletions: (prefix) => command.getArgumentCompletions?.(prefix, screen) ?? null,
      }),
    );
    const registered = screen.session.extensionRunner?.getRegisteredCommands() ?? [];
    const others = screen.session.getCommands().map(
      ({ name, description }): SlashCommand => ({
        name,
        description,
        argumentHint: screen.session.promptTemplates.find((template) => template.name === name)?.argumentHint,
        getArgumentCompletions: registered.find((one) => one.invocationName === name)?.getArgumentCompletions,
      }),
    );
    return [...builtIn, ...others.filter(({ name }) => !builtIn.some((command) => command.name === name))];
  }
}
