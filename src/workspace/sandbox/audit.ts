// Finds what a sandbox has written that git or Pinion would run outside it, and makes it harmless. Mounts prevent that
// for what existed at the start, near the top of the workspace. This covers the rest. It deletes nothing.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, orElse } from "../../base/errors.ts";
import { CONFIG_DIR_NAME } from "../../config/paths.ts";
import {
  AGENTS_DIR_NAME,
  changeRecordPath,
  changeTimes,
  hasLostRestrictions,
  readRecord,
  type SandboxRecord,
  writeRecord,
} from "../../config/sandbox-records.ts";
import { ProjectTrustStore } from "../../config/trust.ts";
import { gitDirOf, OWN_COMMON_DIR } from "./git.ts";
import { gitPath, judgeLines } from "./git-config.ts";
import { isWithin, MAX_FILE_BYTES, openVerified, readSmallFile, resolveLinks, statsOf } from "./paths.ts";

const ASIDE = ".untrusted";
const ENTRIES_PER_STEP = 16;
/** Git takes further lines and trailing spaces as part of the path, so any other form may lead where the audit does not. */
const PLAIN_POINTER = /^gitdir: .*\S\n?$/;
/** The names that make a folder a repository, and those in it that say what git runs. */
const GIT_NAMES = /\/(head|refs|commondir|config|config\.worktree|hooks)(\/|$)/i;

/** Whether a plain file or folder at this real path can be a part of a repository that is not named `.git`. */
export function mayBeInRepository(real: string): boolean {
  return GIT_NAMES.test(real);
}

export interface AuditScope {
  agentDir: string;
  root: string;
  hasRestrictions?: boolean;
  /** The workspace's repository, where that lies outside it. */
  repository?: string;
  /** Protected paths that did not exist. */
  missing: string[];
  /** The inode of each path that is mounted read-only. */
  mounted: Record<string, number | undefined>;
  /** The repositories that have been seen, by inode. */
  known: Record<string, KnownRepository>;
}

interface KnownRepository {
  hooksInode?: number;
  /** The unsafe lines that the user wrote, by file name. */
  lines: Record<string, { changedAt: number; unsafe: string[] }>;
}

export class Audit {
  readonly #scope: AuditScope;
  readonly #wasActive: (time: number) => boolean;
  readonly #report: (note: string) => void;
  readonly #startedAt = Date.now();
  /** The latest change for which each project has lost its trust. */
  readonly #withdrawn = new Map<string, number>();
  #hasSeenAll = false;

  /** `wasActive` says whether the sandbox could have made a change at that time. */
  constructor(scope: AuditScope, wasActive: (time: number) => boolean, report: (note: string) => void) {
    this.#scope = scope;
    this.#wasActive = wasActive;
    this.#report = report;
  }

