import { fuzzyFilter } from "../text/fuzzy.ts";
import {
  type AutocompleteItem,
  type AutocompleteProvider,
  type AutocompleteSuggestions,
  type CompletedText,
  isCommandName,
  type SlashCommand,
  type SuggestionOptions,
} from "./autocomplete.ts";
import type { FileLister } from "./list-files.ts";
import { PathSearch } from "./path-search.ts";

export interface CombinedAutocompleteOptions {
  /** Lists the files for `@`. The default walks the folder and honours its .gitignore files. */
  listFiles?: FileLister;
}

/** The path before the cursor, with its "@" and its opening quote. */
const PATH_TOKEN = /(?<=^|[\s=(`'，。：、])(?:@?"[^"]*|[^\s=(`'"，。：、]*)$/;
const LONGEST_PATH = 1024;

/** Completes `/commands` and their arguments, `@files` by fuzzy search, and paths on Tab. */
export class CombinedAutocompleteProvider implements AutocompleteProvider {
  readonly #commands: SlashCommand[];
  readonly #paths: PathSearch;

  /** In the third place Pi takes the path of `fd`, which is not needed here. */
  constructor(
    commands: (SlashCommand | AutocompleteItem)[] | undefined,
    basePath: string,
    options?: CombinedAutocompleteOptions | string | null,
  ) {
    this.#commands = (commands ?? []).map((item) => ("name" in item ? item : { ...item, name: item.value }));
    this.#paths = new PathSearch(basePath, typeof options === "object" ? options?.listFiles : undefined);
  }

  async getSuggestions(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    options: SuggestionOptions,
  ): Promise<AutocompleteSuggestions | null> {
    const before = (lines[cursorLine] ?? "").slice(0, cursorCol);
    const forCommand = cursorLine === 0 ? await this.#suggestForCommand(before) : null;
    return forCommand ?? this.#suggestPaths(before, options);
  }

  applyCompletion(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    item: AutocompleteItem,
    prefix: string,
  ): CompletedText {
    const line = lines[cursorLine] ?? "";
    const before = line.slice(0, Math.max(0, cursorCol - prefix.length));
    const closesQuote = prefix.includes('"') && item.value.endsWith('"') && line[cursorCol] === '"';
    const after = line.slice(cursorCol + Number(closesQuote));
    const isCommand = before === "" && isCommandName(prefix) && !/^"?\//.test(item.value);
    const isFolder = /\/"?$/.test(item.value);
    const isComplete = isCommand || (prefix.startsWith("@") && !isFolder);
    const space = isComplete && !after.startsWith(" ") ? " " : "";
    const head = before + (isCommand ? "/" : "") + item.value + space;
    // In a quoted folder the cursor stays inside the quotes, ready for the next name.
    const inQuotes = isFolder && item.value.endsWith('"');
    return { lines: lines.with(cursorLine, head + after), cursorLine, cursorCol: head.length - Number(inQuotes) };
  }

  shouldTriggerFileCompletion(lines: string[], cursorLine: number, cursorCol: number): boolean {
    return cursorLine > 0 || !isCommandName((lines[0] ?? "").slice(0, cursorCol));
  }

  async #suggestForCommand(before: string): Promise<AutocompleteSuggestions | null> {
    if (isCommandName(before)) {
      const items = fuzzyFilter(this.#commands, before.slice(1), ({ name }) => name).map((command) => ({
        value: command.name,
        label: command.name,
        description: [command.argumentHint, command.description].filter(Boolean).join(" — ") || undefined,
      }));
      return suggestions(items, before);
    }
    const [, name, argument = ""] = /^\/(\S+) +(.*)$/.exec(before) ?? [];
    const command = this.#commands.find((candidate) => candidate.name === name);
    return suggestions(await command?.getArgumentCompletions?.(argument), argument);
  }

  async #suggestPaths(before: string, { signal, force }: SuggestionOptions): Promise<AutocompleteSuggestions | null> {
    const token = PATH_TOKEN.exec(before.slice(-LONGEST_PATH))?.[0];
    if (token === undefined) return null;
    const at = token.startsWith("@") ? "@" : "";
    if (!at && !force) return null;
    const typed = token.replace(/^@?"?/, "");
    const paths = await (at ? this.#paths.search(typed, signal) : this.#paths.complete(typed));
    const items = paths.map((path) => {
      const label = path.slice(path.lastIndexOf("/", path.length - 2) + 1);
      const value = at + (/[\s=(`']/.test(path) || token.includes('"') ? `"${path}"` : path);
      return { value, label, ...(at && label !== path && { description: path }) };
    });
    return suggestions(items, token);
  }
}

function suggestions(items: AutocompleteItem[] | null | undefined, prefix: string): AutocompleteSuggestions | null {
  return items?.length ? { items, prefix } : null;
}
