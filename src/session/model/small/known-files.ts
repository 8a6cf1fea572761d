import { posix } from "node:path";
import { isRecord } from "../../../base/json/json.ts";
import { wordsIn } from "./request.ts";
import { MAX_RESULT_CHARACTERS } from "./results.ts";
import type { Call } from "./step.ts";

const MAX_REREAD_FILES = 8;

/** What the conversation shows of the project's files. Nothing here touches the disk. */
export class KnownFiles {
  /** Undefined unless the opening look could list them. */
  listing: string[] | undefined;
  /** The files that the model has seen whole, as they are now. */
  readonly texts = new Map<string, string>();
  /** The files that it has seen a part of. */
  readonly partial = new Set<string>();
  /** The files to read before the model is asked again. */
  readonly stale = new Set<string>();
  readonly #cwd: string;

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  get areAllSeen(): boolean {
    return this.listing?.every((path) => this.texts.has(path)) ?? false;
  }

  /** One spelling for each file. */
  pathOf({ arguments: { path } }: Call): string {
    return posix.relative(this.#cwd, posix.resolve(this.#cwd, String(path)));
  }

  /** Whether the file is known to hold text that the model has not seen. */
  hasUnseenText(path: string): boolean {
    return !this.texts.has(path) && (this.partial.has(path) || (this.listing?.includes(path) ?? false));
  }

  /** The other file that a command's test names, such as by importing it. */
  testedBy(command: string): [path: string, text: string] | undefined {
    const files = [...this.texts];
    const [testPath, test] = files.find(([path, text]) => command.includes(path) && /assert|expect\(/.test(text)) ?? [];
    const words = wordsIn(test ?? "");
    return files.find(([path]) => path !== testPath && words.includes(posix.parse(path).name));
  }

  /** Only the latest are read again. The model must read the others itself. */
  markAllStale(): void {
    const paths = [...this.texts.keys()];
    for (const path of paths.slice(-MAX_REREAD_FILES)) this.stale.add(path);
    for (const path of paths.slice(0, -MAX_REREAD_FILES)) this.markPartial(path);
  }

  markPartial(path: string): void {
    this.texts.delete(path);
    this.partial.add(path);
  }

  forget(path: string): void {
    this.texts.delete(path);
    this.partial.delete(path);
    this.listing = this.listing?.filter((other) => other !== path);
  }

  /** A file's text after a `write` or `edit` that succeeded. Undefined if it must be read to be known. */
  textAfter(call: Call): string | undefined {
    const { content, edits } = call.arguments;
    if (call.name === "write") return typeof content === "string" ? content : undefined;
    let text = this.texts.get(this.pathOf(call));
    if (!Array.isArray(edits)) return undefined;
    for (const edit of edits) {
      if (!isRecord(edit) || !text?.includes(String(edit.oldText))) return undefined;
      text = text.replace(String(edit.oldText), () => String(edit.newText));
    }
    return text;
  }
}

/** Whether the model is shown all of a file by this read. A page that is not the last ends with a note, past its limit. */
export function isWholeFile(
  { arguments: { offset, limit } }: Call,
  text: string,
  shownLength: number = MAX_RESULT_CHARACTERS,
): boolean {
  const reachesEnd = typeof limit !== "number" || text.trimEnd().split("\n").length <= limit;
  return !(Number(offset) > 1) && reachesEnd && text.length <= shownLength;
}
