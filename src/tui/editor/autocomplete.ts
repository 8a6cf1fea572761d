export interface AutocompleteItem {
  value: string;
  label: string;
  description?: string;
}

export interface SlashCommand {
  name: string;
  description?: string;
  argumentHint?: string;
  getArgumentCompletions?(argumentPrefix: string): AutocompleteItem[] | null | Promise<AutocompleteItem[] | null>;
}

export interface AutocompleteSuggestions {
  items: AutocompleteItem[];
  /** The text before the cursor that a chosen item replaces. */
  prefix: string;
}

export interface CompletedText {
  lines: string[];
  cursorLine: number;
  cursorCol: number;
}

export interface SuggestionOptions {
  signal: AbortSignal;
  /** The user asked, with Tab. */
  force?: boolean;
}

export interface AutocompleteProvider {
  /** Characters that open the menu at the start of a word, besides "@" and "#". */
  triggerCharacters?: string[];
  getSuggestions(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    options: SuggestionOptions,
  ): Promise<AutocompleteSuggestions | null>;
  applyCompletion(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    item: AutocompleteItem,
    prefix: string,
  ): CompletedText;
  shouldTriggerFileCompletion?(lines: string[], cursorLine: number, cursorCol: number): boolean;
}

/** Whether the text before the cursor is a command's name in the making. */
export function isCommandName(before: string): boolean {
  return /^\/[^\s/]*$/.test(before);
}
