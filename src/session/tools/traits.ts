import type { AnyAgentTool } from "../../agent/tool.ts";
import type { Loose } from "../../base/loose.ts";
import type { SourceInfo } from "../../base/source-info.ts";
import type { AnyToolDefinition } from "../../tools/definition.ts";

/**
 * Who reaches a tool. The model is offered the active ones. Other tools can call a `direct` tool while it is active, and
 * a `codemode` or `deferred` one always. Nobody reaches a `hidden` one.
 */
export type ToolExposure = "direct" | "model-only" | "codemode" | "deferred" | "hidden";

/** What a tool says of itself, as in MCP. Nothing checks it. */
export interface ToolAnnotations {
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

/** A group of tools, each named `<name>__<tool>`. */
export interface ToolNamespace {
  name: string;
  aliases?: readonly string[];
  description?: string;
  instructions?: string;
}

export interface ToolLoadout {
  readonly declared: readonly AnyAgentTool[];
  readonly callable: readonly AnyAgentTool[];
  readonly registered: readonly AnyAgentTool[];
  getExposure(name: string): ToolExposure;
  getNamespace(name: string): ToolNamespace | undefined;
  getPromptGuidelines(name: string): readonly string[];
}

export interface ToolLoadoutChanges {
  descriptions?: Readonly<Record<string, string>>;
  /** Active tools that the model is not told of. */
  hiddenDeclarations?: readonly string[];
}

/** How a tool stands to the other tools of its session. */
export interface ToolTraits {
  exposure?: ToolExposure;
  namespace?: ToolNamespace;
  annotations?: ToolAnnotations;
  /** The words of a call that may name the tools which it will use. */
  reachesTools?: (input: Record<string, unknown>) => "all" | readonly string[];
  /** While this tool is active, it changes what the model is told of the others. */
  prepareLoadout?: (loadout: ToolLoadout) => ToolLoadoutChanges | undefined;
  /** While this tool is active, it words the error for a call to a tool that the model was not offered. */
  directCallError?: (toolName: string, loadout: ToolLoadout) => string | undefined;
}

export type SessionTool = AnyToolDefinition<Loose> & ToolTraits;

export interface ToolInfo
  extends Pick<SessionTool, "name" | "description" | "parameters" | "outputSchema" | "promptGuidelines">,
    Pick<ToolTraits, "namespace" | "annotations" | "reachesTools"> {
  exposure: ToolExposure;
  sourceInfo: SourceInfo;
}
