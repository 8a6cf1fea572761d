// The one description of what a sandbox sees. The shell gets it as mounts, and the file tools obey it directly.
import { dirname, join } from "node:path";
import { selfAndAncestors } from "../../config/paths.ts";
import { entriesOf, isWithin, type Link, linkTarget, resolveLinks, statsOf } from "./paths.ts";

export type Access = "write" | "read" | "none";

export interface Mount {
  path: string;
  /** Where it is outside the sandbox. */
  source: string;
  access: Access;
  /** Nothing is there to mount on. The file tools obey it all the same, and the audit undoes what a command puts there. */
  isMissing?: boolean;
  /** Commands can write, but to this folder. The source stays as it is. */
  overlay?: string;
}

const OUTSIDE: Mount = { path: "/", source: "/", access: "none" };

/** The nearest mount at or above a path decides. Grant first, then hide, then protect, then `seal`. */
export class Layout {
  /** The links that lead to a mount from where nothing is mounted, such as `/bin`. */
  readonly links = new Map<string, string>();
  /** What is hidden or protected in a writable place, by the inode that it had. Replacing one from outside lifts its mount. */
  readonly guarded = new Map<string, number | undefined>();
  /** The files that stand for "no `commondir`" in repositories. */
  readonly commonDirs = new Set<string>();
  readonly #mounts = new Map<string, Mount>();
  readonly #writable: Mount[] = [];
  readonly #targets = new Map<string, string | undefined>();

  /** Parents first. */
  get mounts(): Mount[] {
    return [...this.#mounts.values()].sort((a, b) => a.path.length - b.path.length);
  }

  mountOf(path: string): Mount {
    for (let at = path; at !== "/"; at = dirname(at)) {
      const mount = this.#mounts.get(at);
      if (mount) return mount;
    }
    return OUTSIDE;
  }

  /** Where a path is outside the sandbox, unless it cannot be seen inside. */
  sourceOf(path: string): string | undefined {
    const { access, source, path: top } = this.mountOf(path);
    return access === "none" ? undefined : source + path.slice(top.length);
  }

  isWritable(path: string): boolean {
    return this.#isVisible(path) && this.mountOf(path).access === "write";
  }

  mount(path: string, access: Access, source = path, more: Partial<Mount> = {}): void {
    const mount = { path, source, access, ...more };
    this.#mounts.set(path, mount);
    if (access === "write") this.#writable.push(mount);
  }

  /** Shows a path at its own place. Reading is granted only where nothing is yet. */
  grant(path: string, access: "read" | "write"): void {
    if (!statsOf(this.#resolveLinks(path).real)) return;
    const real = this.reach(path);
    if (access === "write" || !this.#isVisible(real)) this.mount(real, access);
  }

  /** Makes a path lead where it does outside, and returns that place. */
  reach(path: string): string {
    const { real, links } = this.#resolveLinks(path);
    for (const link of links) if (!this.#isVisible(link.path)) this.links.set(link.path, link.target);
    return real;
  }

  hide(path: string): void {
    const { real, links } = this.#resolveLinks(path);
    for (const link of links) this.#protectLink(link);
    if (this.isWritable(real)) this.#guard(real, "none");
    else if (this.#isVisible(real) && statsOf(real)) this.mount(real, "none");
  }

  /** Keeps a path as it is, even if it is missing. */
  protect(path: string): void {
    const { real, links } = this.#resolveLinks(path);
    for (const link of links) this.#protectLink(link);
    if (this.isWritable(real)) this.#guard(real, "read");
  }

  /** A mount point cannot be renamed, so each folder between a writable mount and a mount inside it becomes one. */
  seal(): void {
    for (const path of this.links.keys()) if (this.#isVisible(path)) this.links.delete(path);
    const mounted = this.mounts.flatMap(({ path, isMissing }) => (isMissing ? [] : path));
    for (const path of [...mounted, ...this.links.keys()]) {
      for (const folder of selfAndAncestors(dirname(path)).reverse()) {
        if (this.#mounts.has(folder) || this.mountOf(folder).access !== "write") continue;
        // A workspace under /tmp lies inside the private /tmp, and its parents are not the sandbox's to write.
        this.mount(folder, this.#isVisible(folder) ? "write" : "none");
      }
    }
  }

  #guard(path: string, access: Access): void {
    const stats = statsOf(path);
    this.guarded.set(path, stats?.ino);
    this.mount(path, access, path, { isMissing: !stats });
    if (access === "none" || !stats?.isDirectory()) return;
    for (const inner of this.#writable)
      if (inner.access === "write" && isWithin(inner.path, path)) inner.access = "read";
  }

  /** Nothing can be mounted on a link. Its folder's list of names is fixed instead, and what they name stays writable. */
  #protectLink(link: Link): void {
    if (!this.isWritable(link.path)) return;
    const folder = dirname(link.path);
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if ((entry.isFile() || entry.isDirectory()) && !this.#mounts.has(path)) this.mount(path, "write");
    }
    this.mount(folder, "read");
  }

  /** Most paths share their first folders, and those are looked at once. */
  #resolveLinks(path: string): ReturnType<typeof resolveLinks> {
    return resolveLinks(path, (at) => {
      if (!this.#targets.has(at)) this.#targets.set(at, linkTarget(at));
      return this.#targets.get(at);
    });
  }

  #isVisible(path: string): boolean {
    return this.sourceOf(path) === path;
  }
}
