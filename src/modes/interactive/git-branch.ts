import { type FSWatcher, watch } from "node:fs";
import { Listeners } from "../../base/async/listeners.ts";
import { findRepository, readBranch } from "../../resources/git-repository.ts";

/** The branch that a folder is on. It watches git's own file, so it neither runs git nor polls. */
export class GitBranch {
  readonly changes = new Listeners<[]>();
  name: string | null = null;
  #watcher: FSWatcher | undefined;

  follow(cwd: string): void {
    this.stop();
    this.#set(null);
    try {
      const gitDir = findRepository(cwd)?.gitDir;
      if (!gitDir) return;
      this.#set(readBranch(gitDir) ?? null);
      // Git replaces HEAD by renaming, which a watch on the file itself would not outlive.
      this.#watcher = watch(gitDir, { persistent: false }, (_, file) => {
        if (file === "HEAD") this.#set(readBranch(gitDir) ?? null);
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
