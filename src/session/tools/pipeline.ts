// The whole life of a tool call, in order. A call that another tool or a subtask makes takes the same path.
import {
  executeTool,
  hostToolHooks,
  schedule,
  type ToolPipeline,
  type ToolStage,
  toolHooks,
  trace,
  validate,
} from "../../agent/tool-stages.ts";
import { compose } from "../../base/async/middleware.ts";
import type { SessionCore } from "../core.ts";
import type { PermissionGuard } from "../permissions/guard.ts";
import type { ChangeTracking } from "../run/change-tracking.ts";
import type { Recorder } from "../run/recorder.ts";
import type { Runner } from "../run/runner.ts";
import type { SubtaskRegistry } from "../subtasks/registry.ts";
import type { ToolSet } from "./tool-set.ts";

interface ToolPipelineParts {
  core: SessionCore;
  recorder: Recorder;
  runner: Runner;
  tools: ToolSet;
  guard: PermissionGuard;
  changes: ChangeTracking;
  subtasks: SubtaskRegistry;
}

export function createToolPipeline(parts: ToolPipelineParts): ToolPipeline {
  const { core, recorder, runner, tools, guard, changes, subtasks } = parts;
  const callSpan = core.tracing?.callSpan;
  const extensionHooks = toolHooks(() => core.env.hooks?.run);
  const resume: ToolStage = (call, next) => runner.observer?.resumeCall(call, next) ?? next(call);
  const checkpoint: ToolStage = (call, next) => runner.observer?.beginCall(call, next) ?? next(call);
  const trackChanges: ToolStage = (call, next) => {
    // What a run may put on the PATH must not get past the protection of files.
    const args = runner.run?.limits.protect?.length ? undefined : call.args;
    return tools.mayChangeAnyFile(call.toolCall.name, args) ? changes.trackCommand(() => next(call)) : next(call);
  };

  return compose(
    [
      callSpan, // with a tracer, the call's span
      trace, // emits the call's start, updates and end
      recorder.recordResult, // stores the result before anyone hears of it
      resume, // in a cluster, answers a call that began on another node
      tools.explainUnoffered, // says how to reach a tool that the model was not offered
      validate, // finds the tool and checks the arguments
      extensionHooks, // `tool_call` and `tool_result`
      hostToolHooks, // the agent's `beforeToolCall` and `afterToolCall`
      guard.checkPermissions, // rules and approval; the last guard, so it sees the arguments that the tool will get
      schedule, // waits until the order of the reply's calls lets this one start
      guard.recheckPaths, // judges paths again, now that the earlier calls have run
      checkpoint, // in a cluster, stores that the call has begun
      trackChanges, // records what it does to the working folder, for the run's result and for an undo
      subtasks.endWithCall, // lets it start subtasks, and ends those that it leaves running
    ],
    executeTool,
  );
}
