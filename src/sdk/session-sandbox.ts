import { basename, dirname, isAbsolute, join } from "node:path";
import { getAgentDir, resolvePath } from "../config/paths.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { Skill } from "../resources/skills.ts";
import { isWithin, resolveLinks } from "../workspace/sandbox/paths.ts";
import { createSandbox, type Sandbox, type SandboxOptions } from "../workspace/sandbox/sandbox.ts";
import { codeRunOutside } from "./outside-code.ts";
import { getDocsPath, getExamplesPath, getReadmePath } from "./package-paths.ts";
import type { AgentSessionServices } from "./services.ts";

/** The sandbox for one session: its folder, less what the session has loaded from there, plus its skills. */
export async function createSessionSandbox(
  services: AgentSessionServices,
  history: SessionManager,
  options: SandboxOptions | true,
  keepJobs?: boolean,
): Promise<Sandbox> {
  const { cwd, agentDir, resourceLoader, settingsManager } = services;
  const { network, hidden: chosen = [] } = options === true ? {} : options;
  // These files may be links to elsewhere.
  const secrets = ["auth.json", "models.json", "mcp.json", "settings.json", "trust.json", "sessions"];
  const hidden = [
    ...new Set([agentDir, getAgentDir()]),
    ...secrets.map((name) => join(agentDir, name)),
    ...[history.getSessionDir(), ...chosen].filter(Boolean).map((path) => resolvePath(path, cwd)),
  ];
  const offLimits = [cwd, resolvePath("~", cwd), ...hidden].map((path) => resolveLinks(path).real);
  const manual = isWithin(resolveLinks(getDocsPath()).real, resolveLinks(cwd).real)
    ? []
    : [getDocsPath(), getExamplesPath(), getReadmePath()];
  let code: { of: unknown; paths: Promise<string[]> } | undefined;
  const sandbox = await createSandbox({
    cwd,
    network,
    hidden,
    keepJobs,
    id: history.getSessionId(),
    passVariables: settingsManager.current.shellPassEnv,
    async paths() {
      const loaded = resourceLoader.getExtensions();
      if (code?.of !== loaded) code = { of: loaded, paths: codeRunOutside(services) };
      const skills = resourceLoader.getSkills().skills.map((skill) => readablePartOf(skill, offLimits));
      const readable = [...skills, ...manual, settingsManager.current.shellPath ?? []].flat().filter(isAbsolute);
      return { readable, protected: [...(await code.paths), ...promptFilesOf(services)] };
    },
  });
  for (const { path, importedBy = path } of resourceLoader.getAgentsFiles().agentsFiles) {
    if (dirname(importedBy) === cwd && !sandbox.readWithin(path, () => true))
      services.diagnostics.push({ type: "warning", message: `${path} is not used: it leads out of the sandbox.` });
  }
  return sandbox;
}

/** A skill's folder has its scripts and references. A lone file's folder, or one that holds much more, is not the skill's. */
function readablePartOf({ filePath }: Skill, offLimits: string[]): string {
  const folder = dirname(filePath);
  const { real } = resolveLinks(folder);
  const isOwn = basename(filePath).toLowerCase() === "skill.md" && !offLimits.some((path) => isWithin(path, real));
  return isOwn ? folder : filePath;
}

/** The next session reads these from outside, and would follow a link to a secret. */
function promptFilesOf({ resourceLoader }: AgentSessionServices): string[] {
  const sources = [resourceLoader.getSystemPromptSource() ?? [], resourceLoader.getAppendSystemPromptSources()].flat();
  const templates = resourceLoader.getPrompts().prompts.map(({ filePath }) => filePath);
  return [...sources.map(({ path }) => path), ...templates].filter(isAbsolute);
}
