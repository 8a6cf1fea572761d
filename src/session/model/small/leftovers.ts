import type { KnownFiles } from "./known-files.ts";
import { reachesAllFiles, wordsIn } from "./request.ts";

/** A word that stays in a file through this many changes is taken to belong there. */
const MAX_CHANGES = 2;

/** Finds a word of the request, such as an old name, that a change took out of one file and that another still holds. */
export class Leftovers {
  readonly #files: KnownFiles;
  readonly #watched: Set<string>;
  readonly #removed = new Set<string>();
  readonly #changeCounts = new Map<string, number>();

  constructor(request: string, files: KnownFiles) {
    this.#files = files;
    this.#watched = new Set(reachesAllFiles(request) ? wordsIn(request) : []);
  }

  record(path: string, before: string, after: string): void {
    const [old, now] = [wordsIn(before), wordsIn(after)];
    const count = (word: string, words: string[]): number => words.filter((other) => other === word).length;
    for (const word of this.#watched) if (count(word, now) < count(word, old)) this.#removed.add(word);
    this.#changeCounts.set(path, (this.#changeCounts.get(path) ?? 0) + 1);
  }

  first(): { word: string; path: string; text: string } | undefined {
    for (const [path, text] of this.#files.texts) {
      if ((this.#changeCounts.get(path) ?? 0) >= MAX_CHANGES) continue;
      const word = wordsIn(text).find((each) => this.#removed.has(each));
      if (word) return { word, path, text };
    }
    return undefined;
  }
}
