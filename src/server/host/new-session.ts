import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { findModelByName } from "../../models/model-name.ts";
import type { NewSessionOptions } from "../../protocol/served-sessions.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { CreateAgentSessionFromServicesOptions as Options } from "../../sdk/create-session.ts";
import type { CreateAgentSessionRuntimeResult } from "../../sdk/session-runtime.ts";
import { ownSelection } from "../../session/model/stored-selection.ts";
import { withServerLimits } from "../../workspace/sandbox/options.ts";
import { HostError, type HostOptions } from "./host.ts";
import { recordOf, type SessionConfig } from "./record.ts";
import { assertNamesMatch, factoryFor } from "./session-setup.ts";

/** Gives a session that has just been made what its creator asked for. */
export async function setUpSession(session: AgentSession, request: NewSessionOptions): Promise<void> {
  const { name, model, thinkingLevel } = request;
  assertNamesMatch(session, request);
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

/** Fits a session's options to a server. `closed` are hidden from its sandbox: they hold other sessions' logs or work. */
export function hostedOptions(options: Options, closed: (string | undefined)[]): Options {
  return { ...options, ...storedModel(options), isHosted: true, sandbox: hostedSandbox(options.sandbox, closed) };
}

/** On unless it is `false`. */
export function hostedSandbox(sandbox: Options["sandbox"], closed: (string | undefined)[]): Options["sandbox"] {
  const chosen = typeof sandbox === "object" ? sandbox : {};
  const hidden = [...(chosen.hidden ?? []), ...closed.flatMap((path) => path || [])];
  return sandbox !== false && { ...chosen, hidden, limits: withServerLimits(chosen.limits) };
}

/** A server's model is only a default: a session that is opened again keeps its own, while that is set up. */
function storedModel({ sessionManager, services, model, keepsProvider }: Options): Partial<Options> {
  const stored = ownSelection(sessionManager, services.modelRuntime)?.model;
  if (!stored) return {};
  const isDefault = stored.provider === model?.provider && stored.modelId === model.id;
  return {
    model: isDefault ? model : undefined,
    thinkingLevel: undefined,
    substituteModel: keepsProvider ? undefined : model,
  };
}

/** Builds one session and drops it, so that what would spoil every session stops the server from starting. */
export async function preflight(options: HostOptions): Promise<void> {
  const { cwd, workspaces, onWarning } = options;
  if (workspaces) mkdirSync(workspaces, { recursive: true, mode: 0o700 });
  const scratch = workspaces && mkdtempSync(join(workspaces, "trial-"));
  try {
    const { diagnostics } = await trySession(options, scratch || cwd);
    for (const { message } of diagnostics) onWarning(message);
  } finally {
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
}

/** Builds a session in memory, whose extensions never start, sets it up as asked, and disposes of it. */
export async function trySession(
  options: HostOptions,
  cwd: string,
  request: NewSessionOptions = {},
  config: SessionConfig = {},
): Promise<CreateAgentSessionRuntimeResult> {
  const createRuntime = factoryFor(options, recordOf([], config));
  const created = await createRuntime({
    cwd,
    agentDir: options.agentDir,
    sessionManager: SessionManager.inMemory(cwd),
  });
  await setUpSession(created.session, request).finally(() => created.session[Symbol.asyncDispose]());
  return created;
}
