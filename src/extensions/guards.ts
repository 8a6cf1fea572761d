// Helpers for the authors of extensions. They only narrow types, so they cost nothing to load.
import type { Loose } from "../base/loose.ts";
import type {
  AnyToolDefinition,
  BuiltInToolCallEvent,
  ToolCallEvent,
  ToolDefinition,
  ToolResultEvent,
} from "./types.ts";

/** Gives `execute` the type of the arguments that `parameters` describes, in a TypeBox or a plain JSON Schema. */
export function defineTool<const TParams extends object, TDetails = unknown, TState = Loose>(
  tool: ToolDefinition<TParams, TDetails, TState>,
): ToolDefinition<TParams, TDetails, TState> & AnyToolDefinition {
  return tool;
}

export function isToolCallEventType<Name extends BuiltInToolCallEvent["toolName"]>(
  toolName: Name,
  event: ToolCallEvent,
): event is Extract<BuiltInToolCallEvent, { toolName: Name }>;
export function isToolCallEventType<Name extends string, Input extends Record<string, unknown>>(
  toolName: Name,
  event: ToolCallEvent,
): event is ToolCallEvent & { toolName: Name; input: Input };
export function isToolCallEventType(toolName: string, event: ToolCallEvent): boolean {
  return event.toolName === toolName;
}

type ResultGuard<Name> = (event: ToolResultEvent) => event is Extract<ToolResultEvent, { toolName: Name }>;

function resultOf<Name extends string>(toolName: Name): ResultGuard<Name> {
  return (event): event is Extract<ToolResultEvent, { toolName: Name }> => event.toolName === toolName;
}

export const isBashToolResult = resultOf("bash");
export const isPowerShellToolResult = resultOf("powershell");
export const isReadToolResult = resultOf("read");
export const isEditToolResult = resultOf("edit");
export const isWriteToolResult = resultOf("write");
export const isGrepToolResult = resultOf("grep");
export const isFindToolResult = resultOf("find");
export const isLsToolResult = resultOf("ls");
