// A git worktree for one session. It has a detached HEAD, so that the user's refs stay as they are.

import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { basename, join, relative } from "node:path";
import { promisify } from "node:util";
import { pause } from "../base/async/abort.ts";
import { codeOf, messageOf, UsageError } from "../base/errors.ts";
import { followLinks } from "../base/fs/safe-write.ts";
import { programPath } from "../base/programs.ts";
import { makeOwnFolder } from "../config/own-folder.ts";
import { getStateDir, isWithin } from "../config/paths.ts";
import { findRepository } from "../resources/git-repository.ts";
import { isInCache } from "./caches.ts";
import { gitEnvironment } from "./git.ts";
import type { FileChange } from "./types.ts";

const MAX_ATTEMPTS = 5;
const RETRY_MS = 100;
/** These say outright what to report, whatever the user's configuration hides. */
const STATUS = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];

export interface WorktreePlace {
  /** The top of the user's working tree. */
  checkout: string;
  /** The top of the worktree. */
  path: string;
  /** The worktree's counterpart of the folder that it was made from. */
  cwd: string;
  commit: string;
  gitDir: string;
}

export class Worktree {
  readonly path: string;
  readonly cwd: string;
  readonly warnings: string[] = [];
  readonly place: WorktreePlace;
  readonly #added = new Set<string>();

  /** For one that `create` has made, perhaps in another process. */
  constructor(place: WorktreePlace) {
    this.path = place.path;
    this.cwd = place.cwd;
    this.place = place;
  }

  /** Checks out the HEAD of the repository that holds `folder`. */
  static async create(folder: string, agentDir: string): Promise<Worktree> {
    const from = followLinks(folder);
    const checkout = findRepository(from)?.root;
    if (!checkout) throw new UsageError(`A worktree needs a git repository, and ${folder} is in none.`);
    const commit = await git(checkout, "rev-parse", "--revs-only", "HEAD");
    if (!commit) throw new UsageError(`A worktree starts from a commit, and ${checkout} has none yet.`);

    const own = followLinks(join(getStateDir(agentDir), "worktrees"));
    const parent = isWithin(own, checkout) ? realpathSync(tmpdir()) : own;
    const path = join(parent, `${basename(checkout).slice(0, 50)}-${randomBytes(4).toString("hex")}`);
    makeOwnFolder(path);
    const status = git(checkout, ...STATUS).catch(() => "");
    await changeWorktrees(checkout, "add", "--quiet", "--detach", path, commit).catch((thrown: unknown) => {
      rmSync(path, { recursive: true, force: true });
      throw thrown;
    });
    const cwd = join(path, relative(checkout, from));
    mkdirSync(cwd, { recursive: true });
    const worktree = new Worktree({ checkout, path, cwd, commit, gitDir: findRepository(path)?.gitDir ?? "" });
    if (await status)
      worktree.warnings.push(`The worktree starts from HEAD, without the uncommitted work in ${checkout}.`);
    return worktree;
  }

  /** The same place in the worktree, for a path in the checkout. */
  counterpartOf(path: string): string {
    const { checkout } = this.place;
    return isWithin(path, checkout) ? join(this.path, relative(checkout, path)) : path;
  }

  /** A file that a tool added is work even in a cache. */
  noteChanges(changes: FileChange[]): void {
    for (const { path, kind } of changes) if (kind === "added") this.#added.add(join(this.cwd, path));
  }

  /** Resolves to whether it is gone. It stays if anything was changed or committed in it, or if that is not known. */
  async removeIfUnchanged(): Promise<boolean> {
    const { checkout, path, commit } = this.place;
    if ([...this.#added].some((added) => existsSync(added))) return false;
    try {
      const [head, status] = await Promise.all([
        this.#git("rev-parse", "HEAD"),
        this.#git(...STATUS, "-z", "--ignored=matching"),
      ]);
      // An ignored file may be the run's only output.
      const isWork = (entry: string): boolean => !entry.startsWith("!! ") || !isInCache(path, entry.slice(3));
      if (head !== commit || status.split("\0").slice(0, -1).some(isWork)) return false;
      // Without --force git keeps a worktree whose submodules were checked out, and they may hold work.
      await changeWorktrees(checkout, "remove", path);
      return true;
    } catch {
      return false;
    }
  }

  /** What has changed outside the working folder, where nothing is tracked. The paths start at the top. */
  async changedOutside(): Promise<string[]> {
    if (this.cwd === this.path) return [];
    const outside = ["-z", "--", `:(exclude,literal)${relative(this.path, this.cwd)}`];
    const lists = await Promise.all([
      this.#git("diff", "--name-only", "--no-renames", "--ignore-submodules=dirty", this.place.commit, ...outside),
      this.#git("ls-files", "--others", "--exclude-standard", ...outside),
    ]).catch(() => []);
    return lists.flatMap((list) => list.split("\0").slice(0, -1)).sort();
  }

  /** The folders are named outright, since a run may have changed the worktree's own `.git` file. */
  #git(...args: string[]): Promise<string> {
    return git(this.path, "--git-dir", this.place.gitDir, "--work-tree", this.path, ...args);
  }
}

/** Git reads every worktree's files first, and fails on one that another process is making or removing. */
async function changeWorktrees(checkout: string, ...args: string[]): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await git(checkout, "worktree", ...args);
      return;
    } catch (thrown) {
      if (attempt === MAX_ATTEMPTS || !/worktrees\/.*(commondir|gitdir|HEAD)/.test(messageOf(thrown))) throw thrown;
      await pause(Math.random() * RETRY_MS);
    }
  }
}

async function git(cwd: string, ...args: string[]): Promise<string> {
  const noHooks = ["-c", `core.hooksPath=${devNull}`, "-c", "core.fsmonitor=false"];
  try {
    const options = { cwd, env: gitEnvironment(), maxBuffer: Infinity, windowsHide: true };
    return (await promisify(execFile)(programPath("git"), [...noHooks, ...args], options)).stdout.trim();
  } catch (thrown) {
    if (codeOf(thrown) === "ENOENT") throw new UsageError("A worktree needs git. Put it on the PATH.");
    const { stderr } = thrown as { stderr?: string };
    throw new UsageError(`Git could not make the worktree: ${stderr?.trim() || messageOf(thrown)}`);
  }
}
