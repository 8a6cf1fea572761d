import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { orElse, PinionError } from "../../base/errors.ts";

export { isWithin } from "../../config/paths.ts";

/** Names a file without opening it for reading, so a pipe cannot block. Node has no constant for it. */
const O_PATH = 0o10000000;
const MAX_LINKS = 40;

export interface Link {
  path: string;
  target: string;
}

/** An open file. Its `path` leads to that very file, whatever has been renamed since. */
export interface PinnedFile extends Disposable {
  fd: number;
  path: string;
}

/** Where a path leads, even if nothing is there, and the links on the way. */
export function resolveLinks(path: string, readLink = linkTarget): { real: string; links: Link[] } {
  const links: Link[] = [];
  const rest = path.split("/");
  let real = "/";
  for (let name = rest.shift(); name !== undefined; name = rest.shift()) {
    if (name === "") continue;
    real = join(real, name);
    const target = readLink(real);
    if (target === undefined) continue;
    links.push({ path: real, target });
    if (links.length > MAX_LINKS) break;
    rest.unshift(...target.split("/"));
    real = target.startsWith("/") ? "/" : dirname(real);
  }
  return { real, links };
}

/** Opens a path that is believed to hold no link, then has the kernel confirm what was opened. */
export function openVerified(path: string): PinnedFile {
  const fd = fs.openSync(path, O_PATH);
  const handle = { fd, path: `/proc/self/fd/${fd}`, [Symbol.dispose]: (): void => fs.closeSync(fd) };
  if ([path, `${path} (deleted)`].includes(fs.readlinkSync(handle.path))) return handle;
  fs.closeSync(fd);
  throw new PinionError(`${path} is a loop of links, or was replaced while it was opened.`);
}

export function linkTarget(path: string): string | undefined {
  return statsOf(path)?.isSymbolicLink() ? orElse(() => fs.readlinkSync(path), undefined) : undefined;
}

/** Of the link itself, if it is one. */
export function statsOf(path: string): fs.Stats | undefined {
  return orElse(() => fs.lstatSync(path, { throwIfNoEntry: false }), undefined);
}

export function entriesOf(folder: string): fs.Dirent[] {
  return orElse(() => fs.readdirSync(folder, { withFileTypes: true }), []);
}
