import type { AfterToolCallResult, BeforeToolCallResult } from "../../agent/hooks.ts";
import type { AgentToolResult } from "../../agent/tool.ts";
import type { BashToolDetails, BashToolInput } from "../../tools/bash/bash.ts";
import type { EditToolInput } from "../../tools/edit/edit.ts";
import type { EditToolDetails } from "../../tools/edit/edit-file.ts";
import type { WriteToolInput } from "../../tools/edit/write.ts";
import type { ReadToolDetails, ReadToolInput } from "../../tools/read/read.ts";
import type { FindToolDetails, FindToolInput } from "../../tools/search/find.ts";
import type { GrepToolDetails, GrepToolInput } from "../../tools/search/grep.ts";
import type { LsToolDetails, LsToolInput } from "../../tools/search/ls.ts";

interface Call<Name, Input> {
  type: "tool_call";
  toolCallId: string;
  /** Set when another tool made the call. */
  parentToolCallId?: string;
  toolName: Name;
  /** A change made here reaches the tool. */
  input: Input;
}

interface Result<Name, Details>
  extends Omit<Call<Name, Record<string, unknown>>, "type">,
    Pick<AgentToolResult<Details | undefined>, "content" | "details" | "structuredContent" | "usage"> {
  type: "tool_result";
  isError: boolean;
}

export type BashToolCallEvent = Call<"bash", BashToolInput>;
export type PowerShellToolCallEvent = Call<"powershell", BashToolInput>;
export type ReadToolCallEvent = Call<"read", ReadToolInput>;
export type EditToolCallEvent = Call<"edit", EditToolInput>;
export type WriteToolCallEvent = Call<"write", WriteToolInput>;
export type GrepToolCallEvent = Call<"grep", GrepToolInput>;
export type FindToolCallEvent = Call<"find", FindToolInput>;
export type LsToolCallEvent = Call<"ls", LsToolInput>;
export type CustomToolCallEvent = Call<string, Record<string, unknown>>;
export type BuiltInToolCallEvent =
  | BashToolCallEvent
  | PowerShellToolCallEvent
  | ReadToolCallEvent
  | EditToolCallEvent
  | WriteToolCallEvent
  | GrepToolCallEvent
  | FindToolCallEvent
  | LsToolCallEvent;
export type ToolCallEvent = BuiltInToolCallEvent | CustomToolCallEvent;
export type ToolCallEventResult = BeforeToolCallResult;

export type BashToolResultEvent = Result<"bash", BashToolDetails>;
export type PowerShellToolResultEvent = Result<"powershell", BashToolDetails>;
export type ReadToolResultEvent = Result<"read", ReadToolDetails>;
export type EditToolResultEvent = Result<"edit", EditToolDetails>;
export type WriteToolResultEvent = Result<"write", undefined>;
export type GrepToolResultEvent = Result<"grep", GrepToolDetails>;
export type FindToolResultEvent = Result<"find", FindToolDetails>;
export type LsToolResultEvent = Result<"ls", LsToolDetails>;
export type CustomToolResultEvent = Result<string, unknown>;
export type ToolResultEvent =
  | BashToolResultEvent
  | PowerShellToolResultEvent
  | ReadToolResultEvent
  | EditToolResultEvent
  | WriteToolResultEvent
  | GrepToolResultEvent
  | FindToolResultEvent
  | LsToolResultEvent
  | CustomToolResultEvent;
export type ToolResultEventResult = Omit<AfterToolCallResult, "terminate">;
