import { messageOf } from "../../base/errors.ts";
import { findModelByName } from "../../models/model-name.ts";
import type { NewSessionOptions } from "../../protocol/served-sessions.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { CreateAgentSessionFromServicesOptions as Options } from "../../sdk/create-session.ts";
import { HostError } from "./host.ts";

/** Gives a session that has just been made what its creator asked for. */
export async function setUpSession(
  session: AgentSession,
  { name, model, thinkingLevel }: NewSessionOptions,
): Promise<void> {
  try {
    const named = model === undefined ? undefined : findModelByName(session.modelRuntime, model);
    if (named) await session.setModel(named.model);
    const level = thinkingLevel ?? named?.thinkingLevel;
    if (level) session.setThinkingLevel(level);
  } catch (thrown) {
    throw new HostError("invalid", `Invalid model: ${messageOf(thrown)}`, { cause: thrown });
  }
  if (name?.trim()) session.setSessionName(name.trim());
}

/** Fits a session's options to a server. `closed` are the folders that hold other sessions' logs or work. */
export function hostedOptions(options: Options, closed: (string | undefined)[]): Options {
  return { ...options, ...storedModel(options), keepsProvider: true, sandbox: hostedSandbox(options.sandbox, closed) };
}

/** On unless it is `false`. */
export function hostedSandbox(sandbox: Options["sandbox"], closed: (string | undefined)[]): Options["sandbox"] {
  const chosen = typeof sandbox === "object" ? sandbox : {};
  const hidden = [...(chosen.hidden ?? []), ...closed.flatMap((path) => path || [])];
  return sandbox !== false && { ...chosen, hidden };
}

/** A server's model is only a default: a session that is opened again keeps its own, while that is set up. */
function storedModel({ sessionManager, model }: Options): Partial<Options> {
  const stored = sessionManager.buildSessionContext().model;
  if (!stored) return {};
  const isDefault = stored.provider === model?.provider && stored.modelId === model.id;
  return { model: isDefault ? model : undefined, thinkingLevel: undefined, substituteModel: model };
}
