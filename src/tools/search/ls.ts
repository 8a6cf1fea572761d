import { join } from "node:path";
import type { AgentTool, AgentToolParams } from "../../agent/tool.ts";
import { PinionError } from "../../base/errors.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace, WorkspaceOptions } from "../../workspace/workspace.ts";
import { type BuiltInTool, textResult, toAgentTool } from "../definition.ts";
import { countOr, locate, notFound } from "../files.ts";
import type { TruncationResult } from "../truncate.ts";
import { limitNote, listingResult } from "./listing.ts";

const DEFAULT_LIMIT = 500;

const parameters = {
  type: "object",
  properties: {
    path: { type: "string", description: "The working directory by default" },
    limit: { type: "number", description: "Most entries; 500 by default" },
  },
} as const;

export type LsToolInput = AgentToolParams<typeof parameters>;

export interface LsToolDetails {
  truncation?: TruncationResult;
  entryLimitReached?: number;
}

export interface LsOperations {
  exists(absolutePath: string): Promise<boolean> | boolean;
  stat(absolutePath: string): Promise<{ isDirectory(): boolean }> | { isDirectory(): boolean };
  readdir(absolutePath: string): Promise<string[]> | string[];
}

export interface LsToolOptions extends WorkspaceOptions {
  operations?: LsOperations;
}

export function createLsToolDefinition(
  cwd: string,
  options: LsToolOptions = {},
): BuiltInTool<typeof parameters, LsToolDetails | undefined> {
  return {
    name: "ls",
    label: "ls",
    unknownArguments: "refuse",
    description: "List a folder in alphabetical order, dotfiles included. Folders end in a slash.",
    promptSnippet: "List a folder",
    parameters,
    async execute(_id, input, signal, _onUpdate, ctx) {
      const { workspace = localWorkspace } = options;
      const files = options.operations ?? operationsOf(workspace);
      const isFolder = async (path: string): Promise<boolean> => (await files.stat(path)).isDirectory();
      const [given, base] = [input.path || ".", ctx?.cwd || cwd];
      const folder = options.operations ? resolvePath(given, base) : (await locate(workspace, given, base)).path;
      if (!(await files.exists(folder))) throw notFound(folder);
      if (!(await isFolder(folder))) throw new PinionError(`${folder} is not a directory.`);
      const names = (await files.readdir(folder)).toSorted(new Intl.Collator("en").compare);
      if (names.length === 0) return textResult("(empty directory)", undefined);

      const limit = countOr(input.limit, DEFAULT_LIMIT);
      const lines: string[] = [];
      for (const name of names.slice(0, limit)) {
        signal?.throwIfAborted();
        // A broken link is still an entry.
        lines.push((await isFolder(join(folder, name)).catch(() => false)) ? `${name}/` : name);
      }
      const more = names.length > limit;
      const details: LsToolDetails = more ? { entryLimitReached: limit } : {};
      return listingResult(lines, details, [more && limitNote(limit, "entries")]);
    },
  };
}

export function createLsTool(
  cwd: string,
  options?: LsToolOptions,
): AgentTool<typeof parameters, LsToolDetails | undefined> {
  return toAgentTool(createLsToolDefinition(cwd, options));
}

function operationsOf(workspace: Workspace): LsOperations {
  return {
    exists: async (path) => (await workspace.stat(path)) !== undefined,
    stat: (path) => workspace.stat(path).then((info) => ({ isDirectory: () => info?.kind === "directory" })),
    readdir: (path) => workspace.readdir(path),
  };
}
