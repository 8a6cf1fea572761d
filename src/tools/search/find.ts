import { isAbsolute, relative } from "node:path";
import type { AgentToolParams } from "../../agent/tool.ts";
import { PinionError } from "../../base/errors.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace, WorkspaceOptions } from "../../workspace/workspace.ts";
import { agentToolFactory, type BuiltInTool, type ToolContext, textResult } from "../definition.ts";
import { locate, notFound } from "../files.ts";
import type { TruncationResult } from "../truncate.ts";
import { boundsOf, limitNote, listingResult } from "./listing.ts";

const DEFAULT_LIMIT = 1000;

const parameters = {
  type: "object",
  properties: {
    pattern: { type: "string", description: "A glob, e.g. *.ts or src/**/*.json" },
    path: { type: "string", description: "A folder; the working directory by default" },
    limit: { type: "number", description: "Most results; 1000 by default" },
  },
  required: ["pattern"],
} as const;

export type FindToolInput = AgentToolParams<typeof parameters>;

export interface FindToolDetails {
  truncation?: TruncationResult;
  resultLimitReached?: number;
}

export interface FindOperations {
  exists(absolutePath: string): Promise<boolean> | boolean;
  glob(pattern: string, cwd: string, options: { ignore: string[]; limit: number }): Promise<string[]> | string[];
}

export interface FindToolOptions extends WorkspaceOptions {
  operations?: FindOperations;
}

interface Found {
  paths: string[];
  more: boolean;
  problem: string | false;
}

export function createFindToolDefinition(
  cwd: string,
  { operations, workspace = localWorkspace }: FindToolOptions = {},
): BuiltInTool<typeof parameters, FindToolDetails | undefined> {
  return {
    name: "find",
    label: "find",
    unknownArguments: "refuse",
    description: "Find files and folders by name, at any depth. Skips what .gitignore lists.",
    promptSnippet: "Find files by name",
    parameters,
    async execute(id, input, signal, _onUpdate, ctx) {
      const { limit, maxBytes } = boundsOf(id, ctx, input.limit, DEFAULT_LIMIT);
      const query = { pattern: input.pattern || "*", path: input.path || ".", limit };
      const { paths, more, problem } = await (operations
        ? findWith(operations, query, ctx?.cwd || cwd)
        : findIn(workspace, query, ctx?.cwd || cwd, signal, ctx?.pathRules));
      if (paths.length === 0 && !problem) return textResult("No files found", undefined);
      const details: FindToolDetails = more ? { resultLimitReached: limit } : {};
      return listingResult(paths, details, [more && limitNote(limit, "results"), problem], maxBytes);
    },
  };
}

export const createFindTool = agentToolFactory(createFindToolDefinition);

async function findIn(
  workspace: Workspace,
  { pattern, path, limit }: Required<FindToolInput>,
  cwd: string,
  signal: AbortSignal | undefined,
  rules: ToolContext["pathRules"],
): Promise<Found> {
  const root = await locate(workspace, path, cwd);
  if (root.kind !== "directory") throw new PinionError(`${path} is not a directory.`);
  const [{ globMatcher }, { ripgrep }] = await Promise.all([import("./glob.ts"), import("./ripgrep.ts")]);
  const matches = globMatcher(pattern.replace(/\/$/, ""), root.path, cwd);
  const wantsFiles = !pattern.endsWith("/");
  const hides = await rules?.filterFor("find", root.path);
  const paths: string[] = [];
  let previous = "";
  const onRecord = (file: string): boolean => {
    if (hides?.(file)) return true;
    // ripgrep lists files only, but in order, so a folder is new where a path parts from the one before.
    for (let slash = file.indexOf("/"); slash >= 0; slash = file.indexOf("/", slash + 1)) {
      const folder = file.slice(0, slash + 1);
      if (!previous.startsWith(folder) && matches(folder.slice(0, -1))) paths.push(folder);
    }
    if (wantsFiles && matches(file)) paths.push(file);
    previous = file;
    return paths.length <= limit;
  };
  const args = ["--files"];
  const problem = await ripgrep(workspace, { args, cwd: root.path, separator: "\0", signal, onRecord });
  return { paths: paths.slice(0, limit), more: paths.length > limit, problem };
}

async function findWith(
  operations: FindOperations,
  { pattern, path, limit }: Required<FindToolInput>,
  cwd: string,
): Promise<Found> {
  const root = resolvePath(path, cwd);
  if (!(await operations.exists(root))) throw notFound(root);
  const found = await operations.glob(pattern, root, { ignore: ["**/node_modules/**", "**/.git/**"], limit });
  const paths = found.slice(0, limit).map((each) => (isAbsolute(each) ? relative(root, each) : each));
  return { paths, more: found.length >= limit, problem: false };
}
