import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { localWorkspace, type Workspace } from "../../src/index.ts";
import { scratch } from "./scratch.ts";

/**
 * Stands for another machine: its `cwd` does not exist on this disk, and its files are kept at `storage`. It has only
 * the required members, an environment of its own, and `rg` on its PATH.
 */
export function remoteWorkspace() {
  const { cwd: root } = scratch();
  const cwd = `/remote-${crypto.randomUUID()}/app`;
  const storage = join(root, cwd);
  mkdirSync(storage, { recursive: true });
  symlinkSync(rgPath, join(root, "rg"));
  const stored = (path: string) => join(root, path);
  const workspace: Workspace = {
    env: { PATH: `${root}:/usr/bin:/bin`, MACHINE: "remote" },
    stat: (path) => localWorkspace.stat(stored(path)),
    read: (path) => localWorkspace.read(stored(path)),
    writeFile: (path, data) => localWorkspace.writeFile(stored(path), data),
    mkdir: (path) => localWorkspace.mkdir(stored(path)),
    readdir: (path) => localWorkspace.readdir(stored(path)),
    remove: (path) => localWorkspace.remove(stored(path)),
    async spawn(program, args, options) {
      if (program.startsWith("/")) throw new Error(`${program} is a program of the host.`);
      const { exitCode } = await localWorkspace.spawn(program, args, { ...options, cwd: stored(options.cwd) });
      return { exitCode };
    },
    createSpillFile: () => localWorkspace.createSpillFile(),
  };
  return { workspace, cwd, storage };
}
