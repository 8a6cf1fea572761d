import { onTestFinished } from "vitest";
import type { Loose } from "../../src/base/loose.ts";
import {
  type CreateAgentSessionOptions,
  createAgentSession,
  createScriptedModel,
  ModelRuntime,
  type ScriptedReply,
  SettingsManager,
} from "../../src/index.ts";
import { scratch } from "./scratch.ts";

export const calling = (name: string, args: object = {}) => ({ toolCalls: [{ name, arguments: args }] });

/** A runtime whose only model plays `replies`. */
export function scriptedRuntime(replies: ScriptedReply[], traits: object = {}) {
  const { model, stream, requests } = createScriptedModel(replies, traits);
  const modelRuntime = new ModelRuntime({ modelsPath: null });
  modelRuntime.registerProvider(model.provider, { models: [model], streamSimple: stream });
  return { modelRuntime, model, requests };
}

/** A session in a scratch project, and the events that it emits. */
export async function scriptedSession(
  replies: ScriptedReply[],
  options: CreateAgentSessionOptions & { traits?: object } = {},
) {
  const files = scratch();
  const { requests, ...models } = scriptedRuntime(replies, options.traits);
  const settingsManager = SettingsManager.inMemory({ retry: { baseDelayMs: 1 } });
  const { session } = await createAgentSession({
    cwd: files.cwd,
    agentDir: files.agentDir,
    settingsManager,
    ...models,
    ...options,
  });
  onTestFinished(() => session[Symbol.asyncDispose]());
  const events: Loose[] = [];
  session.subscribe((event) => events.push(event));
  return { ...files, session, requests, events };
}
