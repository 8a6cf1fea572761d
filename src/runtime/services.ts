import type { Diagnostic } from "../base/diagnostic.ts";
import { getAgentDir, resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { ModelRuntime } from "../models/model-runtime.ts";
import { DefaultResourceLoader, type DefaultResourceLoaderOptions, type ResourceLoader } from "./resource-loader.ts";

/** What a session needs that depends on its folder. */
export interface AgentSessionServices {
  cwd: string;
  agentDir: string;
  modelRuntime: ModelRuntime;
  settingsManager: SettingsManager;
  resourceLoader: ResourceLoader;
  /** What was found wrong on the way. An error means that something the user wrote is not in force. */
  diagnostics: Diagnostic[];
}

export interface CreateAgentSessionServicesOptions {
  cwd: string;
  agentDir?: string;
  settingsManager?: SettingsManager;
  modelRuntime?: ModelRuntime;
  /** Used as it is. The caller has loaded it. */
  resourceLoader?: ResourceLoader;
  resourceLoaderOptions?: Omit<DefaultResourceLoaderOptions, "cwd" | "agentDir" | "settingsManager">;
}

export async function createAgentSessionServices(
  options: CreateAgentSessionServicesOptions,
): Promise<AgentSessionServices> {
  const cwd = resolvePath(options.cwd, ".");
  const agentDir = resolvePath(options.agentDir ?? getAgentDir(), ".");
  const settingsManager = options.settingsManager ?? SettingsManager.create(cwd, agentDir);
  const modelRuntime = options.modelRuntime ?? (await ModelRuntime.create({ agentDir }));
  const diagnostics = [...settingsManager.diagnostics, ...modelRuntime.diagnostics];

  let { resourceLoader } = options;
  if (!resourceLoader) {
    const loader = new DefaultResourceLoader({ ...options.resourceLoaderOptions, cwd, agentDir, settingsManager });
    await loader.reload();
    diagnostics.push(...loader.diagnostics);
    resourceLoader = loader;
  }
  return { cwd, agentDir, modelRuntime, settingsManager, resourceLoader, diagnostics };
}
