import { dirname } from "node:path";
import type { AgentTool, AgentToolParams } from "../agent/tool.ts";
import { PinionError } from "../base/errors.ts";
import { MAX_RECORD_BYTES } from "../base/limits.ts";
import { isUnicode } from "../base/text.ts";
import { resolvePath } from "../config/paths.ts";
import { type BuiltInTool, textResult, toAgentTool } from "./definition.ts";
import { readAll } from "./files.ts";
import { localWorkspace } from "./local-workspace.ts";
import { withFileMutationQueue } from "./mutation-queue.ts";
import type { Workspace, WorkspaceOptions } from "./workspace.ts";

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

export interface WriteToolOptions extends WorkspaceOptions {
  operations?: WriteOperations;
}

export function createWriteToolDefinition(
  cwd: string,
  options: WriteToolOptions = {},
): BuiltInTool<typeof parameters, undefined> {
  const files = options.operations ?? options.workspace ?? localWorkspace;
  return {
    name: "write",
    label: "write",
    description: "Create a file, or replace all of its content, as UTF-8. Missing folders are created.",
    promptSnippet: "Create or replace a whole file",
    promptGuidelines: ["Change part of a file with edit; keep write for new files and full rewrites."],
    parameters,
    async execute(_id, { path: given, content }, signal, _onUpdate, ctx) {
      if (/(^|\/)$/.test(given)) throw new PinionError(`The path "${given}" lacks a file name.`);
      if (!content.isWellFormed()) throw new PinionError("content holds half of a character.");
      const path = resolvePath(given, ctx?.cwd || cwd);
      await withFileMutationQueue(path, async () => {
        signal?.throwIfAborted();
        if (content.includes("\ufffd") && !options.operations)
          await refuseGarbledCopy(options.workspace ?? localWorkspace, path);
        await files.mkdir(dirname(path));
        await files.writeFile(path, content);
      });
      return textResult(`Wrote ${Buffer.byteLength(content)} bytes to ${given}.`, undefined);
    },
  };
}

/** A model that read a file in the wrong encoding writes U+FFFD back for each character that it could not see. */
async function refuseGarbledCopy(workspace: Workspace, path: string): Promise<void> {
  const old = await workspace.stat(path);
  if (old?.kind !== "file") return;
  const refusal = (): Error =>
    new PinionError(
      `${path} is unchanged: content has \ufffd in place of text that would be lost. Read it with its "encoding", and use edit.`,
    );
  if (!isUnicode(await readAll(workspace.read(path), MAX_RECORD_BYTES, refusal))) throw refusal();
}

export function createWriteTool(cwd: string, options?: WriteToolOptions): AgentTool<typeof parameters, undefined> {
  return toAgentTool(createWriteToolDefinition(cwd, options));
}
