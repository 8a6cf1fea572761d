import { dirname } from "node:path";
import type { AgentToolParams } from "../../agent/tool.ts";
import { PinionError } from "../../base/errors.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import { agentToolFactory, type BuiltInTool, textResult } from "../definition.ts";
import { type SeenFilesOptions, seenFilesOf } from "../seen/seen-files.ts";
import { withNotes } from "../truncate.ts";
import { withFileMutationQueue } from "./mutation-queue.ts";
import type { Written } from "./write-file.ts";

const parameters = {
  type: "object",
  properties: { path: { type: "string" }, content: { type: "string" } },
  required: ["path", "content"],
} as const;

export type WriteToolInput = AgentToolParams<typeof parameters>;

export interface WriteOperations {
  writeFile(absolutePath: string, content: string): Promise<void>;
  /** Makes the parents too. */
  mkdir(dir: string): Promise<void>;
}

export interface WriteToolOptions extends SeenFilesOptions {
  operations?: WriteOperations;
}

export function createWriteToolDefinition(
  cwd: string,
  options: WriteToolOptions = {},
): BuiltInTool<typeof parameters, undefined> {
  return {
    name: "write",
    label: "write",
    exclusive: true,
    unknownArguments: "refuse",
    description: "Create a file, or replace all of its content. Missing folders are created.",
    promptSnippet: "Create or replace a whole file",
    promptGuidelines: ["Change part of a file with edit; keep write for new files and full rewrites."],
    parameters,
    async execute(_id, { path: given, content }, signal, _onUpdate, ctx) {
      if (/(^|\/)$/.test(given)) throw new PinionError(`The path "${given}" lacks a file name.`);
      if (!content.isWellFormed()) throw new PinionError("content holds half of a character.");
      const path = resolvePath(given, ctx?.cwd || cwd);
      const { operations, workspace = localWorkspace } = options;
      const write = async (): Promise<Written> => {
        signal?.throwIfAborted();
        if (operations) {
          await operations.mkdir(dirname(path));
          await operations.writeFile(path, content);
          return { size: Buffer.byteLength(content), notes: [] };
        }
        const { writeFile } = await import("./write-file.ts");
        return writeFile({ workspace, path, content, seen: seenFilesOf(options, ctx), signal });
      };
      const { size, notes } = await withFileMutationQueue(path, write, workspace);
      return textResult(withNotes(`Wrote ${size} bytes to ${given}.`, notes), undefined);
    },
  };
}

export const createWriteTool = agentToolFactory(createWriteToolDefinition);
