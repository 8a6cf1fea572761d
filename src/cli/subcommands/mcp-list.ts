import { existsSync } from "node:fs";
import { ExitCode } from "../../base/errors.ts";
import { getAgentDir, mcpConfigPaths } from "../../config/paths.ts";
import { SettingsManager } from "../../config/settings-manager.ts";
import { loadMcpConfig } from "../../mcp/config.ts";
import { McpConnection } from "../../mcp/connection.ts";
import { describeServers, statusOf } from "../../mcp/status.ts";
import { ModelRegistry } from "../../models/model-registry.ts";
import { ModelRuntime } from "../../models/model-runtime.ts";
import { print, report } from "../../modes/output.ts";

/** Connects to each server that is turned on, and fails unless all of them answer. */
export async function listServers({ json }: { json?: boolean }): Promise<number> {
  const cwd = process.cwd();
  const agentDir = getAgentDir();
  const settings = SettingsManager.create(cwd, agentDir);
  const projectTrusted = settings.isProjectTrusted();
  const { project } = mcpConfigPaths(agentDir, cwd);
  if (!projectTrusted && existsSync(project))
    report({ type: "warning", message: `${project} is not read, because this project is not trusted.` });
  const { servers, errors } = loadMcpConfig({ agentDir, cwd, projectTrusted });
  const host = {
    cwd,
    proxy: settings.current.httpProxy,
    modelRegistry: new ModelRegistry(await ModelRuntime.create()),
  };
  const connections = servers.map((entry) => new McpConnection(entry, host));
  await Promise.all(connections.map((connection) => connection.connect()));
  const statuses = connections.map(statusOf);
  const text = json ? JSON.stringify({ servers: statuses, errors }, null, 2) : describeServers(connections);
  await Promise.all(connections.map((connection) => connection.close()));
  if (json || connections.length > 0 || errors.length === 0) await print(`${text}\n`);
  if (!json) for (const message of errors) report({ type: "error", message });
  const healthy = errors.length === 0 && statuses.every(({ enabled, state }) => !enabled || state === "connected");
  return healthy ? ExitCode.done : ExitCode.failed;
}
