import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";
import { isWithin, resolvePath } from "../config/paths.ts";
import { isIgnored } from "./git-repository.ts";
import { type InstructionFile, readText } from "./instruction-file.ts";

const MAX_DEPTH = 5;
const MAX_FILES = 100;
const MAX_TOTAL_LENGTH = MEGABYTE;

const TEXT_FILE = /\.(?:md|markdown|mdx|mdc|txt|text|rst|adoc)$|(?:^|[\\/])(?:README|CONTRIBUTING|LICENSE)$/i;
const PLAIN_PATH = /^(?:\.\.?|~)\//;
/** An e-mail address has no blank before its @. A space in the path is written `\ `. */
const MENTION = /(?<=(?:^|[\s([])[*_]{0,2})@((?:\\ |[^\s`#,;()[\]<>"*，。；：、）])+)/g;
const FENCE = /^[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})(.*)/;
/** A code span ends within its paragraph. */
const SPAN_OR_COMMENT = /(?<!`)(`{1,8})(?!`)(?:(?!\n\n)[\s\S])*?(?<!`)\1(?!`)|<!--[\s\S]*?(?:-->|$)/g;

/** Loads the files that context files import with `@path`, each once. */
export class ContextImports {
  readonly #diagnostics: Diagnostic[];
  readonly #loaded: Set<string>;
  #count = 0;
  #length = 0;

  /** `loaded` are the real paths of the files that the model gets anyway. */
  constructor(loaded: Iterable<string>, diagnostics: Diagnostic[]) {
    this.#loaded = new Set(loaded);
    this.#diagnostics = diagnostics;
  }

  /**
   * All that `file` imports, each ahead of its importer, which so has the last word. `project` is the real path of the
   * folder that imports must stay in. Only the user's own file has none.
   */
  of(file: InstructionFile, project: string | undefined, depth = 1): InstructionFile[] {
    const mentions = importsIn(file.content);
    if (mentions.length === 0) return [];
    const folder = dirname(realpathSync.native(file.path));
    return mentions.flatMap((mention) => {
      if (this.#count > MAX_FILES) return [];
      const path = resolvePath(mention, folder);
      try {
        const content = this.#read(mention, path, project, depth);
        if (!content?.trim()) return [];
        const imported = { path, content, importedBy: file.importedBy ?? file.path };
        return [...this.of(imported, project, depth + 1), imported];
      } catch (thrown) {
        const message = `@${mention} in ${file.path} is not imported: ${messageOf(thrown)}`;
        this.#diagnostics.push({ type: "warning", message });
        return [];
      }
    });
  }

  #read(mention: string, path: string, project: string | undefined, depth: number): string | undefined {
    const real = existsSync(path) && !statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
    // What neither is a file nor reads as one is a package, a person or a decorator.
    if (real ? this.#loaded.has(real) : !TEXT_FILE.test(mention) && !PLAIN_PATH.test(mention)) return undefined;
    // Refused imports count too, which bounds the warnings.
    if (++this.#count > MAX_FILES) throw new UsageError(`it and the rest are past the limit of ${MAX_FILES} imports.`);
    if (!real) throw new UsageError(`there is no file ${path}.`);
    if (project) assertImportable(path, project);
    if (depth > MAX_DEPTH) throw new UsageError(`imports nest deeper than the limit of ${MAX_DEPTH}.`);
    const content = readText(real);
    if (this.#length + content.length > MAX_TOTAL_LENGTH) throw new UsageError("imports are limited to 1 MB in all.");
    this.#length += content.length;
    this.#loaded.add(real);
    return content;
  }
}

/** A project needs no trust to have its context read, so it must not be able to send a secret to the model. */
export function assertImportable(path: string, project: string): void {
  const real = realpathSync.native(path);
  if (!isWithin(real, project)) throw new UsageError(`it lies outside the project, ${project}.`);
  if (!TEXT_FILE.test(real)) throw new UsageError("a project can import only Markdown and text files.");
  if ([real, path].some((each) => isWithin(each, project) && isIgnored(each, project))) {
    throw new UsageError("git ignores it, so it may be private.");
  }
}

function importsIn(markdown: string): string[] {
  if (!markdown.includes("@")) return [];
  const prose = withoutFences(markdown).replace(SPAN_OR_COMMENT, "`");
  const paths = Array.from(prose.matchAll(MENTION), ([, path = ""]) =>
    path.replace(/(?<![.:!?'_])[.:!?'_]+$/, "").replaceAll("\\ ", " "),
  );
  return [...new Set(paths)].filter(Boolean);
}

function withoutFences(markdown: string): string {
  let open: string | undefined;
  const lines = markdown.split("\n").map((line) => {
    const [, fence, rest = ""] = FENCE.exec(line) ?? [];
    if (!open && !fence) return line;
    if (!open) open = fence;
    else if (fence?.startsWith(open) && !rest.trim()) open = undefined;
    return "";
  });
  return lines.join("\n");
}
