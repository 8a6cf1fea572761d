// A mount needs something to cover, so a guarded path that is missing exists for as long as a command runs.
// Removing it would lift the guard in every sandbox, those of other processes too. So each command leaves a lease in
// it, and `rmdir` succeeds only for the last. Leases are empty folders, which git does not see.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { ignoringCodes, orElse, PinionError } from "../../base/errors.ts";
import { entriesOf, openVerified, type PinnedFile, statsOf } from "./paths.ts";

/** Tells a placeholder from the user's own empty folder, from the moment that it is made. */
const STICKY = 0o1000;
const MAX_ATTEMPTS = 5;
const LEASE = /^\.pinion-lease-(\d+)-/;

export interface Placeholder {
  path: string;
  /** The content of a placeholder that must be a file. Without it, the placeholder is a folder. */
  content?: string;
}

export function isPlaceholder(path: string): boolean {
  const stats = statsOf(path);
  return stats?.isDirectory() === true && (stats.mode & (STICKY | fs.constants.S_IWOTH)) === STICKY;
}

/** A file cannot hold its own leases. */
export function leaseFolderOf({ path, content }: Placeholder): string {
  return content === undefined ? path : `${path}.pinion`;
}

/** Makes sure that the path exists, until the returned function is called. There is none if nothing had to be made. */
export function leasePlaceholder(placeholder: Placeholder, holderPid: number = process.pid): (() => void) | undefined {
  const { path, content } = placeholder;
  const name = `.pinion-lease-${holderPid}-${crypto.randomUUID()}`;
  const leasesIn = (parent: string): string => join(parent, basename(leaseFolderOf(placeholder)));
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    if (statsOf(path) && !isPlaceholder(leaseFolderOf(placeholder))) return undefined;
    using parent = openVerified(dirname(path));
    if (!canChange(parent)) return undefined;
    ignoringCodes(["EEXIST"], () => fs.mkdirSync(leasesIn(parent.path), STICKY | 0o755));
    const isLeased = ignoringCodes(["ENOENT"], () => {
      using leases = openVerified(leaseFolderOf(placeholder));
      fs.mkdirSync(join(leases.path, name));
    });
    if (!isLeased) continue; // Another process has just removed it.
    if (content !== undefined)
      ignoringCodes(["EEXIST"], () => fs.writeFileSync(join(parent.path, basename(path)), content, { flag: "wx" }));
    return () => orElse(() => release(placeholder, name), undefined);
  }
  throw new PinionError(`The sandbox cannot guard ${path}. Remove ${leaseFolderOf(placeholder)}.`);
}

/** Where this user can add nothing, neither can a command. An owner could change the folder's mode first. */
function canChange(folder: PinnedFile): boolean {
  const closed = fs.fstatSync(folder.fd).uid === process.getuid?.() ? ["EROFS"] : ["EROFS", "EACCES"];
  return ignoringCodes(closed, () => fs.accessSync(folder.path, fs.constants.W_OK));
}

function release(placeholder: Placeholder, own: string): void {
  const { path, content } = placeholder;
  using parent = openVerified(dirname(path));
  using leases = openVerified(leaseFolderOf(placeholder));
  for (const { name } of entriesOf(leases.path)) {
    const pid = LEASE.exec(name)?.[1];
    if (name === own || (pid && !statsOf(`/proc/${pid}`))) fs.rmdirSync(join(leases.path, name));
  }
  const left = entriesOf(leases.path);
  if (left.some(({ name }) => LEASE.test(name))) return;
  if (left.length > 0) {
    // The user has put something there, so it is now an ordinary folder.
    fs.chmodSync(leases.path, fs.fstatSync(leases.fd).mode & 0o777);
    return;
  }
  const file = join(parent.path, basename(path));
  const stats = statsOf(file);
  const isUntouched = stats?.isFile() && stats.size === content?.length;
  fs.rmdirSync(join(parent.path, basename(leaseFolderOf(placeholder))));
  if (isUntouched) fs.unlinkSync(file);
}
