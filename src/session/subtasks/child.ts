// A subtask's own conversation. It has no tools, keys or budget of its own: each of its calls and requests is handed to
// the session's pipelines, so whatever binds the session binds it too.

import { hostContextHooks, type ModelPipeline, type ModelStage, rewriteMessages } from "../../agent/model-stages.ts";
import { type ToolPipeline, trace } from "../../agent/tool-stages.ts";
import type { AssistantMessage } from "../../ai/types/messages.ts";
import { clampThinkingLevel } from "../../ai/types/model.ts";
import { addUsage } from "../../ai/types/usage.ts";
import { compose } from "../../base/async/middleware.ts";
import { messageOf } from "../../base/errors.ts";
import { SessionManager } from "../../history/session-manager.ts";
import type { ScopedModel } from "../../models/model-name.ts";
import { createSessionAgent } from "../create-agent.ts";
import type { SessionEnvironment } from "../hooks.ts";
import { blockImages } from "../model/block-images.ts";
import { describeRequest } from "../model/describe-request.ts";
import { routeVirtualModel } from "../model/route-stage.ts";
import { helpSmallModels } from "../model/small/stage.ts";
import { SessionParts } from "../parts.ts";
import type { Run } from "../run/run.ts";
import type { SessionTool } from "../tools/traits.ts";
import type { Subtask } from "./registry.ts";

interface ChildOptions extends ScopedModel {
  /** The session's run, which pays. */
  run: Run;
  subtask: Subtask;
  /** The call that started the subtask. */
  toolCallId: string;
  tools: SessionTool[];
}

/** Extensions and dialogs are met in the session's pipelines. */
const NO_ENVIRONMENT: Omit<SessionEnvironment, "virtualModel"> = {
  hooks: undefined,
  ready: () => undefined,
  expand: (text) => text,
  approve: async () => undefined,
  toolContext: async () => undefined,
  interrupt() {},
  close: () => undefined,
};

/** The child borrows the session's sandbox and holds nothing else, so it must not be disposed. */
export function createChild(session: SessionParts, options: ChildOptions): SessionParts {
  const { cwd, settings, models, automatic, agent: sessionAgent } = session.core;
  const { resourceLoader, workspace, sandbox, environment } = session.config;
  const { model, thinkingLevel = sessionAgent.state.thinkingLevel, subtask, toolCallId } = options;
  const history = SessionManager.inMemory(cwd);
  const initialState = { model, thinkingLevel: clampThinkingLevel(model, thinkingLevel) };
  const agent = createSessionAgent({ history, settings, models }, initialState);
  agent.toolExecution = sessionAgent.toolExecution;
  const child = new SessionParts(
    {
      agent,
      cwd,
      sessionManager: history,
      settingsManager: settings,
      modelRuntime: models,
      resourceLoader,
      workspace,
      sandbox,
      environment,
      guard: session.guard,
      fallbackModels: [...session.fallback.choices],
      noTools: "all",
      undo: false,
      keepJobs: true,
    },
    { ...NO_ENVIRONMENT, virtualModel: (virtual) => session.core.env.virtualModel(virtual) },
  );
  child.applyState({ autoCompaction: automatic.compaction, autoRetry: automatic.retry });
  child.tools.register(options.tools, { origin: "builtin", insist: true });
  child.instructions.added = session.instructions.added;
  child.instructions.forRun = session.instructions.forRun;

  const callTool = compose([trace, child.recorder.recordResult], callThroughSession(session, options));
  const requestModel = compose(
    [
      routeVirtualModel(child),
      child.runner.enforceLimits,
      countTurn(options),
      // The session's pipeline rewrites only its own turns, and a hook may be there to take secrets out.
      rewriteMessages((messages) => session.core.env.hooks?.run.transformContext(messages)),
      describeRequest(child.core),
      (request, next) => hostContextHooks({ ...request, hooks: sessionAgent }, next),
      blockImages(settings),
      helpSmallModels(),
    ],
    requestThroughSession(session, options),
  );
  child.core.requestModel = requestModel;
  agent.useHarness({ callTool, requestModel, ...child.runner.loopHooks });
  child.listeners.add((event) => {
    if (event.type !== "message_update")
      session.core.emit({ type: "subtask_event", parentToolCallId: toolCallId, subtaskId: subtask.id, event });
  });
  return child;
}

/** To the session it is a nested call. Extensions hear of it as one; listeners hear of it from the child. */
function callThroughSession(session: SessionParts, { subtask, toolCallId }: ChildOptions): ToolPipeline {
  const { core, nestedCalls } = session;
  return async (call) => {
    const toolCall = { ...call.toolCall, id: `${subtask.id}/${call.toolCall.id}` };
    const outcome = await nestedCalls.track(toolCall, toolCallId, () =>
      session.callTool({
        ...call,
        toolCall,
        parentToolCallId: toolCallId,
        hooks: core.agent,
        emit: (event) => core.env.hooks?.run.observe(event),
      }),
    );
    // The run learns of it with the result of the outermost call.
    for (const { spent } of lineage(subtask)) spent.cost += outcome.result.usage?.cost.total ?? 0;
    return { ...outcome, toolCall: call.toolCall };
  };
}

/** A turn counts from its request on, so that subtasks that run side by side cannot pass a limit together. */
function countTurn({ run, subtask }: ChildOptions): ModelStage {
  const count = (turns: number): void => {
    run.turns += turns;
    for (const { spent } of lineage(subtask)) spent.turns += turns;
  };
  return async (request, next) => {
    run.mayRequest();
    for (const { spent, maxTurns = Infinity, maxCost = Infinity, stopAtLimit } of lineage(subtask)) {
      if (spent.turns >= maxTurns) stopAtLimit("turns");
      if (spent.cost >= maxCost) stopAtLimit("cost");
    }
    request.options.signal?.throwIfAborted();
    if (request.purpose !== "turn") return next(request);
    count(1);
    const stream = next(request);
    const isReply = stream.then(async (events) => !["error", "aborted"].includes((await events.result()).stopReason));
    void isReply.catch(() => false).then((counts) => counts || count(-1));
    return stream;
  };
}

/** Each reply's usage is stored and counted at once, so that limits see it and no kill or abort loses it. */
function requestThroughSession(session: SessionParts, { run, subtask, toolCallId }: ChildOptions): ModelPipeline {
  const { agent, history } = session.core;
  const record = ({ provider, model, usage }: AssistantMessage): void => {
    addUsage(run.usage, usage);
    for (const { spent } of lineage(subtask)) spent.cost += usage.cost.total;
    // A shared budget measures all that is paid during a call, and this is no part of the call's own `usage`.
    if (session.budget.shared) run.addPayment(session.nestedCalls.rootOf(toolCallId), -usage.cost.total);
    history.appendUsage("subtask", provider, model, usage);
  };
  return async (request) => {
    const purpose = request.purpose === "turn" ? "subtask" : request.purpose;
    const stream = await session.core.requestModel({
      ...request,
      purpose,
      hooks: agent,
      streamFn: agent.streamFunction,
    });
    stream
      .result()
      .then(record)
      .catch((thrown: unknown) => run.stop("failed", messageOf(thrown)));
    return stream;
  };
}

function lineage(subtask: Subtask): Subtask[] {
  return subtask.parent ? [subtask, ...lineage(subtask.parent)] : [subtask];
}
