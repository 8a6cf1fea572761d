import { messageOf } from "../base/errors.ts";
import { findModelByName } from "../models/model-name.ts";
import type { AgentSession } from "../runtime/agent-session.ts";
import type { CreateAgentSessionFromServicesOptions } from "../runtime/create-session.ts";
import { HostError, type NewSession } from "./host.ts";

/** Gives a session that has just been made what its creator asked for. */
export async function setUpSession(session: AgentSession, { name, model, thinkingLevel }: NewSession): Promise<void> {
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

/** A server's model is only a default: a session that is opened again keeps its own, while that can be used. */
export function hostedOptions(options: CreateAgentSessionFromServicesOptions): CreateAgentSessionFromServicesOptions {
  const { model: stored } = options.sessionManager.buildSessionContext();
  const { modelRuntime } = options.services;
  const isDefault = stored?.provider === options.model?.provider && stored?.modelId === options.model?.id;
  if (!stored || !(isDefault || modelRuntime.hasConfiguredAuth(stored.provider))) return options;
  return { ...options, model: isDefault ? options.model : undefined, thinkingLevel: undefined };
}
