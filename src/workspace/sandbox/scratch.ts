import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { orElse, UsageError } from "../../base/errors.ts";
import { SYSTEM_ENV } from "../../base/process-tree.ts";

/** Where a sandbox sees `Scratch.control`. */
export const CONTROL_FOLDER = "/run/sandbox";

/** A sandbox's own files. All sandboxes keep them in one folder, which each hides. Nothing is made before it is needed. */
export class Scratch {
  readonly root: string = join(fs.realpathSync(tmpdir()), `pinion-sandbox-${process.getuid?.()}`);
  /** Holds all but the spill files. */
  readonly own: string = join(this.root, `tmp-${crypto.randomUUID()}`);
  readonly #spills: string;
  #saved = 0;

  /** Sandboxes with one key share their spill files, so that a session that is opened again finds them. */
  constructor(key: string) {
    this.#spills = join(this.root, createHash("sha256").update(key).digest("hex").slice(0, 20));
  }

  folder(name: string): string {
    return this.#make(join(this.own, name));
  }

  /** What Pinion hands to the sandbox, which cannot change it: commands, their pipes, and copies of configuration. */
  control(): string {
    return this.folder("control");
  }

  /** Adds a file to the control folder, and returns its name. */
  save(text: string): string {
    const name = String(++this.#saved);
    fs.writeFileSync(join(this.own, "control", name), text, { mode: 0o600 });
    return name;
  }

  spills(): string {
    return this.#make(this.#spills);
  }

  /** Spill files stay, as the conversation names them. */
  async dispose(): Promise<void> {
    orElse(() => fs.rmdirSync(this.#spills), undefined);
    await removeScratch(this.own);
  }

  #make(folder: string): string {
    fs.mkdirSync(this.root, { recursive: true, mode: 0o700 });
    const stats = fs.lstatSync(this.root);
    if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0)
      throw new UsageError(`${this.root} is not a private folder of yours. Remove it, or set TMPDIR to another place.`);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  }
}

/** Go and overlays leave folders that their owner must first open up. */
export function removeScratch(folder: string): Promise<unknown> {
  const script = 'chmod -R u+rwX "$0"; rm -rf "$0"';
  const force = (): Promise<unknown> =>
    new Promise((resolve) => execFile("/bin/sh", ["-c", script, folder], { cwd: "/", env: SYSTEM_ENV }, resolve));
  return fs.promises.rm(folder, { recursive: true, force: true }).catch(force);
}
