import { UsageError } from "../base/errors.ts";
import { getAgentDir, resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { getDefaultSessionDir } from "../history/session-manager.ts";
import { findModelByName, type NamedModel } from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import { report } from "../modes/output.ts";
import { createAgentSessionFromServices, sessionDirOf } from "../runtime/create-session.ts";
import { createAgentSessionServices } from "../runtime/services.ts";
import type { AgentSession } from "../session/agent-session.ts";
import type { Flags } from "./flags.ts";
import { openSession } from "./open-session.ts";
import { readIfPipe } from "./prompt-input.ts";

/** The session that the flags describe, made with the same factories as a program's. */
export async function startSession(flags: Flags, modelRuntime: ModelRuntime): Promise<AgentSession> {
  const here = process.cwd();
  const agentDir = getAgentDir();
  const settingsIn = (cwd: string): SettingsManager =>
    SettingsManager.create(cwd, agentDir, { projectTrusted: flags.approve ?? (flags["no-approve"] && false) });

  const ownSettings = settingsIn(here);
  const dir = flags["session-dir"]
    ? resolvePath(flags["session-dir"], here)
    : sessionDirOf({ cwd: here, agentDir, settingsManager: ownSettings });
  const named = await namedModel(flags, modelRuntime);
  const sessionManager = openSession(flags, here, dir === getDefaultSessionDir(here) ? undefined : dir);

  const cwd = sessionManager.getCwd();
  const services = await createAgentSessionServices({
    cwd,
    modelRuntime,
    settingsManager: cwd === here ? ownSettings : settingsIn(cwd),
    resourceLoaderOptions: {
      noContextFiles: flags["no-context-files"],
      systemPrompt: flags["system-prompt"] && (await readIfPipe(flags["system-prompt"])),
      appendSystemPrompt:
        flags["append-system-prompt"] && (await Promise.all(flags["append-system-prompt"].map(readIfPipe))),
    },
  });
  const { session, modelFallbackMessage } = await createAgentSessionFromServices({
    services,
    sessionManager,
    model: named?.model,
    thinkingLevel: flags.thinking ?? named?.thinkingLevel,
    tools: flags.tools,
    excludeTools: flags["exclude-tools"],
    noTools: flags["no-tools"] ? "all" : flags["no-builtin-tools"] && "builtin",
  });
  for (const diagnostic of services.diagnostics) report(diagnostic);
  for (const message of [named?.warning, modelFallbackMessage]) if (message) report({ type: "warning", message });
  if (flags.name !== undefined) session.setSessionName(flags.name);
  return session;
}

async function namedModel(flags: Flags, modelRuntime: ModelRuntime): Promise<NamedModel | undefined> {
  if (flags.model === undefined) {
    const needy = (["provider", "api-key"] as const).find((name) => name in flags);
    if (needy) throw new UsageError(`--${needy} needs --model.`);
    return undefined;
  }
  const named = findModelByName(modelRuntime, flags.model, flags.provider);
  if (flags["api-key"] === "") throw new UsageError("--api-key is empty.");
  if (flags["api-key"]) await modelRuntime.setRuntimeApiKey(named.model.provider, flags["api-key"]);
  return named;
}
