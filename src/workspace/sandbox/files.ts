// The file tools' view of a layout, without a process. A path is resolved as the sandbox would resolve it, and judged.
// Then it is opened, the kernel confirms that this is the place that was judged, and only the descriptor is used.
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, ignoringCodes, PinionError } from "../../base/errors.ts";
import { type SafeWriteOptions, writeFileSafely } from "../../base/fs/safe-write.ts";
import { selfAndAncestors } from "../../config/paths.ts";
import { localWorkspace } from "../local/local-workspace.ts";
import type { FileInfo } from "../workspace.ts";
import type { Layout } from "./layout.ts";
import { type Handle, isWithin, linkTarget, openExactly, statsOf, trace } from "./paths.ts";
import { PROJECT_MARKS } from "./projects.ts";

export class SandboxFiles {
  readonly #layout: Layout;
  readonly #cwd: string;

  constructor(layout: Layout, cwd: string) {
    this.#layout = layout;
    this.#cwd = cwd;
  }

  resolve(path: string): string {
    return trace(path, (at) => {
      const source = this.#layout.sourceOf(at);
      return this.#layout.links.get(at) ?? (source && linkTarget(source));
    }).real;
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    try {
      using file = this.#open(path);
      return await localWorkspace.stat(file.path);
    } catch (error) {
      if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
      throw error;
    }
  }

  async *read(path: string): AsyncIterable<Uint8Array> {
    using file = this.#open(path);
    yield* localWorkspace.read(file.path);
  }

  async readdir(path: string): Promise<string[]> {
    using folder = this.#open(path);
    return await naming(path, () => localWorkspace.readdir(folder.path));
  }

  async writeFile(path: string, data: string | Uint8Array, options?: SafeWriteOptions): Promise<void> {
    const target = this.#writable(path);
    using folder = openExactly(dirname(target));
    const within = join(folder.path, basename(target));
    await naming(path, () => writeFileSafely(within, data, { ...options, followLinks: false }));
  }

  async mkdir(path: string): Promise<void> {
    const real = this.resolve(path);
    if (!this.#layout.sourceOf(real)) throw this.#outside(path);
    // Refused before any of its parents is made.
    if (this.#isMarked(real)) this.#writable(path);
    for (const folder of selfAndAncestors(real).reverse()) {
      const source = this.#layout.sourceOf(folder);
      if (!source || statsOf(source)?.isDirectory()) continue;
      using parent = openExactly(dirname(this.#writable(folder)));
      await naming(folder, () => ignoringCodes(["EEXIST"], () => mkdirSync(join(parent.path, basename(folder)))));
    }
  }

  async remove(path: string): Promise<void> {
    this.#writable(dirname(path));
    // Only the parent is resolved, so that a link is removed and not its target.
    const target = this.#writable(path, join(this.resolve(dirname(path)), basename(path)));
    if (!statsOf(target)) return;
    using folder = openExactly(dirname(target));
    await naming(path, () => localWorkspace.remove(join(folder.path, basename(target))));
  }

  #open(path: string): Handle {
    const source = this.#layout.sourceOf(this.resolve(path));
    if (!source) throw this.#outside(path);
    return openExactly(source);
  }

  #writable(path: string, real = this.resolve(path)): string {
    const source = this.#layout.sourceOf(real);
    if (!source) throw this.#outside(path);
    if (this.#layout.mountOf(real).access === "write" && !this.#isMarked(real)) return source;
    throw new PinionError(
      `${path} is read-only in the sandbox, which can change only ${this.#cwd}, and there nothing that later runs outside it.`,
    );
  }

  /** A mount can guard only a place that is known. A name can be refused in any folder. */
  #isMarked(real: string): boolean {
    const root = trace(this.#cwd).real;
    const names = isWithin(real, root) ? real.slice(root.length).toLowerCase().split("/") : [];
    return names.some((name) => PROJECT_MARKS.includes(name));
  }

  #outside(path: string): PinionError {
    return new PinionError(`${path} is outside the sandbox. Work in ${this.#cwd}.`);
  }
}

/** An error should name the user's path, not a descriptor. */
async function naming<T>(path: string, action: () => T): Promise<Awaited<T>> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof Error) error.message = error.message.replace(/\/proc\/self\/fd\/[^\s']+/g, () => path);
    throw error;
  }
}
