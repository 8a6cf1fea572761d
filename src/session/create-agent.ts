import { Agent } from "../agent/agent.ts";
import type { StreamFn } from "../agent/hooks.ts";
import type { AgentInitialState } from "../agent/state.ts";
import { convertToLlm } from "../history/messages.ts";
import type { SessionCore } from "./core.ts";

/** An agent that asks its models through the runtime, as the settings say. */
export function createSessionAgent(
  { history, settings, models }: Pick<SessionCore, "history" | "settings" | "models">,
  initialState: AgentInitialState,
): Agent {
  const { steeringMode, followUpMode, thinkingBudgets } = settings.current;
  return new Agent({
    initialState,
    steeringMode,
    followUpMode,
    thinkingBudgets,
    sessionId: history.getSessionId(),
    convertToLlm,
    streamFn: configuredStream(models, settings),
  });
}

export function configuredStream(models: SessionCore["models"], settings: SessionCore["settings"]): StreamFn {
  return (model, context, options) => {
    const { httpProxy: proxy, httpIdleTimeoutMs, retry } = settings.current;
    return models.streamSimple(model, context, {
      proxy,
      timeoutMs: retry.provider.timeoutMs ?? httpIdleTimeoutMs,
      ...options,
    });
  };
}
