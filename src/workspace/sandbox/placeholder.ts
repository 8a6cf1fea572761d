// A mount needs something to cover, so a guarded path that is missing exists for as long as a command runs.
// Removing it would lift the guard in every sandbox, those of other processes too. So each command leaves a lease in
// it, and `rmdir` succeeds only for the last. Leases are empty folders, which git does not see.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { ignoringCodes, PinionError } from "../../base/errors.ts";
import { entriesOf, type Handle, openExactly, orElse, statsOf } from "./paths.ts";

/** Tells a placeholder from the user's own empty folder, from the moment that it is made. */
const STICKY = 0o1000;
const MAX_ATTEMPTS = 5;
const LEASE = /^\.pinion-lease-(\d+)-/;

export interface Reservation {
  path: string;
  /** The content of a placeholder that must be a file. Without it, the placeholder is a folder. */
  standIn?: string;
}

export function isPlaceholder(path: string): boolean {
  const stats = statsOf(path);
  return stats?.isDirectory() === true && (stats.mode & (STICKY | fs.constants.S_IWOTH)) === STICKY;
}

/** A file cannot hold its own leases. */
export function leaseFolderOf({ path, standIn }: Reservation): string {
  return standIn === undefined ? path : `${path}.pinion`;
}

/** Makes sure that the path exists, until the returned function is called. There is none if nothing had to be made. */
export function reserve(reservation: Reservation, holderPid: number = process.pid): (() => void) | undefined {
  const { path, standIn } = reservation;
  const name = `.pinion-lease-${holderPid}-${crypto.randomUUID()}`;
  const leasesIn = (parent: string): string => join(parent, basename(leaseFolderOf(reservation)));
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    if (statsOf(path) && !isPlaceholder(leaseFolderOf(reservation))) return undefined;
    using parent = openExactly(dirname(path));
    if (!canChange(parent)) return undefined;
    ignoringCodes(["EEXIST"], () => fs.mkdirSync(leasesIn(parent.path), STICKY | 0o755));
    const isLeased = ignoringCodes(["ENOENT"], () => {
      using leases = openExactly(leaseFolderOf(reservation));
      fs.mkdirSync(join(leases.path, name));
    });
    if (!isLeased) continue; // Another process has just removed it.
    if (standIn !== undefined)
      ignoringCodes(["EEXIST"], () => fs.writeFileSync(join(parent.path, basename(path)), standIn, { flag: "wx" }));
    return () => orElse(() => release(reservation, name), undefined);
  }
  throw new PinionError(`The sandbox cannot guard ${path}. Remove ${leaseFolderOf(reservation)}.`);
}

/** Where this user can add nothing, neither can a command. An owner could change the folder's mode first. */
function canChange(folder: Handle): boolean {
  const closed = fs.fstatSync(folder.fd).uid === process.getuid?.() ? ["EROFS"] : ["EROFS", "EACCES"];
  return ignoringCodes(closed, () => fs.accessSync(folder.path, fs.constants.W_OK));
}

function release(reservation: Reservation, own: string): void {
  const { path, standIn } = reservation;
  using parent = openExactly(dirname(path));
  using leases = openExactly(leaseFolderOf(reservation));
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
  const isUntouched = stats?.isFile() && stats.size === standIn?.length;
  fs.rmdirSync(join(parent.path, basename(leaseFolderOf(reservation))));
  if (isUntouched) fs.unlinkSync(file);
}
