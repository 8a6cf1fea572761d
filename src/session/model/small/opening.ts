// A small model guesses rather than looks, so a conversation opens with a look on its behalf: at the list of the
// project's files, and then at the likeliest of them. These are ordinary calls, and pass every check.
import { basename } from "node:path/posix";
import { contentText, type ToolResultMessage } from "../../../ai/types/messages.ts";
import { isWholeFile, type KnownFiles } from "./known-files.ts";
import { asksForPurpose, fileNamesIn, identifiersIn, pathsIn } from "./request.ts";
import { shorten, showFile } from "./results.ts";
import type { Call } from "./step.ts";

const MAX_LISTED = 500;
const MAX_SHOWN = 30;
const MAX_READ = 8;
const MAX_LINES = 80;
const MAX_CHARACTERS = 4000;
const MAX_SEARCHED_WORDS = 4;
const TIMEOUT_SECONDS = 10;
/** A project of at most this many files is read without regard to the request. */
const SMALL_PROJECT = 12;

/** A repository's own `fsmonitor` setting would run a program. */
const FILES =
  "{ git -c core.fsmonitor=false -c core.quotePath=false ls-files -co --exclude-standard | grep . || " +
  "find . -maxdepth 5 -type d \\( -name '.?*' -o -name node_modules \\) -prune -o -type f -print; } 2>/dev/null";
const LIST_FILES = `${FILES} | head -n ${MAX_LISTED}`;

const README = /^readme(\.\w+)?$/i;
const MAY_HOLD_SECRETS = /(^|\/)(\.|id_)|secret|credential|password|token|\.(env|pem|key|p12|pfx|tfvars|tfstate)$/i;
const NOT_SOURCE = /[.-]lock\b|\.min\.|\.(png|jpe?g|gif|webp|ico|svg|pdf|zip|gz|jar|pyc|class|o|so|db|sqlite|gguf)$/i;

export class OpeningLook {
  readonly #files: KnownFiles;
  readonly #usedTools = new Set<string>();
  readonly #shown: string[] = [];
  /** The files that hold a name from the request. */
  #matches: string[] = [];

  constructor(files: KnownFiles) {
    this.#files = files;
  }

  /** The calls that are still to make. It takes `read` to get this far. */
  next(request: string, hasBash: boolean): Call[] {
    if (this.#usedTools.has("read")) return [];
    if (hasBash && !this.#usedTools.has("bash"))
      return commands(request).map((command) => ({ name: "bash", arguments: { command, timeout: TIMEOUT_SECONDS } }));
    const paths = likeliestFiles(request, this.#files.listing, this.#matches);
    return paths.map((path) => ({ name: "read", arguments: { path, limit: MAX_LINES } }));
  }

  /** A call that failed or was denied is passed over. */
  record(call: Call, result: ToolResultMessage): void {
    this.#usedTools.add(call.name);
    if (result.isError) return;
    const text = contentText(result.content);
    if (call.arguments.command === LIST_FILES) this.#files.listing = parsePaths(text);
    else if (call.name === "bash") this.#matches = parsePaths(text);
    else if (this.#shown.length === 0 || this.#shown.join("").length + text.length <= MAX_CHARACTERS) {
      const path = this.#files.pathOf(call);
      this.#shown.push(showFile(path, shorten(call, text, MAX_CHARACTERS)));
      if (isWholeFile(call, text, MAX_CHARACTERS)) this.#files.texts.set(path, text);
      else this.#files.markPartial(path);
    }
  }

  /** What it found, as paragraphs for the model. */
  findings(request: string): string[] {
    const { listing } = this.#files;
    if (!listing) return this.#shown;
    const paths = [...new Set([...this.#matches, ...listing])];
    const more = paths.length > MAX_SHOWN ? ", and more" : "";
    return [
      `Files in the project: ${paths.slice(0, MAX_SHOWN).join(", ") || "none"}${more}`,
      ...this.#shown,
      ...missingFiles(request, listing),
    ];
  }
}

/** Without this, a model puts a new file's text into a file that it has been shown. */
function missingFiles(request: string, listing: string[]): string[] {
  const names = fileNamesIn(request);
  const exists = (name: string): boolean => listing.some((path) => basename(path) === basename(name));
  const isKnownMissing = names.length === 1 && listing.length < MAX_LISTED && !names.some(exists);
  return isKnownMissing && /\b(?:add|create|write|make|new)\b/i.test(request)
    ? [`There is no file ${names[0]} yet.`]
    : [];
}

function commands(request: string): string[] {
  // They are letters, digits and underscores, so the shell reads none of them as code.
  const words = [...new Set(identifiersIn(request))].slice(0, MAX_SEARCHED_WORDS);
  if (words.length === 0) return [LIST_FILES];
  const grep = `xargs -0 grep -lwIs ${words.map((word) => `-e ${word}`).join(" ")} --`;
  return [LIST_FILES, `${FILES} | tr '\\n' '\\0' | ${grep} | head -n ${MAX_SHOWN}`];
}

/** Those nearest the top come first. */
function parsePaths(output: string): string[] {
  const depth = (path: string): number => path.split("/").length;
  const paths = output.split("\n").map((line) => line.replace(/^\.\//, ""));
  return paths.filter((path) => path && path !== "(no output)").sort((a, b) => depth(a) - depth(b) || (a < b ? -1 : 1));
}

/** The files that the request names, and then those that may bear on it. */
function likeliestFiles(request: string, listing: string[] | undefined, matches: string[]): string[] {
  const isComplete = listing !== undefined && listing.length < MAX_LISTED;
  const guesses = isComplete ? [] : fileNamesIn(request).filter((name) => !/^\/|\.\./.test(name));
  const paths = [...(listing ?? ["README.md"]), ...guesses];
  const words = new Set(pathsIn(request));
  const named = paths.filter((path) => words.has(path) || words.has(basename(path)));

  const readmes = paths.filter((path) => README.test(path));
  // Shown a few source files too, a model takes their details for the purpose of the whole.
  if (readmes.length > 0 && asksForPurpose(request)) return readmes;

  const terms = new Set(termsOf(request));
  const related = paths.filter((path) => termsOf(path).some((term) => terms.has(term)));
  const isSmall = paths.length <= SMALL_PROJECT;
  // In a large project, the README is worth its time only when nothing else points anywhere.
  const hasLead = named.length + matches.length > 0;
  const background = isSmall || !hasLead ? [...readmes, ...related] : [];
  const unnamed = [...matches, ...background, ...(isSmall ? paths : [])].filter((path) => !MAY_HOLD_SECRETS.test(path));
  return [...new Set([...named, ...unnamed])].filter((path) => !NOT_SOURCE.test(path)).slice(0, MAX_READ);
}

function termsOf(text: string): string[] {
  return text.toLowerCase().match(/[a-z]{4,}/g) ?? [];
}
