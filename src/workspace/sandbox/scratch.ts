import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { orElse, UsageError } from "../../base/errors.ts";
import { gitIdentity } from "./git.ts";

/** A sandbox's own files. All sandboxes keep them in one folder, which each hides. Nothing is made before it is needed. */
export class Scratch {
  readonly root = join(fs.realpathSync(tmpdir()), `pinion-sandbox-${process.getuid?.()}`);
  readonly #spills: string;
  readonly #tmp = join(this.root, `tmp-${crypto.randomUUID()}`);

  /** Sandboxes with one key share their spill files, so that a session that is opened again finds them. */
  constructor(key: string) {
    this.#spills = join(this.root, createHash("sha256").update(key).digest("hex").slice(0, 20));
  }

  /** What the sandbox sees as /tmp. */
  tmp(): string {
    if (!fs.existsSync(this.#tmp)) fs.writeFileSync(join(this.#make(this.#tmp), ".gitconfig"), gitIdentity());
    return this.#tmp;
  }

  spills(): string {
    return this.#make(this.#spills);
  }

  /** Spill files stay, as the conversation names them. */
  async dispose(): Promise<void> {
    orElse(() => fs.rmdirSync(this.#spills), undefined);
    await fs.promises.rm(this.#tmp, { recursive: true, force: true }).catch(() => {});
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
