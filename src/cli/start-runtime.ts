import { getAgentDir, resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import { getDefaultSessionDir } from "../history/session-manager.ts";
import { findModelByName } from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import { createAgentSessionFromServices, sessionDirOf } from "../runtime/create-session.ts";
import { createAgentSessionServices } from "../runtime/services.ts";
import {
  type AgentSessionRuntime,
  type CreateAgentSessionRuntimeFactory,
  createAgentSessionRuntime,
} from "../runtime/session-runtime.ts";
import type { Flags } from "./flags.ts";
import { chooseModels } from "./model-flags.ts";
import { openSession } from "./open-session.ts";
import { readIfPipe } from "./prompt-input.ts";
import { resourceOptionsOf } from "./resource-flags.ts";
import { contractOf } from "./run-flags.ts";

/** The runtime that the flags describe, made with the same factories as a program's. */
export async function startRuntime(flags: Flags, modelRuntime: ModelRuntime): Promise<AgentSessionRuntime> {
  const here = process.cwd();
  const agentDir = getAgentDir();
  const factory = await sessionFactory(flags, modelRuntime);
  const dir = flags["session-dir"]
    ? resolvePath(flags["session-dir"], here)
    : sessionDirOf({ cwd: here, agentDir, settingsManager: settingsFor(flags, here, agentDir) });
  const sessionManager = openSession(flags, here, dir === getDefaultSessionDir(here) ? undefined : dir);
  const runtime = await createAgentSessionRuntime(factory, { cwd: sessionManager.getCwd(), agentDir, sessionManager });
  if (flags.name !== undefined) runtime.session.setSessionName(flags.name);
  return runtime;
}

/** Applies the flags to the first session, and to each that follows it. */
async function sessionFactory(flags: Flags, modelRuntime: ModelRuntime): Promise<CreateAgentSessionRuntimeFactory> {
  const runDefaults = await contractOf(flags);
  const resourceLoaderOptions = {
    ...resourceOptionsOf(flags),
    noContextFiles: flags["no-context-files"],
    systemPrompt: flags["system-prompt"] && (await readIfPipe(flags["system-prompt"])),
    appendSystemPrompt:
      flags["append-system-prompt"] && (await Promise.all(flags["append-system-prompt"].map(readIfPipe))),
  };
  return async ({ cwd, agentDir, sessionManager, sessionStartEvent }) => {
    const settingsManager = settingsFor(flags, cwd, agentDir);
    const services = await createAgentSessionServices({
      cwd,
      agentDir,
      modelRuntime,
      settingsManager,
      resourceLoaderOptions,
    });
    const { diagnostics, ...choice } = await chooseModels(flags, modelRuntime, settingsManager);
    services.diagnostics.push(...diagnostics);
    const created = await createAgentSessionFromServices({
      services,
      sessionManager,
      sessionStartEvent,
      runDefaults,
      ...choice,
      fallbackModels: flags["fallback-model"]?.map((name) => findModelByName(modelRuntime, name).model),
      tools: flags.tools,
      excludeTools: flags["exclude-tools"],
      noTools: flags["no-tools"] ? "all" : flags["no-builtin-tools"] && "builtin",
    });
    return { ...created, services, diagnostics: services.diagnostics };
  };
}

/** `--approve` is about the folder that the user is in, not any that a session file may name. */
export function settingsFor(flags: Flags, cwd: string, agentDir: string): SettingsManager {
  const approved = flags.approve && process.cwd() === canonicalPath(cwd) ? true : undefined;
  return SettingsManager.create(cwd, agentDir, { projectTrusted: flags["no-approve"] ? false : approved });
}
