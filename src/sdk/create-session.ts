import type { ThinkingLevel } from "../agent/hooks.ts";
import type { Model } from "../ai/types/model.ts";
import { type Diagnostic, throwErrors } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { getAgentDir, resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import type {
  AnyToolDefinition,
  DialogHandlers,
  LoadExtensionsResult,
  SessionStartEvent,
} from "../extensions/types.ts";
import { getDefaultSessionDir, SessionManager } from "../history/session-manager.ts";
import { chooseInitialModel } from "../models/initial-model.ts";
import { findModelByName } from "../models/model-name.ts";
import { resolveModelScope } from "../models/model-scope.ts";
import { createSessionAgent } from "../session/create-agent.ts";
import { ownSelection } from "../session/model/stored-selection.ts";
import type { SessionOptions } from "../session/parts.ts";
import { localWorkspace } from "../workspace/local/local-workspace.ts";
import type { SandboxOptions } from "../workspace/sandbox/sandbox.ts";
import { AgentSession } from "./agent-session.ts";
import { takeExtensions } from "./extension-host.ts";
import type { SavedChoices } from "./saved-choices.ts";
import {
  type AgentSessionServices,
  type CreateAgentSessionServicesOptions,
  createAgentSessionServices,
} from "./services.ts";
import { type HostedChoices, resolveChoices } from "./session-choices.ts";

interface SessionChoices extends SessionOptions, DialogHandlers {
  customTools?: AnyToolDefinition[];
  model?: Model;
  thinkingLevel?: ThinkingLevel;
  sessionStartEvent?: SessionStartEvent;
  /** Confines the built-in tools and the user's shell to the session's folder. By default, the setting. See docs/security.md. */
  sandbox?: boolean | SandboxOptions;
}

export interface CreateAgentSessionFromServicesOptions extends SessionChoices, HostedChoices {
  services: AgentSessionServices;
  sessionManager: SessionManager;
  /** @internal The host chose the providers, so they may well lack the user's default model. */
  hasOwnModels?: boolean;
  /** @internal A server opens it, so fewer of its choices last. */
  isHosted?: boolean;
  /** @internal Where `--base-url` sends a provider. */
  address?: SavedChoices["address"];
  /** @internal The model that the host chose for a continued session whose own is not set up. */
  substituteModel?: Model;
  /** Called when the session is disposed. */
  onDispose?: () => unknown;
}

export interface CreateAgentSessionOptions extends SessionChoices, Partial<CreateAgentSessionServicesOptions> {
  /** By default a new session file, in the agent folder. */
  sessionManager?: SessionManager;
  /** Works in a new git worktree of the repository at `cwd`. Disposing of the session removes it, if it is unchanged. */
  worktree?: boolean;
}

export interface CreateAgentSessionResult {
  session: AgentSession;
  extensionsResult: LoadExtensionsResult;
  /** Set when a continued session's model, or the default, could not be used. */
  modelFallbackMessage?: string;
}

/** A session, with the user's settings, models and instructions wherever an option does not replace them. */
export async function createAgentSession(
  options: CreateAgentSessionOptions = {},
): Promise<CreateAgentSessionResult & { diagnostics: Diagnostic[] }> {
  const cwd = options.cwd ?? options.sessionManager?.getCwd() ?? process.cwd();
  if (options.worktree) return createInWorktree(options, resolvePath(cwd, "."));
  const services = await createAgentSessionServices({ ...options, cwd });
  const sessionManager = options.sessionManager ?? SessionManager.create(services.cwd, sessionDirOf(services));
  const onDispose = async (): Promise<void> => {
    if (!options.modelRuntime) await services.modelRuntime.dispose();
    await options.ownWorktree?.removeIfUnchanged();
  };
  const created = await createAgentSessionFromServices({
    ...options,
    services,
    sessionManager,
    onDispose,
    hasOwnModels: !!options.modelRuntime,
  });
  return { ...created, diagnostics: services.diagnostics };
}

async function createInWorktree(
  options: CreateAgentSessionOptions,
  cwd: string,
): ReturnType<typeof createAgentSession> {
  if (options.workspace || options.sessionManager?.isPersisted())
    throw new UsageError("A worktree is a new folder on this machine, so it takes no `workspace` or stored session.");
  const agentDir = resolvePath(options.agentDir ?? getAgentDir(), ".");
  const worktree = await (await import("../changes/worktree.ts")).Worktree.create(cwd, agentDir);
  try {
    // It is the same project, so the checkout's settings and trust hold.
    const { settingsManager = SettingsManager.create(cwd, agentDir) } = options;
    const place = { cwd: worktree.cwd, worktree: false, ownWorktree: worktree };
    const created = await createAgentSession({ ...options, ...place, settingsManager });
    created.diagnostics.push(...worktree.warnings.map((message): Diagnostic => ({ type: "warning", message })));
    return created;
  } catch (thrown) {
    await worktree.removeIfUnchanged();
    throw thrown;
  }
}

/** Refuses services with an error among their diagnostics, so that no run starts on settings that nobody chose. */
export async function createAgentSessionFromServices(
  options: CreateAgentSessionFromServicesOptions,
): Promise<CreateAgentSessionResult> {
  const { services, sessionManager: history } = options;
  const { cwd, settingsManager: settings, workspace = options.workspace } = services;
  const models = options.apiKeys ? services.modelRuntime.withApiKeys(options.apiKeys) : services.modelRuntime;
  const { choices, savedToolNames, keep } = resolveChoices(options);
  if (workspace && choices.sandbox)
    throw new UsageError("A sandbox is a workspace of its own. With `workspace`, set `sandbox: false`.");
  throwErrors(services.diagnostics);
  // A new conversation in memory may be about a folder that only the host's tools can reach.
  const isStored = history.isPersisted() || history.getLeafId() !== null;
  if (isStored && (await (workspace ?? localWorkspace).stat(cwd))?.kind !== "directory") {
    throw new UsageError(`The session's folder ${cwd} does not exist. Restore it, or use --fork to go on in another.`);
  }
  try {
    history.claim();
    history.catchUp();
    const extensionsResult = await takeExtensions(services.resourceLoader.getExtensions(), services.modelRuntime, cwd);
    const stored = ownSelection(history, models);
    services.diagnostics.push(...history.takeWarnings().map((message): Diagnostic => ({ type: "warning", message })));
    const enabled = resolveModelScope(options.scopedModels ? [] : settings.current.enabledModels, models);
    services.diagnostics.push(...enabled.diagnostics);
    const { scopedModels = enabled.scopedModels } = options;
    const { fallbackMessage, ...initialState } = chooseInitialModel(models, settings, {
      ...options,
      scopedModels,
      stored,
      address: choices.address,
    });
    const fallbackModels =
      options.fallbackModels ?? settings.current.fallbackModels.map((name) => findModelByName(models, name));
    const sandbox = choices.sandbox
      ? await (await import("./session-sandbox.ts")).createSessionSandbox(
          services,
          history,
          choices.sandbox,
          options.keepJobs,
        )
      : undefined;
    const environment =
      workspace && (await (await import("../resources/workspace-context.ts")).describeWorkspace(workspace, cwd));
    const agent = createSessionAgent({ history, settings, models }, initialState);
    const tracing =
      options.tracer &&
      new (await import("../session/tracing/spans.ts")).SessionSpans(options.tracer, options, () =>
        history.getSessionId(),
      );
    const chosen = { agent, tracing, modelRuntime: models, scopedModels, fallbackModels, sandbox, environment };
    const undo = options.undo === true || settings.current.undo ? options.undo : false;
    const budget = options.budget ?? choices.budget;
    const session = new AgentSession({ ...options, ...services, ...choices, ...chosen, budget, undo, savedToolNames });
    keep(session);
    if (extensionsResult.extensions.length > 0) await session.extensions.attach(extensionsResult);
    return { session, extensionsResult, modelFallbackMessage: fallbackMessage };
  } catch (thrown) {
    history.close();
    throw thrown;
  }
}

/** Where new sessions go: the variable, then the setting, then the folder's own place in the agent folder. */
export function sessionDirOf({
  cwd,
  agentDir,
  settingsManager,
}: Pick<AgentSessionServices, "cwd" | "agentDir" | "settingsManager">): string {
  const chosen = process.env.PI_CODING_AGENT_SESSION_DIR || settingsManager.current.sessionDir;
  return chosen ? resolvePath(chosen, cwd) : getDefaultSessionDir(cwd, agentDir);
}
