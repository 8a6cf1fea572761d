import type { AgentToolParams, AgentToolResult } from "../../agent/tool.ts";
import type { Loose } from "../../base/loose.ts";
import type { CustomEntry } from "../../history/entries.ts";
import type { CustomMessage } from "../../history/messages.ts";
import type { ToolTraits } from "../../session/tools/traits.ts";
import type { ToolDefinition as PlainToolDefinition } from "../../tools/definition.ts";
import type { ExtensionToolContext } from "./context.ts";
import type { Component, Theme } from "./terminal.ts";

/** A tool of an extension's or of a host program's. */
export interface ToolDefinition<TParams extends object = object, TDetails = unknown, TState = Loose>
  extends PlainToolDefinition<TParams, TDetails, ExtensionToolContext>,
    ToolTraits {
  /** `self` leaves the frame around a call to the renderers. */
  renderShell?: "default" | "self";
  renderCall?(
    args: AgentToolParams<TParams>,
    theme: Theme,
    context: ToolRenderContext<TState, AgentToolParams<TParams>>,
  ): Component;
  renderResult?(
    result: AgentToolResult<TDetails>,
    options: ToolRenderResultOptions,
    theme: Theme,
    context: ToolRenderContext<TState, AgentToolParams<TParams>>,
  ): Component;
}

export type AnyToolDefinition = ToolDefinition<Loose, Loose>;
export type ToolRenderers = Pick<AnyToolDefinition, "renderShell" | "renderCall" | "renderResult">;
export type ToolRendererResolver = (
  toolName: string,
  next: () => ToolRenderers | undefined,
) => ToolRenderers | undefined;

export interface KeybindingHints {
  keyText(keybinding: string): string;
  keyHint(keybinding: string, description: string): string;
}

export interface ToolRenderResultOptions {
  expanded: boolean;
  isPartial: boolean;
}

export interface ToolRenderContext<TState = Loose, TArgs = Loose> extends KeybindingHints, ToolRenderResultOptions {
  args: TArgs;
  toolCallId: string;
  invalidate: () => void;
  lastComponent: Component | undefined;
  /** Shared by the two renderers of one call. */
  state: TState;
  cwd: string;
  executionStarted: boolean;
  argsComplete: boolean;
  showImages: boolean;
  isError: boolean;
  durationMs: number | undefined;
  outputPad: number;
}

export interface EntryRenderOptions extends KeybindingHints {
  expanded: boolean;
}

export interface MessageRenderOptions extends EntryRenderOptions {
  outputPad: number;
}

export type MessageRenderer<T = unknown> = (
  message: CustomMessage<T>,
  options: MessageRenderOptions,
  theme: Theme,
) => Component | undefined;
export type EntryRenderer<T = unknown> = (
  entry: CustomEntry<T>,
  options: EntryRenderOptions,
  theme: Theme,
) => Component | undefined;

export type MarkdownMessageType = "user" | "assistant" | "assistant-thinking" | "custom" | "summary" | "changelog";

export interface MarkdownTransformContext {
  messageType: MarkdownMessageType;
  isStreaming: boolean;
  availableWidth: number;
  messageId?: string;
  timestamp?: string;
}

export type MarkdownTransformer = (markdown: string, context: MarkdownTransformContext) => string;

export interface MarkdownTransformerOptions {
  messageTypes?: readonly MarkdownMessageType[];
}
