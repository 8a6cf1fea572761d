import { basename, dirname, join } from "node:path";
import type { AgentToolParams } from "../../agent/tool.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace, WorkspaceOptions } from "../../workspace/workspace.ts";
import { agentToolFactory, type BuiltInTool, type PathFilter, textResult } from "../definition.ts";
import { countOr, locate, notRegular } from "../files.ts";
import { GREP_MAX_LINE_LENGTH, type TruncationResult, truncateLine } from "../truncate.ts";
import { boundsOf, type ListingBounds, limitNote, listingResult } from "./listing.ts";

const DEFAULT_LIMIT = 100;
/** A line of ripgrep's output: `./file`, a NUL, the line's number, its mark and its text. */
const RECORD = /^\.[\\/](.*?)\0(\d+)([:-])(.*?)\r?$/s;

const parameters = {
  type: "object",
  properties: {
    pattern: { type: "string", description: "A regular expression" },
    path: { type: "string", description: "A file or folder; the working directory by default" },
    glob: { type: "string", description: "Only files that match, e.g. *.ts" },
    ignoreCase: { type: "boolean" },
    literal: { type: "boolean", description: "Take the pattern as plain text" },
    context: { type: "number", description: "Lines to show around each match" },
    limit: { type: "number", description: "Most matches; 100 by default" },
  },
  required: ["pattern"],
} as const;

export type GrepToolInput = AgentToolParams<typeof parameters>;

export interface GrepToolDetails {
  truncation?: TruncationResult;
  matchLimitReached?: number;
  linesTruncated?: boolean;
}

export interface GrepOperations {
  /** Throws if nothing is there. */
  isDirectory(absolutePath: string): Promise<boolean> | boolean;
  /** Supplies the text of the lines that are shown. */
  readFile?(absolutePath: string): Promise<string> | string;
}

export interface GrepToolOptions extends WorkspaceOptions {
  operations?: GrepOperations;
}

interface Scope {
  cwd: string;
  /** Where ripgrep runs. */
  folder: string;
  /** `.`, or one file in that folder. */
  target: string;
}

interface Hit {
  file: string;
  line: number;
  /** `:` for a match, `-` for its context. */
  mark: string;
  text: string;
}

export function createGrepToolDefinition(
  cwd: string,
  { operations, workspace = localWorkspace }: GrepToolOptions = {},
): BuiltInTool<typeof parameters, GrepToolDetails | undefined> {
  return {
    name: "grep",
    label: "grep",
    unknownArguments: "refuse",
    description: "Search the text of files. Returns path:line: text for each match. Skips what .gitignore lists.",
    promptSnippet: "Search inside files",
    parameters,
    async execute(id, input, signal, _onUpdate, ctx) {
      const scope = await scopeOf(input.path || ".", ctx?.cwd || cwd, workspace, operations);
      const { folder, target } = scope;
      const { limit, maxBytes } = boundsOf(id, ctx, input.limit, DEFAULT_LIMIT);
      // A single file has been judged with the call.
      const hides = target === "." ? await ctx?.pathRules?.filterFor("grep", folder) : undefined;
      const { hits, more, problem } = await search(workspace, { ...input, limit, maxBytes, hides }, scope, signal);
      if (hits.length === 0 && !problem) return textResult("No matches found", undefined);
      if (operations?.readFile) await reread(hits, async (file) => operations.readFile?.(join(folder, file)));

      const details: GrepToolDetails = more ? { matchLimitReached: limit } : {};
      const lines = hits.map(({ file, line, mark, text }) => {
        const shown = truncateLine(text);
        if (shown.wasTruncated) details.linesTruncated = true;
        return `${file}${mark}${line}${mark} ${shown.text}`;
      });
      const notes = [
        more && limitNote(limit, "matches"),
        details.linesTruncated === true && "Long lines were cut. Use read to see them whole.",
        lines.some((line) => line.includes("\ufffd")) && 'Some lines are not UTF-8. Use read with an "encoding".',
        problem,
      ];
      return listingResult(lines, details, notes, maxBytes);
    },
  };
}

export const createGrepTool = agentToolFactory(createGrepToolDefinition);

async function scopeOf(
  given: string,
  cwd: string,
  workspace: Workspace,
  operations: GrepOperations | undefined,
): Promise<Scope> {
  const found = operations ? undefined : await locate(workspace, given, cwd);
  if (found?.kind === "special") throw notRegular(given);
  const path = found?.path ?? resolvePath(given, cwd);
  const isFolder = operations ? await operations.isDirectory(path) : found?.kind === "directory";
  return isFolder ? { cwd, folder: path, target: "." } : { cwd, folder: dirname(path), target: `./${basename(path)}` };
}

async function search(
  workspace: Workspace,
  query: GrepToolInput & ListingBounds & { hides?: PathFilter },
  { cwd, folder, target }: Scope,
  signal: AbortSignal | undefined,
): Promise<{ hits: Hit[]; more: boolean; problem: string | false }> {
  const { pattern, glob, ignoreCase, literal, context, limit, maxBytes, hides } = query;
  const [{ globMatcher }, { nameFilter, ripgrep }] = await Promise.all([import("./glob.ts"), import("./ripgrep.ts")]);
  const wanted = glob ? globMatcher(glob.replace(/\/$/, "/**"), folder, cwd) : undefined;
  const around = countOr(context, 0);
  const args = ["--line-number", "--with-filename", "--no-heading", "--crlf", `--context=${around}`];
  args.push(`--max-columns=${4 * GREP_MAX_LINE_LENGTH}`, "--max-columns-preview");
  // In parallel, ripgrep holds all of a file's output in memory before it prints any.
  args.push(`--max-count=${Math.min(limit, maxBytes) + 1}`);
  if (glob) args.push(...nameFilter(glob));
  if (ignoreCase) args.push("--ignore-case");
  if (literal) args.push("--fixed-strings");
  args.push("--regexp", pattern, "--", target);

  const hits: Hit[] = [];
  let matches = 0;
  let size = 0;
  let binary: string | false = false;
  const onRecord = (record: string): boolean => {
    const [, file, line, mark, text = ""] = RECORD.exec(record) ?? [];
    if (!file && target !== "." && record.includes("binary file matches"))
      binary = `${target} is a binary file, and it matches.`;
    if (!file || !mark || wanted?.(file) === false || hides?.(file)) return true;
    if (mark === ":") matches++;
    if (matches > limit) return false;
    hits.push({ file, line: Number(line), mark, text });
    size += file.length + Math.min(text.length, GREP_MAX_LINE_LENGTH);
    return size <= maxBytes;
  };
  const problem = await ripgrep(workspace, { args, cwd: folder, separator: "\n", signal, onRecord });
  return { hits, more: matches > limit, problem: problem || binary };
}

async function reread(hits: Hit[], read: (file: string) => Promise<string | undefined>): Promise<void> {
  let current: { file: string; lines: string[] | undefined } | undefined;
  for (const hit of hits) {
    if (current?.file !== hit.file) current = { file: hit.file, lines: (await read(hit.file))?.split(/\r?\n/) };
    hit.text = current.lines?.[hit.line - 1] ?? hit.text;
  }
}
