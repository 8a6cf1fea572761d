import { existsSync, type FSWatcher, readFileSync, statSync, watch } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Listeners } from "../../base/listeners.ts";

/** The branch that a folder is on. It watches git's own file, so it neither runs git nor polls. */
export class GitBranch {
  readonly changes = new Listeners<[]>();
  name: string | null = null;
  #watcher: FSWatcher | undefined;

  follow(cwd: string): void {
    this.stop();
    this.#set(null);
    try {
      const gitDir = findGitDir(cwd);
      if (!gitDir) return;
      this.#set(readBranch(gitDir));
      // Git replaces HEAD by renaming, which a watch on the file itself would not outlive.
      this.#watcher = watch(gitDir, { persistent: false }, (_, file) => {
        if (file === "HEAD") this.#set(readBranch(gitDir));
      }).on("error", () => this.stop());
    } catch {
      // A repository that cannot be read or watched costs only its place in the footer.
    }
  }

  stop(): void {
    this.#watcher?.close();
  }

  #set(name: string | null): void {
    if (name === this.name) return;
    this.name = name;
    this.changes.notify();
  }
}

function findGitDir(folder: string): string | undefined {
  const path = join(folder, ".git");
  if (!existsSync(path)) return dirname(folder) === folder ? undefined : findGitDir(dirname(folder));
  // In a worktree or a submodule it is a file that names the folder.
  return statSync(path).isFile() ? resolve(folder, readFileSync(path, "utf8").replace("gitdir:", "").trim()) : path;
}

function readBranch(gitDir: string): string | null {
  try {
    return /^ref: refs\/heads\/(.+)/.exec(readFileSync(join(gitDir, "HEAD"), "utf8"))?.[1] ?? "detached";
  } catch {
    return null;
  }
}
