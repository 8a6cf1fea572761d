import type { AgentToolParams, AgentToolResult } from "../../agent/tool.ts";
import type { Loose } from "../../base/loose.ts";
import type { ToolTraits } from "../../session/tools/traits.ts";
import type { ToolDefinition as PlainToolDefinition } from "../../tools/definition.ts";
import type { ExtensionToolContext } from "./context.ts";
import type { ToolRenderContext, ToolRenderResultOptions } from "./render.ts";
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
