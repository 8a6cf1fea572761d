import { existsSync } from "node:fs";
import { mcpConfigPaths } from "../config/paths.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import { createToolSearchExtension } from "../extensions/tool-search/index.ts";
import type { InlineExtension } from "../extensions/types.ts";
import { createMcpExtension } from "../mcp/index.ts";
import { note, report } from "../modes/output.ts";
import { isMcpToolName } from "../session/tools/selection.ts";
import type { Flags } from "./flags.ts";

/** The command line's own extensions. A run that has no use for them loads only their small stubs. */
export function builtInExtensions(
  flags: Flags,
  { cwd, agentDir, settingsManager }: { cwd: string; agentDir: string; settingsManager: SettingsManager },
): InlineExtension[] {
  const named = [...(flags.tools ?? []), ...(flags["exclude-tools"] ?? [])].map((entry) => entry.replace(/^[+-]/, ""));
  const namedTools = [...named, ...(flags.ask ?? []), ...(flags.deny ?? [])].filter(isMcpToolName);
  const asked = (name: string): boolean => flags.extension?.includes(`builtin:${name}`) ?? false;
  const traits = { builtin: true, replaceable: true, hidden: true };
  const search: InlineExtension = {
    ...traits,
    name: "tool-search",
    isNeeded: () => asked("tool-search") || [...named, ...settingsManager.current.defaultTools].includes("tool_search"),
    factory: (pi) => createToolSearchExtension()(pi),
  };
  const mcp: InlineExtension = {
    ...traits,
    name: "mcp",
    isNeeded: () =>
      asked("mcp") ||
      namedTools.length > 0 ||
      Object.values(mcpConfigPaths(agentDir, cwd)).some((path) => existsSync(path)),
    factory: (pi) => createMcpExtension({ namedTools, onNotice })(pi),
  };
  return flags["no-mcp"] ? [search] : [search, mcp];
}

function onNotice(message: string, level: "info" | "warning"): void {
  if (level === "warning") report({ type: level, message });
  else note(message);
}
