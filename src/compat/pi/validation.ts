import type * as Validation from "../../ai/tool-arguments.ts";
import { lazyModule } from "../../base/lazy-module.ts";

const validation = lazyModule<typeof Validation>("lazy/tool-arguments");

/** A copy of the call's arguments that fits the tool's schema. Throws an error that tells the model what to fix. */
export const validateToolArguments: typeof Validation.validateToolArguments = (tool, toolCall) =>
  validation().validateToolArguments(tool, toolCall);

export const validateToolCall: typeof Validation.validateToolCall = (tools, toolCall) =>
  validation().validateToolCall(tools, toolCall);
