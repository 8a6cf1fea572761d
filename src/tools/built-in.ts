import type { AnyAgentTool } from "../agent/tool.ts";
import { DEFAULT_TOOL_NAMES as DEFAULT_SETTING } from "../config/settings/table.ts";
import { createBashToolDefinition } from "./bash.ts";
import { type AnyToolDefinition, toAgentTool } from "./definition.ts";
import { createEditToolDefinition } from "./edit.ts";
import { createFindToolDefinition } from "./find.ts";
import { createGrepToolDefinition } from "./grep.ts";
import { createLsToolDefinition } from "./ls.ts";
import { createReadToolDefinition } from "./read.ts";
import type { WorkspaceOptions } from "./workspace.ts";
import { createWriteToolDefinition } from "./write.ts";

const FACTORIES = {
  read: createReadToolDefinition,
  bash: createBashToolDefinition,
  edit: createEditToolDefinition,
  write: createWriteToolDefinition,
  grep: createGrepToolDefinition,
  find: createFindToolDefinition,
  ls: createLsToolDefinition,
};

export type ToolName = keyof typeof FACTORIES;
export type ToolsOptions = WorkspaceOptions & { [Name in ToolName]?: Parameters<(typeof FACTORIES)[Name]>[1] };

export const BUILT_IN_TOOL_NAMES = Object.keys(FACTORIES) as readonly ToolName[];
export const DEFAULT_TOOL_NAMES: readonly ToolName[] = DEFAULT_SETTING;
export const READ_ONLY_TOOL_NAMES: readonly ToolName[] = ["read", "grep", "find", "ls"];

/** All built-in tools. Those outside `DEFAULT_TOOL_NAMES` have `defaultActive: false`. */
export function createBuiltInToolDefinitions(cwd: string, options?: ToolsOptions): AnyToolDefinition[] {
  return BUILT_IN_TOOL_NAMES.map((name) => ({
    ...define(name, cwd, options),
    defaultActive: DEFAULT_TOOL_NAMES.includes(name),
  }));
}

export function createCodingTools(cwd: string, options?: ToolsOptions): AnyAgentTool[] {
  return DEFAULT_TOOL_NAMES.map((name) => toAgentTool(define(name, cwd, options)));
}

export function createReadOnlyTools(cwd: string, options?: ToolsOptions): AnyAgentTool[] {
  return READ_ONLY_TOOL_NAMES.map((name) => toAgentTool(define(name, cwd, options)));
}

function define(name: ToolName, cwd: string, options: ToolsOptions = {}): AnyToolDefinition {
  const create: (cwd: string, options: WorkspaceOptions) => AnyToolDefinition = FACTORIES[name];
  return create(cwd, { ...options[name], workspace: options[name]?.workspace ?? options.workspace });
}