  /** Only right after the sandbox was active, since at any other time it is the user who makes these. */
  checkMissing(): void {
    for (const path of this.#scope.missing) {
      const { real, links } = resolveLinks(path);
      const made = links[0]?.path ?? real;
      if (statsOf(made) && this.#isInside(made)) this.#setAside(made);
    }
  }

  /** Looks at the whole workspace, nearest folders first. It yields after each small step. */
  *pass(): Generator<void> {
    const { root, repository } = this.#scope;
    const waiting = [root, ...(repository ? [repository] : [])];
    for (const folder of waiting) {
      const entries = this.#entriesOf(folder);
      const names = new Set(entries.map(({ name }) => name.toLowerCase()));
      const has = (name: string): boolean => names.has(name);
      const isDotGit = basename(folder).toLowerCase() === ".git";
      if (isDotGit || (has("head") && (has("refs") || has("commondir")))) this.#checkRepository(folder);
      if (has(".git")) this.#checkPointer(folder);
      if (has(CONFIG_DIR_NAME) || has(AGENTS_DIR_NAME)) yield* this.#checkProject(folder);
      const isInGit = /\/\.git\/(modules|worktrees)\//.test(folder) && has("head");
      for (const entry of entries) {
        const isSkipped = (isDotGit || isInGit) && entry.name !== "modules" && entry.name !== "worktrees";
        if (entry.isDirectory() && !isSkipped) waiting.push(`${folder}/${entry.name}`);
      }
      for (let left = entries.length; left >= 0; left -= ENTRIES_PER_STEP) yield;
    }
    this.#hasSeenAll = true;
  }

  /** A checkout's own repository comes before any other folder. A `.git` file or link can name any folder as that. */
  #checkPointer(folder: string): void {
    const dotGit = join(folder, ".git");
    const isPointer = statsOf(dotGit)?.isDirectory() === false;
    const gitDir = isPointer ? gitDirOf(folder) : dotGit;
    if (!isPointer && folder !== this.#scope.root) return;
    const isNew = isPointer && this.#isSuspect(dotGit);
    const isPlain = !isNew || statsOf(dotGit)?.isSymbolicLink() || PLAIN_POINTER.test(readSmallFile(dotGit));
    if (this.#isInside(gitDir) && isPlain) this.#checkRepository(gitDir, isNew);
    // The sandbox's /tmp and caches are folders of this machine too, and are not audited.
    else if (isNew) this.#setAside(dotGit);
  }

  #checkRepository(gitDir: string, isNewlyNamed = false): void {
    const stats = statsOf(gitDir);
    if (!stats?.isDirectory()) return;
    const key = `${stats.ino}:${stats.birthtimeMs}`;
    const earlier = this.#scope.known[key];
    const isInGit = /\/\.git(\/|$)/i.test(gitDir);
    // An old folder that is renamed to `.git` brings files whose times show nothing.
    const wouldBeKnown = this.#hasSeenAll || dirname(gitDir) === this.#scope.root;
    const isRenamed = isInGit && wouldBeKnown && stats.birthtimeMs < this.#startedAt && this.#wasActive(stats.ctimeMs);
    const isNew = !earlier && (isNewlyNamed || isRenamed);
    const known = earlier ?? { lines: {} };
    if (isInGit) this.#scope.known[key] = known;

    const commonDir = join(gitDir, "commondir");
    if (this.#isSuspect(commonDir, isNew)) {
      const harmless = basename(dirname(gitDir)) === "worktrees" ? "../.." : OWN_COMMON_DIR;
      if (!statsOf(commonDir)?.isFile() || readSmallFile(commonDir).replace(/\n$/, "") !== harmless)
        this.#setAside(commonDir);
      else if (harmless !== OWN_COMMON_DIR && this.#isInside(dirname(dirname(gitDir))))
        this.#checkRepository(dirname(dirname(gitDir)), true);
    }
    for (const name of ["config", "config.worktree"]) this.#checkConfig(join(gitDir, name), known, isNew);
    this.#checkHooks(join(gitDir, "hooks"), known, isNew);
  }

  #checkHooks(folder: string, known: KnownRepository, isNew: boolean): void {
    const stats = statsOf(folder);
    if (!stats || this.#scope.mounted[folder] === stats.ino) return;
    const isReplaced = isNew || (stats.ino !== known.hooksInode && this.#isSuspect(folder));
    known.hooksInode = stats.ino;
    if (!stats.isDirectory()) {
      if (isReplaced || this.#isSuspect(folder)) this.#setAside(folder);
      return;
    }
    // Git runs no hook with a dot in its name, such as its samples and those that are already set aside.
    for (const { name } of this.#entriesOf(folder))
      if (!name.includes(".") && this.#isSuspect(join(folder, name), isReplaced)) this.#setAside(join(folder, name));
  }

  #checkConfig(path: string, known: KnownRepository, isNew: boolean): void {
    const stats = statsOf(path);
    const own = known.lines[basename(path)];
    if (!stats || own?.changedAt === stats.ctimeMs) return;
    const isSuspect = this.#isSuspect(path, isNew);
    const text = readSmallFile(path);
    const isPlain = stats.isFile() && stats.size <= MAX_FILE_BYTES && (text !== "" || stats.size === 0);
    if (isSuspect && !isPlain) {
      this.#setAside(path);
      return;
    }
    const lines = judgeLines(text, (written) => this.#isInside(resolveLinks(gitPath(written, dirname(path))).real));
    const unsafe = isSuspect ? (own?.unsafe ?? []) : lines.flatMap((line) => line.unsafe ?? []);
    const added = new Set(lines.filter((line) => line.unsafe && !unsafe.includes(line.unsafe)));
    // The time is left open after a rewrite, since the sandbox may write again in the same instant.
    known.lines[basename(path)] = { changedAt: isSuspect ? 0 : stats.ctimeMs, unsafe };
    if (added.size === 0) return;
    const cleaned = lines.map((each) => (added.has(each) ? `# untrusted: ${each.line}` : each.line)).join("\n");
    this.#change(path, `New lines of ${path} were commented out`, (pinned) => {
      const temporary = `${pinned}.${crypto.randomUUID()}`;
      fs.writeFileSync(temporary, cleaned, { flag: "wx", mode: stats.mode });
      fs.renameSync(temporary, pinned);
    });
  }

  *#checkProject(folder: string): Generator<void> {
    const { agentDir, root } = this.#scope;
    const ofSkills = yield* this.#latestChange(join(folder, AGENTS_DIR_NAME));
    const latest = Math.max(ofSkills, yield* this.#latestChange(join(folder, CONFIG_DIR_NAME)));
    if (latest <= (this.#withdrawn.get(folder) ?? 0)) return;
    const path = changeRecordPath(agentDir, folder);
    const record: SandboxRecord = { ...readRecord(path), version: 1, root: folder, since: latest, isChanged: true };
    if (ofSkills > (record.skillsChangedAt ?? 0)) record.skillsChangedAt = ofSkills;
    // A later session, which ran without the project's settings, must not erase this. It covers subfolders too.
    const hadRestrictions = hasLostRestrictions(agentDir, folder);
    record.hasRestrictions = hadRestrictions || (folder === root && this.#scope.hasRestrictions);
    writeRecord(path, record);
    const store = new ProjectTrustStore(agentDir);
    const entry = store.getEntry(folder);
    if (entry?.decision !== false || entry.path !== folder) store.set(folder, false);
    if (entry?.decision)
      this.#report(`.pi or .agents changed in ${folder}, so the user must trust that project again.`);
    this.#withdrawn.set(folder, latest);
  }

  /** When the sandbox last changed a project's `.pi` or `.agents`, or 0. */
  *#latestChange(top: string): Generator<void, number> {
    let latest = 0;
    for (const time of changeTimes(top, this.#scope.root)) {
      if (time > latest && this.#wasActive(time)) latest = time;
      yield;
    }
    return latest;
  }

  #isSuspect(path: string, isNew = false): boolean {
    const stats = statsOf(path);
    return stats !== undefined && this.#scope.mounted[path] !== stats.ino && (isNew || this.#wasActive(stats.ctimeMs));
  }

  #isInside(path: string): boolean {
    const { root, repository = root } = this.#scope;
    return isWithin(path, root) || isWithin(path, repository);
  }

  /** A folder that cannot be listed can still be passed through, and so could hide a repository. */
  #entriesOf(folder: string): fs.Dirent[] {
    const list = (): fs.Dirent[] => fs.readdirSync(folder, { withFileTypes: true });
    try {
      return list();
    } catch (error) {
      if (codeOf(error) !== "EACCES" || !this.#isSuspect(folder)) return [];
      return orElse(() => withAccess(folder, list), []);
    }
  }

  #setAside(path: string): void {
    const suffix = statsOf(path + ASIDE) ? `${ASIDE}-${crypto.randomUUID()}` : ASIDE;
    this.#change(path, `${path} was renamed to ${basename(path)}${suffix}`, (pinned) =>
      fs.renameSync(pinned, pinned + suffix),
    );
  }

  /** Through a descriptor, so that a link that is swapped in leads nowhere else. The next pass sees what has moved. */
  #change(path: string, done: string, change: (pinned: string) => void): void {
    orElse(() => {
      withAccess(dirname(path), (folder) => change(join(folder, basename(path))));
      this.#report(`${done}, as what the sandbox writes must not run outside it.`);
    }, undefined);
  }
}

/** A command may have taken the owner's rights from a folder. */
function withAccess<T>(folder: string, use: (pinned: string) => T): T {
  using pinned = openVerified(folder);
  const { mode } = fs.fstatSync(pinned.fd);
  if ((mode & 0o700) !== 0o700) fs.chmodSync(pinned.path, mode | 0o700);
  return use(pinned.path);
}
