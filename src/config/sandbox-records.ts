// What sandboxes tell the code that decides trust. A record is on disk before a command starts, so that no kill and no
// job can get a changed `.pi` or `.agents` loaded under the trust that the project had before.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { CONFIG_DIR_NAME, isWithin } from "./paths.ts";

export interface SandboxRecord {
  version: 1;
  /** The real path of a sandbox's workspace, or of a project that one has changed. */
  root: string;
  /** What has changed since then may be a sandbox's work. */
  since: number;
  /** Set once it is known that the project at `root` was changed, at `since`. */
  isChanged?: boolean;
  /** The settings of the project at `root` held a sandbox or rules, which would be lost with its trust. */
  hasRestrictions?: boolean;
}

/** The parts of `.pi` that are used only once the project is trusted. */
export const TRUSTED_PARTS: readonly string[] = [
  ...["settings.json", "mcp.json", "extensions", "skills", "prompts", "themes"],
  ...["SYSTEM.md", "APPEND_SYSTEM.md"],
];

/** What a project's trust covers, its installed packages included. */
export function trustedPathsOf(project: string): string[] {
  const parts = [...TRUSTED_PARTS, "npm", "git"].map((name) => join(project, CONFIG_DIR_NAME, name));
  return [...parts, join(project, ".agents", "skills")];
}

export function recordFolder(agentDir: string): string {
  return join(agentDir, "pinion", "sandboxes");
}

/** Whether a sandbox may have changed the project's configuration. A decision made at `trustedAt` covers all before it. */
export function isChangedBySandbox(agentDir: string, project: string, trustedAt?: number): boolean {
  return recordsOf(agentDir, project).some(({ record: { root, since, isChanged } }) => {
    // A saved decision has been withdrawn in trust.json itself.
    if (isChanged) return trustedAt !== undefined && root === project && since >= trustedAt;
    return hasConfigChanged(project, root, Math.max(since, trustedAt ?? 0));
  });
}

/** Whether a sandbox has cost a project its trust, and with that the sandbox or the rules that its settings chose. */
export function hasLostRestrictions(agentDir: string, project: string): boolean {
  return recordsOf(agentDir, project).some(
    ({ record: { root, since, isChanged, hasRestrictions } }) =>
      hasRestrictions && root === project && (isChanged || hasConfigChanged(project, root, since)),
  );
}

export function hasConfigChanged(project: string, root: string, since: number): boolean {
  for (const time of configChangeTimes(project, root)) if (time >= since) return true;
  return false;
}

/** For when the user has looked at the project, and trusts it again. */
export function acceptChanges(agentDir: string, project: string): void {
  for (const { path, record } of recordsOf(agentDir, project)) {
    if (!record.isChanged) writeRecord(path, { ...record, since: Date.now() });
    else if (record.root === project) fs.rmSync(path, { force: true });
  }
}

export function writeRecord(path: string, record: SandboxRecord): void {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  fs.writeFileSync(path, JSON.stringify(record), { mode: 0o600 });
}

/** When each part of a project's configuration last changed, which no program can fake. Links are followed within `root`. */
export function* configChangeTimes(project: string, root: string): Generator<number> {
  const configDir = join(project, CONFIG_DIR_NAME);
  const waiting = trustedPathsOf(project);
  // Extensions keep their data in these two, so only their replacement counts.
  const tops = [configDir, join(project, ".agents")];
  const seen = new Set<number>();
  for (let path = tops.pop() ?? waiting.pop(); path !== undefined; path = tops.pop() ?? waiting.pop()) {
    try {
      const stats = fs.lstatSync(path, { throwIfNoEntry: false });
      if (!stats || seen.has(stats.ino)) continue;
      seen.add(stats.ino);
      yield stats.ctimeMs;
      const isTop = path === configDir || path === join(project, ".agents");
      if (stats.isSymbolicLink()) {
        const target = fs.realpathSync.native(path);
        if (isWithin(target, root)) waiting.push(target);
      } else if (stats.isDirectory() && !isTop) for (const name of fs.readdirSync(path)) waiting.push(join(path, name));
    } catch {
      // What cannot be read here cannot be loaded either.
    }
  }
}

function recordsOf(agentDir: string, project: string): { path: string; record: SandboxRecord }[] {
  const folder = recordFolder(agentDir);
  return (fs.existsSync(folder) ? fs.readdirSync(folder) : []).flatMap((name) => {
    const path = join(folder, name);
    try {
      const record: SandboxRecord = JSON.parse(fs.readFileSync(path, "utf8"));
      return isWithin(project, record.root) ? { path, record } : [];
    } catch {
      return []; // Its sandbox has just removed it, or has yet to finish it and start its command.
    }
  });
}
